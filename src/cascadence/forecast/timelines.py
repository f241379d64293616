"""Cascades as a forecast may see them, and the questions that are put about them."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from cascadence.base.compiled import Flags, Floats, Integers
from cascadence.corpus.cascades import Cascades
from cascadence.formats.schema import COUNTS


@dataclass(frozen=True)
class Questions:
    """Each asks how large a cascade that is seen up to ``age`` will be at ``horizon``."""

    cascade: Integers
    age: Floats
    horizon: Floats

    def __len__(self) -> int:
        return len(self.cascade)

    def __getitem__(self, chosen: Flags | Integers | slice) -> "Questions":
        return Questions(self.cascade[chosen], self.age[chosen], self.horizon[chosen])


@dataclass(frozen=True)
class Links:
    """Each reshare's place in the recorded tree, as it was known at the reshare's own time."""

    recorded: Flags
    indirect: Flags
    deep: Flags
    """Its parent is indirect too."""
    siblings: Integers
    """Its parent's children so far, itself included; 0 unless it is indirect."""
    repeated: Flags
    """Its account has been in the cascade before."""


@dataclass(frozen=True)
class Timelines:
    """Cascade ``c``'s reshares are rows ``offsets[c]:offsets[c + 1]``, in time order.

    No row holds anything that became known after its own time. A forecast that reads only the
    rows up to an age therefore cannot see the future.
    """

    offsets: Integers
    seconds: Floats
    """Each reshare's time since its original."""
    followers: Floats
    """Of each resharer; NaN where unknown."""
    originals: pl.DataFrame
    """``time``, the author's counts, and two ages: ``watched_from``, from which reshares were seen,
    and ``known_from``, at which the post was. From a corpus also ``root`` and ``user``.
    """
    rows: Integers | None = None
    """Where each reshare lies in ``batch``."""
    batch: Cascades | None = None

    @classmethod
    def of(cls, batch: Cascades, start: datetime | None) -> Self:
        """From a batch with the columns ``COUNTS``, in data that begins at ``start``."""
        events = batch.events
        # The clock decides, even against a recorded parent: that parent may not have come yet.
        micros = events["time"].to_physical().to_numpy()
        seconds = np.maximum(micros - batch.spread(micros[batch.roots]), 0) / 1e6
        rows = np.flatnonzero(batch.held)
        if (seconds != batch.seconds).any():
            rows = rows[np.lexsort((seconds[rows], batch.spread(batch.roots)[rows]))]
        sizes = batch.reshares
        offsets = np.append(0, sizes.cumsum())
        first = np.where(sizes > 0, np.append(seconds[rows], 0)[offsets[:-1]], np.inf)

        # A post known from a copy inside a reshare carries the counts of that later moment.
        own = pl.col("origin") == "observed"
        missed = (pl.lit(start, events["time"].dtype) - pl.col("time")).dt.total_microseconds()
        originals = events[batch.roots].select(
            "root",
            "user",
            "time",
            *(pl.when(own, pl.col(name) >= 0).then(name) for name in COUNTS),
            watched_from=(missed / 1e6).clip(0).fill_null(0),
            known_from=pl.when(own).then(0.0).otherwise(pl.Series(first)),
        )
        followers = events.select(pl.when(own, pl.col("followers") >= 0).then("followers"))
        known = followers.to_series().cast(pl.Float64).to_numpy()
        return cls(offsets, seconds[rows], known[rows], originals, rows, batch)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def original(self, column: str, cascade: Integers) -> Floats:
        """A number from each given cascade's original; NaN where unknown. Times are in µs."""
        return self._numbers[column][cascade]

    @cached_property
    def has_followers(self) -> bool:
        return not np.isnan(self.followers).all()

    @cached_property
    def _numbers(self) -> dict[str, Floats]:
        numbers = (column for column in self.originals if column.dtype != pl.String)
        return {n.name: np.asarray(n.to_physical().to_numpy(), np.float64) for n in numbers}

    @cached_property
    def links(self) -> Links:
        batch, rows = self.batch, self.rows
        if batch is None or rows is None:
            no = np.zeros(len(self.seconds), bool)
            return Links(no, no, no, no.astype(np.int64), no)
        parent = batch.recorded[rows]
        indirect = (parent >= 0) & (batch.position[parent] > 0)
        # A parent dated after its child had not been seen, and so neither had its own parent.
        seconds = np.full(len(batch), np.inf)
        seconds[rows] = self.seconds
        above = batch.recorded[parent]
        deep = indirect & (seconds[parent] <= self.seconds) & (above >= 0)
        member = pl.col("root").hash(1) ^ pl.col("user").hash(2)
        members = batch.events.select(member=member, known=pl.col("user").is_not_null())
        again = pl.col("known") & ~pl.col("member").is_first_distinct()
        repeated = members[np.append(batch.roots, rows)].select(again).to_series()[len(self) :]
        return Links(
            recorded=parent >= 0,
            indirect=indirect,
            deep=deep & (batch.position[above] > 0),
            siblings=np.where(indirect, _occurrence(parent), 0),
            repeated=repeated.to_numpy(),
        )

    @cached_property
    def _keys(self) -> np.ndarray:
        # Complex numbers sort by real part, then imaginary: by cascade, then time.
        return np.repeat(np.arange(len(self)), np.diff(self.offsets)) + 1j * self.seconds

    def ends(self, cascade: Integers, ages: Floats) -> Integers:
        """The row after each cascade's last reshare up to and including an age."""
        return np.searchsorted(self._keys, cascade + 1j * ages, side="right")

    def count(self, cascade: Integers, ages: Floats) -> Integers:
        """Reshares up to and including an age."""
        return self.ends(cascade, ages) - self.offsets[cascade]


def after(seconds: pl.Expr) -> pl.Expr:
    """The moment at which the post of the column ``time`` is this old."""
    return pl.col("time") + pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64))


def _occurrence(values: Integers) -> Integers:
    """For each value, how often it has occurred up to there."""
    order = np.argsort(values, kind="stable")
    rows = np.arange(len(values))
    starts = np.where(np.diff(values[order], prepend=-2) != 0, rows, 0)
    occurrence = np.empty_like(rows)
    occurrence[order] = rows - np.maximum.accumulate(starts) + 1
    return occurrence


def over_spans(operation: np.ufunc, values: np.ndarray, bounds: Integers) -> Floats:
    """Reduce the values between each two neighbours in a row of ``bounds``; 0 where none lie.

    >>> over_spans(np.add, np.array([1, 2, 4]), np.array([[0, 2, 2, 3]]))
    array([[3., 0., 4.]])
    """
    reduced = operation.reduceat(np.append(values, 0.0), bounds.ravel()).reshape(bounds.shape)
    return np.where(np.diff(bounds) > 0, reduced[:, :-1], 0.0)
