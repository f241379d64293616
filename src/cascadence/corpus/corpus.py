"""The corpus, and the few ways in which analyses go through it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import polars as pl

from cascadence.base.display import Summarised, Summary
from cascadence.base.errors import InsufficientDataError, SettingError
from cascadence.base.progress import progress
from cascadence.base.threads import in_threads
from cascadence.base.units import Moment, counted, to_moment
from cascadence.corpus.arranging import LAYOUT, arrange
from cascadence.corpus.shards import Shard, Shards
from cascadence.formats.schema import EVENTS, FOLLOWS, Tally

if TYPE_CHECKING:
    from cascadence.corpus.cascades import Cascades
    from cascadence.corpus.follow_graph import FollowGraph

T = TypeVar("T")

IS_ORIGINAL = pl.col("id") == pl.col("root")
IS_PLACEHOLDER = pl.col("origin") == "placeholder"
IS_RESHARE = ~IS_ORIGINAL & ~IS_PLACEHOLDER

_BATCH_EVENTS = 65_536
_FEWEST_DATES = 50
_CORE = ("id", "user", "time", "root", "origin", *LAYOUT)


@dataclass(frozen=True)
class Provenance:
    """What happened between the input and the corpus."""

    tally: Tally = field(default_factory=Tally)
    duplicates: int = 0
    deleted: int = 0
    chained_by_text: int = 0
    """Events whose source named no original."""
    chains: str = "loose"
    foreign_follows: bool = False
    """No account in the follows is the ``user`` of an event."""


@dataclass(frozen=True)
class Census:
    """The sizes of a corpus. Placeholders count as neither events nor reshares."""

    events: int
    cascades: int
    reshares: int
    recorded: int
    """Reshares with a recorded parent."""
    recorded_direct: int
    """Those of them whose parent is the original."""
    unlinked: int
    """Reshares and placeholder parents whose own parent has to be inferred."""
    resharer_followers: int
    """Reshares whose account's follower count is known."""
    reported: int
    """The sum of the platform's totals."""
    start: datetime | None
    end: datetime | None
    dates_only: bool
    """Whether all events share one time of day, and are too many for that to be chance."""


@dataclass(frozen=True, eq=False, repr=False)
class Corpus(Summarised):
    """Validated events and follows, in memory or in partitions on disk. :func:`read` makes one."""

    partitions: Shards
    follow_edges: Shards
    provenance: Provenance = field(default_factory=Provenance)
    cut: datetime | None = None
    """The moment from which nothing is seen, if :meth:`between` set one."""
    whole: "Corpus | None" = None
    """A corpus in memory that this one is part of, whose index of follows serves here too."""
    unfiltered: "Corpus | None" = None
    """The corpus from which :meth:`where` chose, which shows when collection began and ended."""

    @property
    def schema(self) -> pl.Schema:
        """The standard columns, then those carried along."""
        held = {name: kind for name, kind in self.partitions.schema.items() if name not in LAYOUT}
        return pl.Schema({**EVENTS, **held})

    def scan(self) -> pl.LazyFrame:
        """A lazy query over the events, cascade by cascade; valid while the corpus is alive."""
        return self.partitions.scan(self.schema)

    @property
    def events(self) -> pl.DataFrame:
        """All events as one frame, placeholders included (see the ``origin`` column)."""
        return self.scan().collect().cast({"kind": pl.String, "origin": pl.String})

    @property
    def follows(self) -> pl.DataFrame:
        return self.follow_edges.scan(FOLLOWS).unique(maintain_order=True).collect()

    @property
    def has_follows(self) -> bool:
        """Whether there are follows that bear on the events' accounts."""
        return self.follow_edges.rows > 0 and not self.provenance.foreign_follows

    @property
    def collected(self) -> datetime | None:
        """The moment up to which the cascades were seen, if all of the input says so."""
        times = self.provenance.tally.collected
        return min(times) if times and times.total() >= self.census.events else None

    def has(self, column: str) -> bool:
        """Whether any event has a value in the column."""
        if column not in self.partitions.schema:
            return False
        return bool(self.scan().select(pl.col(column).is_not_null().any()).collect().item())

    def require_column(self, column: str) -> None:
        if not self.has(column):
            held = ", ".join(name for name in self.schema if self.has(name))
            raise SettingError(f"The data has no values in a column {column!r}. It has: {held}.")

    @cached_property
    def census(self) -> Census:
        held = pl.when(~IS_PLACEHOLDER).then(pl.col("time"))
        clock = held.dt.epoch("us") % 86_400_000_000
        counts = self.scan().select(
            events=(~IS_PLACEHOLDER).sum(),
            cascades=IS_ORIGINAL.sum(),
            reshares=IS_RESHARE.sum(),
            recorded=pl.col("parent").is_not_null().sum(),
            recorded_direct=(pl.col("parent") == pl.col("root")).sum(),
            unlinked=(~IS_ORIGINAL & pl.col("parent").is_null()).sum(),
            resharer_followers=(IS_RESHARE & pl.col("followers").is_not_null()).sum(),
            reported=pl.when(IS_ORIGINAL).then("reshares").sum(),
            start=held.min(),
            end=held.max(),
            dates_only=(clock.min() == clock.max()) & (held.count() >= _FEWEST_DATES),
        )
        return Census(**counts.collect(engine="streaming").row(0, named=True))

    def summary(self) -> Summary:
        census = self.census
        sizes = f"{counted(census.cascades, 'cascade')}, {counted(census.reshares, 'reshare')}"
        span = f", {census.start:%Y-%m-%d} to {census.end:%Y-%m-%d}" if census.events else ""
        return Summary([f"Corpus: {sizes}, {counted(self.follow_edges.rows, 'follow')}{span}"])

    def between(self, since: Moment | None = None, until: Moment | None = None) -> "Corpus":
        """The cascades posted from ``since`` on, as they stood just before ``until``."""
        corpus = self
        if until is not None:
            cut = min(to_moment(until, "--until"), self.cut or to_moment(until, "--until"))
            begun = pl.col("since").is_null() | (pl.col("since") < cut)
            edges = self.follow_edges
            if "since" in edges.schema:
                edges = edges.transform(partial(_keep, begun), "Selecting follows")
            events = self.partitions.select(partial(_before, cut), "Selecting events")
            corpus = replace(self, partitions=events, follow_edges=edges, cut=cut, whole=None)
        if since is not None:
            corpus = corpus.where(pl.col("time") >= to_moment(since, "--since"))
        if corpus.partitions.rows == 0 < self.partitions.rows:
            raise InsufficientDataError(
                "No post lies in the period that --since and --until give. The data runs from "
                f"{self.census.start:%Y-%m-%d %H:%M} to {self.census.end:%Y-%m-%d %H:%M} UTC."
            )
        return corpus

    def where(self, condition: pl.Expr) -> "Corpus":
        """The whole cascades whose original's row meets the condition."""
        kept = pl.when(IS_ORIGINAL).then(condition.fill_null(False)).forward_fill()
        chosen = self._part(self.partitions.select(partial(_keep, kept), "Selecting cascades"))
        return replace(chosen, unfiltered=self.unfiltered or self)

    def labelled(self, column: str, values: str | Sequence[str]) -> "Corpus":
        """The whole cascades whose original has one of these values, as text, in the column."""
        self.require_column(column)
        values = [values] if isinstance(values, str) else values
        label = pl.col(column).cast(pl.String)
        held = self.scan().filter(IS_ORIGINAL).select(label.drop_nulls().unique().sort()).collect()
        for value in values:
            if value not in held[column]:
                some = ", ".join(map(repr, held[column].head(10)))
                raise SettingError(f"No original has {column} = {value!r}. Values include: {some}.")
        return self.where(label.is_in(values))

    def holding(self, condition: pl.Expr) -> "Corpus":
        """The whole cascades in which any event meets the condition."""
        job = partial(_keep, pl.col("root").is_in(pl.col("root").filter(condition).implode()))
        return self._part(self.partitions.select(job, "Selecting cascades"))

    def without_parents(self) -> "Corpus":
        """The corpus as it would be if the data named no parents."""
        if not self.census.recorded:
            return self
        return self._part(self.partitions.transform(_unlinked, "Hiding parents"))

    def _part(self, partitions: Shards) -> "Corpus":
        whole = None if self.partitions.on_disk else self.whole or self
        return replace(self, partitions=partitions, whole=whole)

    def sample(self, events: int) -> "Corpus":
        """Whole cascades with about this many events, in memory; all of them if there are fewer.

        A hash of the root id chooses them, so memory, partitions and row order do not matter.
        """
        from cascadence.base.hashing import stable_hash

        def buckets(roots: pl.Series) -> np.ndarray:
            return (stable_hash(roots) >> np.uint64(44)).astype(np.int64)

        pieces = self.partitions.pieces
        if self.partitions.rows <= events:
            if not self.partitions.on_disk:
                return self
            frames = list(self.partitions)
        else:
            held = np.zeros(2**20, np.int64)
            for piece in pieces:
                roots = piece.load(pl.Schema({"root": pl.String()})).to_series()
                held += np.bincount(buckets(roots), minlength=len(held))
            last = np.searchsorted(held.cumsum(), events)
            frames = [frame.filter(buckets(frame["root"]) <= last) for frame in self.partitions]
        return self._part(Shards([Shard.keep(pl.concat(frames), None)], self.partitions.workspace))

    def map(
        self,
        job: Callable[["Cascades"], T],
        label: str,
        columns: Iterable[str] = (),
        follows: bool = False,
    ) -> Iterator[T]:
        """The job's result for each batch of whole cascades, in the order of their root ids.

        Batches hold id, user, time, root, origin and ``columns``; and who follows whom, if
        ``follows``. Where they begin and end varies with memory, so no result may depend on that.
        The job may run in a thread or on another machine.
        """
        known = {**self.schema, **LAYOUT}
        schema = pl.Schema({name: known[name] for name in (*_CORE, *columns)})
        edges = self.follow_edges.pieces if follows and self.has_follows else ()
        workspace = self.partitions.workspace
        if workspace.client and self.partitions.on_disk:
            remote = partial(_map_on_worker, job, schema, edges)
            for results in workspace.map(remote, self.partitions.pieces, label):
                yield from results
            return
        with progress(label, self.partitions.rows) as advance:
            for piece in self.partitions.pieces:
                events = piece.load(schema)
                kept = edges and not self.partitions.on_disk
                graph = (self.whole or self)._graph if kept else _graph_among(events, edges)
                for rows, result in _map_batches(job, events, graph):
                    advance(rows)
                    yield result

    @cached_property
    def _graph(self) -> "FollowGraph | None":
        return _graph_among(self.scan().select("user").collect(), self.follow_edges.pieces)

    def keep(self, frames: Iterable[pl.DataFrame]) -> Shards:
        """Hold what batches gave within the memory bound, to be regrouped or sorted."""
        return Shards.collect(frames, self.partitions.workspace)

    def reduce(self, frames: Iterable[pl.DataFrame], key: str, *sums: pl.Expr) -> pl.DataFrame:
        """Group what batches gave by a key, within the memory bound, in no particular order."""
        job = partial(_group, key, sums)
        return pl.concat(self.keep(frames).regroup(pl.col(key).hash(), job, "Summing"))

    def in_time_order(self, columns: Iterable[str]) -> Shards:
        """Events without placeholders as consecutive slices, by time, then originals, then id.

        Iterate the result, as often as needed, for what carries state from cascade to cascade.
        """
        names = dict.fromkeys(("id", "root", "time", "origin", *columns))
        schema = pl.Schema({name: self.schema[name] for name in names})
        frames = (piece.load(schema).filter(~IS_PLACEHOLDER) for piece in self.partitions.pieces)
        return self.keep(frames).regroup(pl.col("time"), _by_time, "Ordering by time")


def _keep(condition: pl.Expr, events: pl.DataFrame) -> pl.DataFrame:
    return events.filter(condition)


def _group(key: str, sums: Sequence[pl.Expr], rows: pl.DataFrame) -> pl.DataFrame:
    return rows.group_by(key).agg(*sums)


def _by_time(events: pl.DataFrame) -> pl.DataFrame:
    return events.sort("time", ~IS_ORIGINAL, "id")


def _unlinked(events: pl.DataFrame) -> pl.DataFrame:
    return arrange(events.filter(~IS_PLACEHOLDER).with_columns(parent=pl.lit(None, pl.String)))


def _before(cut: datetime, events: pl.DataFrame) -> pl.DataFrame:
    events = events.filter(pl.col("time") < cut, ~IS_PLACEHOLDER)
    if (events["origin"] == "embedded").any():
        # An embedded post is seen only inside its reshares, so without them it is not known yet.
        reshared = pl.col("id").is_in(pl.col("root").filter(~IS_ORIGINAL).implode())
        events = events.filter((pl.col("origin") == "observed") | reshared)
    return arrange(events)


def _graph_among(events: pl.DataFrame, edges: Sequence[Shard]) -> "FollowGraph | None":
    from cascadence.corpus.follow_graph import FollowGraph

    if not edges:
        return None
    with progress("Indexing follows"):
        return FollowGraph.among(events["user"], edges)


def _map_batches(
    job: Callable[["Cascades"], T],
    events: pl.DataFrame,
    graph: "FollowGraph | None",
    threads: int | None = None,
) -> Iterator[tuple[int, T]]:
    from cascadence.corpus.cascades import Cascades, in_batches

    def run(batch: pl.DataFrame) -> tuple[int, T]:
        return batch.height, job(Cascades(batch, graph))

    # Small corpora are still cut in a few batches, so that all cores have work.
    size = min(_BATCH_EVENTS, max(events.height // 8, 4096))
    return in_threads(run, in_batches(events, size), threads)


def _map_on_worker(
    job: Callable[["Cascades"], T], schema: pl.Schema, edges: Sequence[Shard], piece: Shard
) -> list[T]:
    events = piece.load(schema)
    return [result for _, result in _map_batches(job, events, _graph_among(events, edges), 1)]
