"""How many reshares each cascade has: those that the data holds, and those the platform reports."""

from dataclasses import dataclass, replace

import polars as pl

from cascadence.base.errors import InsufficientDataError
from cascadence.base.units import Moment, percent
from cascadence.corpus.cascades import Cascades
from cascadence.corpus.corpus import IS_RESHARE, Corpus
from cascadence.corpus.inspection import ENOUGH_HELD
from cascadence.reporting.blocks import Note

LARGEST = 30

_HELD = IS_RESHARE.sum().over("root")
_DESCRIBING = ("root", "user", "name", "text", "time", "origin")


@dataclass(frozen=True, eq=False)
class Sizes:
    counts: pl.DataFrame
    """The number of ``cascades`` for each pair of ``held`` and ``reported`` (null if unknown)."""
    largest: pl.DataFrame
    """The originals of the largest cascades, with ``held`` and ``reported``."""
    most_reported: pl.DataFrame
    """The same, by the platform's totals."""

    @classmethod
    def of(cls, corpus: Corpus) -> "Sizes":
        total = None
        for part in corpus.map(_measure, "Counting reshares", ["name", "text", "reshares"]):
            total = part if total is None else total._merge(part)
        assert total is not None
        return total

    def _merge(self, other: "Sizes") -> "Sizes":
        counts = pl.concat([self.counts, other.counts]).group_by("held", "reported").sum()
        return Sizes(
            counts,
            _largest(pl.concat([self.largest, other.largest]), "held", "reported"),
            _largest(pl.concat([self.most_reported, other.most_reported]), "reported", "held"),
        )

    def _total(self, count: pl.Expr) -> float:
        known = self.counts.drop_nulls("reported")
        return float(known.select(count.cast(pl.Float64).dot("cascades")).item())

    @property
    def reported(self) -> float:
        return self._total(pl.col("reported"))

    @property
    def held(self) -> float:
        """Reshares held, of the posts that have a reported total, and up to that total."""
        return self._total(pl.min_horizontal("held", "reported"))

    @property
    def thin(self) -> bool:
        """Whether the data holds only a small share of the reported reshares."""
        return self.held < ENOUGH_HELD * self.reported

    @property
    def coverage(self) -> str:
        return (
            f"{self.held:,.0f} of the {self.reported:,.0f} reshares that the platform reports "
            f"({percent(self.held / self.reported)})"
        )

    def whole(self, held: pl.Expr, reported: pl.Expr) -> pl.Expr:
        """Whether a cascade is mostly there. In thin data, that takes a reported total."""
        return (held >= ENOUGH_HELD * reported).fill_null(not self.thin)

    def whole_cascades(self, corpus: Corpus) -> Corpus:
        return corpus.where(self.whole(_HELD, pl.col("reshares"))) if self.partial else corpus

    @property
    def partial(self) -> int:
        """How many cascades lack too many reshares for their shape to be told."""
        lacking = self.counts.filter(~self.whole(pl.col("held"), pl.col("reported")))
        return int(lacking["cascades"].sum())

    def caution(self, consequence: str) -> list[Note]:
        """A note for a section whose figures are those of the sample, if the data is thin."""
        return [Note(f"The data holds only {self.coverage}. {consequence}")] if self.thin else []

    def require_most(self) -> None:
        if self.thin:
            raise InsufficientDataError(
                f"It needs most of each cascade, and the data holds only {self.coverage}."
            )


def as_it_stood(corpus: Corpus, until: Moment | None) -> Corpus:
    """The corpus before ``until``, without the platform's totals, which count what came later.

    A thin sample keeps them, since nothing else shows that it is one.
    """
    earlier = corpus.between(until=until)
    shortened = earlier.partitions.rows < corpus.partitions.rows
    if not shortened or not earlier.has("reshares") or Sizes.of(corpus).thin:
        return earlier
    return replace(earlier, partitions=earlier.partitions.transform(_untotalled, "Hiding totals"))


def _untotalled(events: pl.DataFrame) -> pl.DataFrame:
    return events.drop("reshares")


def _measure(batch: Cascades) -> Sizes:
    originals = batch.events[batch.roots].select(
        *_DESCRIBING, held=batch.reshares, reported="reshares"
    )
    counts = originals.group_by("held", "reported").agg(cascades=pl.len().cast(pl.Int64))
    return Sizes(
        counts, _largest(originals, "held", "reported"), _largest(originals, "reported", "held")
    )


def _largest(originals: pl.DataFrame, *sizes: str) -> pl.DataFrame:
    order = [*(-pl.col(size).fill_null(0) for size in sizes), pl.col("root")]
    return originals.bottom_k(LARGEST, by=order).sort(order)
