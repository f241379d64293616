"""A batch of whole cascades as flat arrays, which is what kernels work on."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl

from cascadence.base.compiled import Flags, Floats, Integers, Keys, kernel
from cascadence.base.hashing import stable_hash
from cascadence.corpus.follow_graph import AccountIndex, FollowGraph, Lists


class Cascades:
    """Events in order. Cascade ``c`` is rows ``offsets[c]:offsets[c + 1]``, its original first.

    Arrays have one entry for each event, and refer to events by their row in this batch.
    """

    def __init__(self, events: pl.DataFrame, graph: FollowGraph | None = None) -> None:
        self.events = events
        self._graph = graph
        self.position: Integers = events["_position"].to_numpy(writable=True)
        self.offsets: Integers = np.append(np.flatnonzero(self.position == 0), events.height)
        self.roots: Integers = self.offsets[:-1]
        self.sizes: Integers = np.diff(self.offsets)

    def __len__(self) -> int:
        return self.events.height

    def with_events(self, events: pl.DataFrame) -> "Cascades":
        """Another arrangement of events by the same accounts, with the same follow edges."""
        return Cascades(events, self._graph)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Repeat one value for each cascade over the cascade's events."""
        return np.repeat(values, self.sizes, axis=0)

    @cached_property
    def seconds(self) -> Floats:
        """Seconds since the original. They never decrease within a cascade."""
        return self.events["_seconds"].to_numpy(writable=True)

    @cached_property
    def recorded(self) -> Integers:
        """The row of the recorded parent, or -1."""
        parent = self.events["_parent"].to_numpy()
        return np.where(parent >= 0, parent + self.spread(self.roots), -1).astype(np.int32)

    @cached_property
    def placeholder(self) -> Flags:
        return (self.events["origin"] == "placeholder").to_numpy(writable=True)

    @property
    def held(self) -> Flags:
        """Which events count as reshares: neither originals nor placeholders."""
        return (self.position > 0) & ~self.placeholder

    @property
    def reshares(self) -> Integers:
        """For each cascade, how many of those it has."""
        return np.add.reduceat(self.held, self.roots, dtype=np.int64)

    @cached_property
    def accounts(self) -> Integers:
        """A number for each account, valid in this batch only; -1 where it is unknown."""
        return AccountIndex(self.events["user"]).numbers

    @cached_property
    def previous(self) -> Integers:
        """The row of the same account's previous event in the cascade, or -1."""
        return _previous(self.accounts, self.position)

    @cached_property
    def followed(self) -> Lists:
        """For each event, the latest earlier event of each account that its account follows."""
        if self._graph is None:
            return Lists(np.zeros(len(self) + 1, np.int64), np.empty(0, np.int32))
        starts, items = self._graph.followed_events(self.events, self.offsets)
        # One order, whatever numbers the partition gave its accounts.
        owner = np.repeat(np.arange(len(self)) << 32, np.diff(starts))
        return Lists(starts, np.sort(owner | items).astype(np.int32))

    def keys(self, seed: int) -> Keys:
        """For each cascade, the key of its random stream."""
        return stable_hash(self.events["root"].gather(self.roots), seed)

    def counts(self, column: str) -> Floats:
        """A column of counts, NaN where missing."""
        return self.events[column].cast(pl.Float64).to_numpy(writable=True)

    def filled(self, column: str) -> Floats:
        """A column of counts for a model that needs them all.

        A missing count takes the median of the cascade's resharers. Where that is unknown too,
        or all counts are zero, the cascade's events weigh the same.
        """
        counts = self.counts(column)
        if (missing := np.isnan(counts)).all():
            return np.ones(len(self))
        if missing.any():
            cascade = pl.Series("cascade", self.spread(np.arange(len(self.roots))))
            resharers = pl.when(pl.col("_position") > 0).then(pl.col(column))
            median = self.events.with_columns(cascade).select(resharers.median().over("cascade"))
            counts = np.where(missing, median.to_series().to_numpy(), counts)
        usable = np.add.reduceat(counts, self.roots) > 0
        return np.where(self.spread(usable), counts, 1.0)


def in_batches(events: pl.DataFrame, size: int) -> Iterator[pl.DataFrame]:
    """Runs of whole cascades, of about ``size`` events each. An empty frame gives none."""
    roots = np.flatnonzero(events["_position"].to_numpy() == 0)
    starts = roots[np.unique(roots // size, return_index=True)[1]].tolist()
    for start, end in zip(starts, [*starts[1:], events.height], strict=False):
        yield events.slice(start, end - start)


@kernel
def _previous(accounts: Integers, position: Integers) -> Integers:
    latest = np.full(len(accounts), -1, np.int32)
    previous = np.full(len(accounts), -1, np.int32)
    for event in range(len(accounts)):
        account = accounts[event]
        if account >= 0:
            if latest[account] >= event - position[event]:
                previous[event] = latest[account]
            latest[account] = event
    return previous
