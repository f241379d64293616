"""Which periods an evaluation tests on."""

import math

from cascadence.base.errors import InsufficientDataError
from cascadence.base.units import counted, spell_duration
from cascadence.popularity.messages import spell_time

PAPER_FOLDS = 4
_A_MONDAY = 4 * 86_400.0
_NEARLY_WHOLE = 0.9
_LEAST_TO_TRAIN = 0.25


def period_starts(
    first: float,
    last: float,
    period: float,
    folds: int | None,
    since: float | None,
    until: float | None,
) -> list[float]:
    """When each test period begins, for data from ``first`` to ``last``.

    Periods end at ``until``, or else begin at ``since``, or else are the last whole ones counted
    from a Monday. Without ``folds``, there are four, or as many as the data allows.

    >>> day = 86_400
    >>> [start / day for start in period_starts(4 * day, 41 * day, 7 * day, None, None, None)]
    [11.0, 18.0, 25.0, 32.0]
    """
    origin = next(moment for moment in (until, since, _A_MONDAY) if moment is not None)
    earliest = max(first + _LEAST_TO_TRAIN * period, -math.inf if since is None else since)
    lowest = math.ceil((earliest - origin) / period - 1e-9)
    wanted = folds or PAPER_FOLDS
    whole, nearly = (
        range(lowest, math.floor((last - origin) / period - share) + 1)
        for share in (1, _NEARLY_WHOLE)
    )
    steps = whole if until is None and len(whole) >= wanted else nearly
    steps = steps[:wanted] if since is not None and until is None else steps[-wanted:]
    if len(steps) < (folds or 1):
        raise InsufficientDataError(
            f"The evaluation needs {counted(folds or 1, 'test period')} of "
            f"{spell_duration(period)}, with one before to train on. The data runs from "
            f"{spell_time(first)} to {spell_time(last)} UTC, which gives {len(steps)}. Give more "
            "data, a shorter --period, or fewer --folds."
        )
    return [origin + step * period for step in steps]
