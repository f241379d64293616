"""What is predicted: reshares within a horizon, in classes of volume."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from cascadence.base.compiled import Integers
from cascadence.base.errors import SettingError
from cascadence.base.units import Duration, spell_duration, to_seconds
from cascadence.corpus.corpus import IS_ORIGINAL, Corpus

PAPER_EDGES = (1, 100, 10_000)
_DAY = 86_400.0


@dataclass(frozen=True)
class Target:
    horizon: float | None
    """Seconds within which reshares count. None counts all that the data holds."""
    edges: tuple[int, ...]
    """The least count of each class above class 0."""
    totals: bool
    """Whether counts come from the ``reshares`` column, not from later rows."""

    @classmethod
    def of(cls, corpus: Corpus, horizon: Duration | None, edges: str | Sequence[int]) -> "Target":
        endless = horizon is None or str(horizon).lower() == "none"
        seconds = None if horizon is None or endless else to_seconds(horizon, "--horizon")
        return cls(seconds, _parse_edges(edges), _totals_show_more(corpus))

    @property
    def wait(self) -> float:
        """Seconds after which a message's outcome enters history."""
        return self.horizon or _DAY

    @property
    def unknown_for(self) -> float:
        """Seconds before a message can be learnt from. A total is of some unknown later time."""
        return self.wait if self.totals else self.horizon or 0.0

    @property
    def class_names(self) -> list[str]:
        ranges = pairwise((0, *self.edges))
        names = [f"{low:,}" if high == low + 1 else f"{low:,}-{high - 1:,}" for low, high in ranges]
        return [*names, f"{self.edges[-1]:,}+"]

    def classes(self, counts: np.ndarray) -> Integers:
        return np.searchsorted(self.edges, counts, side="right")

    def describe(self) -> str:
        if self.totals:
            return "the total in the reshares column"
        within = f"within {spell_duration(self.horizon)}" if self.horizon else "at any time"
        return f"later retweets in the message's chain, {within}"


def _parse_edges(edges: str | Sequence[int]) -> tuple[int, ...]:
    parts = [str(part).strip() for part in (edges.split(",") if isinstance(edges, str) else edges)]
    numbers = [int(part) for part in parts if part.isdecimal() and len(part) < 16]
    if not parts or len(numbers) < len(parts) or numbers != sorted(set(numbers)):
        raise SettingError(
            f"--classes cannot be {edges!r}. Give the least count of each class, rising, such as "
            "1,100,10000."
        )
    # Class 0 is always "not reshared", so that the two tasks agree.
    return (1, *(number for number in numbers if number > 1))


def _totals_show_more(corpus: Corpus) -> bool:
    """Whether retweet rows would miss most of the posts that the totals show to be reshared."""
    post = IS_ORIGINAL & (pl.col("origin") == "observed")
    # A cascade's reshares follow its original.
    counts = corpus.scan().select(
        by_rows=(post & ~IS_ORIGINAL.shift(-1)).sum(),
        by_totals=(post & (pl.col("reshares") > 0)).sum(),
    )
    by_rows, by_totals = counts.collect(engine="streaming").row(0)
    return bool(by_totals > 2 * by_rows)
