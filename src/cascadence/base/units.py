"""Durations, sizes and moments as users type them, and quantities as they read them."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta

from cascadence.base.errors import SettingError

Duration = str | timedelta
Moment = str | datetime | date

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_BYTES = {
    prefix + suffix: base**power
    for power, prefix in enumerate("mgt", start=2)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}


def _quantity(text: object, units: dict[str, int]) -> float:
    match = re.fullmatch(r"\s*(\d*\.?\d+)\s*([a-z]+)\s*", str(text).lower())
    return float(match[1]) * units.get(match[2], 0) if match else 0.0


def to_seconds(duration: Duration, option: str) -> float:
    """Seconds in a positive duration.

    >>> to_seconds("15m", "--window")
    900.0
    """
    if isinstance(duration, timedelta):
        seconds = duration.total_seconds()
    else:
        seconds = _quantity(duration, _SECONDS)
    if seconds <= 0:
        raise SettingError(
            f"{option} cannot be {str(duration)!r}. Give a positive duration with its unit, "
            "such as 90s, 15m, 24h or 7d."
        )
    return seconds


def to_bytes(size: str, option: str) -> int:
    """Bytes in a size.

    >>> to_bytes("2GB", "--memory")
    2000000000
    """
    count = int(_quantity(size, _BYTES))
    if count <= 0:
        raise SettingError(f"{option} cannot be {size!r}. Give a size such as 1500MB or 4GB.")
    return count


def to_moment(moment: Moment, option: str) -> datetime:
    """A moment in UTC. One without a zone is taken to be in UTC.

    >>> to_moment("2013-07-01T02:00+02:00", "--since").isoformat()
    '2013-07-01T00:00:00+00:00'
    """
    try:
        parsed = datetime.fromisoformat(str(moment))
    except ValueError:
        raise SettingError(
            f"{option} cannot be {str(moment)!r}. Give a date or time such as 2024-03-01 or "
            "2024-03-01T18:30+01:00."
        ) from None
    return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def spell_duration(seconds: float) -> str:
    """A duration in words.

    >>> spell_duration(5400), spell_duration(3600)
    ('1.5 hours', '1 hour')
    """
    steps = (("day", 86_400, 2), ("hour", 3600, 1), ("minute", 60, 1))
    unit, length = next(
        ((unit, length) for unit, length, least in steps if seconds >= least * length),
        ("second", 1),
    )
    return counted(round(seconds / length, 1), unit)


def counted(count: float, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "reshare"), counted(1200, "reshare")
    ('1 reshare', '1,200 reshares')
    """
    return f"{count:,.12g} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """A share in words that never round to all or nothing.

    >>> [percent(share) for share in (0, 0.0004, 0.034, 0.5, 0.998, 1)]
    ['0%', '<0.1%', '3.4%', '50%', '>99%', '100%']
    """
    if 0 < abs(share) < 0.001:
        return "<0.1%"
    if 0.995 <= share < 1 - 1e-9:
        return ">99%"
    return f"{round(100 * share, 1):g}%" if abs(share) < 0.1 else f"{share:,.0%}"


def listed(words: Sequence[str]) -> str:
    """Words as a list within a sentence.

    >>> listed(["a"]), listed(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
