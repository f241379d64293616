"""A table in pieces, each in memory or in a scratch file, and regrouping those pieces by a key."""

import math
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from cascadence.base.files import writing_errors
from cascadence.corpus.workspace import Workspace

Transform = Callable[[pl.DataFrame], pl.DataFrame]

_SAMPLED_KEYS = 2000


def weigh(frame: pl.DataFrame) -> int:
    """Bytes in memory. Polars' estimate leaves out the 16-byte view of each string."""
    views = sum(kind == pl.String for kind in frame.dtypes)
    return int(frame.estimated_size()) + 16 * views * frame.height


def conform(frame: pl.LazyFrame, held: Iterable[str], schema: pl.Schema) -> pl.LazyFrame:
    """The schema's columns in its order and types, null where they are not among ``held``."""
    absent = schema.keys() - set(held)
    nulls = (pl.lit(None, schema[name]).alias(name) for name in absent)
    return frame.with_columns(nulls).select(pl.col(name).cast(schema[name]) for name in schema)


@dataclass(frozen=True)
class Shard:
    """One piece. It can be sent to a worker."""

    content: pl.DataFrame | Path
    schema: pl.Schema
    rows: int
    size: int

    @classmethod
    def keep(cls, frame: pl.DataFrame, folder: Path | None) -> "Shard":
        content: pl.DataFrame | Path = frame
        if folder:
            content = folder / f"{uuid.uuid4().hex}.parquet"
            with writing_errors(f"scratch files under {folder.parent} (set by TMPDIR)"):
                try:
                    frame.write_parquet(content, compression="lz4", statistics=False)
                except pl.exceptions.ComputeError as error:
                    raise OSError(str(error)) from error
        return cls(content, frame.schema, frame.height, weigh(frame))

    def scan(self, schema: pl.Schema | None = None) -> pl.LazyFrame:
        content = self.content
        frame = (
            pl.scan_parquet(content, glob=False) if isinstance(content, Path) else content.lazy()
        )
        return frame if schema is None else conform(frame, self.schema, schema)

    def load(self, schema: pl.Schema | None = None) -> pl.DataFrame:
        return self.scan(schema).collect(engine="in-memory")


class Shards:
    """An immutable table in pieces. Its scratch files go when it does."""

    def __init__(self, pieces: Iterable[Shard], workspace: Workspace) -> None:
        self.pieces = tuple(pieces)
        self.workspace = workspace
        files = [piece.content for piece in self.pieces if isinstance(piece.content, Path)]
        weakref.finalize(self, _delete, files)
        self.on_disk = bool(files)
        self.rows = sum(piece.rows for piece in self.pieces)
        empties = [piece.schema.to_frame() for piece in self.pieces] or [pl.DataFrame()]
        self.schema = pl.concat(empties, how="diagonal_relaxed").schema

    @classmethod
    def collect(cls, frames: Iterable[pl.DataFrame], workspace: Workspace) -> "Shards":
        spool = Spool(workspace)
        for frame in frames:
            spool.add(frame)
        return spool.close()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for piece in self.pieces:
            yield piece.load(self.schema)

    def scan(self, schema: pl.Schema | None = None) -> pl.LazyFrame:
        """All rows. The query is valid only while this table is alive."""
        schema = schema or self.schema
        return pl.concat(
            [piece.scan(schema) for piece in self.pieces] or [schema.to_frame().lazy()]
        )

    def count(self, rows: pl.Expr) -> int:
        """How many rows meet a condition."""
        return int(self.scan().select(rows.sum()).collect(engine="streaming").item())

    def distinct(self, value: pl.Expr, rows: pl.Expr) -> pl.Series:
        """The values of the rows that meet a condition, each once."""
        chosen = self.scan().filter(rows).select(value)
        return chosen.unique().collect(engine="streaming").to_series()

    def transform(self, function: Transform, label: str) -> "Shards":
        """Apply a function to each piece."""
        return self._gather([[piece] for piece in self.pieces], function, label)

    def select(self, function: Transform, label: str) -> "Shards":
        """As :meth:`transform`, for a function that drops rows. What fits returns to memory."""
        kept = self.transform(function, label)
        if kept.on_disk and sum(piece.size for piece in kept.pieces) <= self.workspace.held_bytes:
            return Shards([Shard.keep(pl.concat(kept), None)], self.workspace)
        return kept

    def regroup(self, key: pl.Expr, function: Transform, label: str) -> "Shards":
        """Apply a function to pieces that each hold all rows of one range of keys, in key order.

        A table that fits in memory is one piece, and its keys are not even computed.
        """
        if not self.on_disk:
            return self._gather([self.pieces], function, label)
        workspace = self.workspace
        count = math.ceil(sum(piece.size for piece in self.pieces) / workspace.partition_bytes)
        if workspace.client:
            # Several even rounds, so that no worker waits long for the last one.
            count = workspace.workers * max(4, math.ceil(count / workspace.workers))
        if count <= 1:
            return self._gather([self.pieces], function, label)
        stride = max(1, self.rows // (count * _SAMPLED_KEYS))
        keys = (
            self.scan().gather_every(stride).select(key).collect().to_series().drop_nulls().sort()
        )
        bounds = keys.gather_every(max(1, math.ceil(len(keys) / count)))[1:].unique().sort()
        job = partial(_scatter, self.schema, key, bounds, workspace.folder)
        scattered = list(workspace.map(job, self.pieces, "Partitioning"))
        owner = Shards((piece for pieces in scattered for piece in pieces.values()), workspace)
        ranges = sorted({index for pieces in scattered for index in pieces})
        groups = [[pieces[index] for pieces in scattered if index in pieces] for index in ranges]
        return owner._gather(groups, function, label) if groups else self.transform(function, label)

    def sort(self, *keys: pl.Expr) -> "Shards":
        """The rows in rising order of the keys."""
        key = pl.struct(key.alias(f"key {place}") for place, key in enumerate(keys))
        return self.regroup(key, partial(_sorted, keys), "Sorting")

    def _gather(
        self, groups: Sequence[Sequence[Shard]], function: Transform, label: str
    ) -> "Shards":
        folder = self.workspace.folder if self.on_disk else None
        job = partial(_merge, self.schema, function, folder)
        done = self.workspace.map(job, groups, label) if self.on_disk else map(job, groups)
        return Shards(done, self.workspace)


class Spool:
    """Takes frames as they come, and moves them to disk once they outgrow a partition."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._written: list[Shard] = []
        self._held: list[pl.DataFrame] = []
        self._size = 0

    def add(self, frame: pl.DataFrame) -> None:
        self._held.append(frame)
        self._size += weigh(frame)
        if self._size > self._workspace.held_bytes:
            self._flush(self._workspace.folder)

    def close(self) -> Shards:
        if self._held:
            self._flush(self._workspace.folder if self._written or self._workspace.client else None)
        pieces, self._written = self._written, []
        return Shards(pieces, self._workspace)

    def _flush(self, folder: Path | None) -> None:
        frame = pl.concat(self._held, how="diagonal_relaxed")
        # A frame given whole may be many partitions long.
        count = round(self._size / self._workspace.partition_bytes) if folder else 1
        slices = frame.iter_slices(math.ceil(frame.height / count)) if count > 1 else [frame]
        self._written += [Shard.keep(piece, folder) for piece in slices]
        self._held, self._size = [], 0


def _delete(files: list[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)


def _sorted(keys: Sequence[pl.Expr], frame: pl.DataFrame) -> pl.DataFrame:
    return frame.sort(keys)


def _scatter(
    schema: pl.Schema, key: pl.Expr, bounds: pl.Series, folder: Path, piece: Shard
) -> dict[int, Shard]:
    frame = piece.load(schema)
    index = bounds.search_sorted(frame.select(key).to_series(), side="right").alias("_range")
    ranges = frame.with_columns(index).partition_by("_range", as_dict=True, include_key=False)
    return {index: Shard.keep(rows, folder) for (index,), rows in ranges.items()}


def _merge(
    schema: pl.Schema, function: Transform, folder: Path | None, pieces: Sequence[Shard]
) -> Shard:
    frames = [piece.load(schema) for piece in pieces] or [schema.to_frame()]
    return Shard.keep(function(pl.concat(frames)), folder)
