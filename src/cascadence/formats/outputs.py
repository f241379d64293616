"""Writing tables in the format that the file's name asks for."""

import gzip
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, cast

import polars as pl
import polars.selectors as cs

from cascadence.base.errors import OutputError
from cascadence.base.files import PathLike, replacing
from cascadence.formats import casflow, graphs
from cascadence.formats.cells import escape
from cascadence.formats.schema import FORMAT_KEY, FORMAT_VERSION
from cascadence.formats.workbooks import write_workbook

_TEXT = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".graphml", ".gexf", ".txt")
PICTURES = (".svg", ".png", ".pdf")
_NEEDS = {".graphml": ("id", "parent"), ".gexf": ("id", "parent"), ".txt": casflow.COLUMNS}
_HELD_BYTES = 64_000_000


def _extension(path: PathLike) -> str:
    name = Path(path).name.lower()
    extension = Path(name.removesuffix(".gz")).suffix
    if extension not in _TEXT and not name.endswith((".parquet", ".xlsx")):
        raise OutputError(
            f"Cannot tell the format to write from the name {path}. End it in .parquet, .xlsx, "
            f"or one of {', '.join(_TEXT)}, which may be followed by .gz."
        )
    return extension


def check_output(path: PathLike) -> None:
    """Refuse a name whose format is unknown or that cannot be written, before any work is done."""
    _extension(path)
    check_place(path)


def check_picture(path: PathLike) -> None:
    if Path(path).suffix.lower() not in PICTURES:
        raise OutputError(f"Cannot write {path}: a chart's name ends in .svg, .png or .pdf.")
    check_place(path)


def check_place(path: PathLike) -> None:
    """Refuse a place where no file can be written."""
    folder = Path(path).resolve().parent
    if Path(path).is_dir():
        raise OutputError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not folder.is_dir():
        raise OutputError(f"Cannot write {path}: there is no folder {folder}. Create it first.")
    if not os.access(folder, os.W_OK):
        raise OutputError(f"Cannot write {path}: its folder is read-only. Choose another.")


def write_table(
    frames: pl.DataFrame | Iterable[pl.DataFrame],
    path: PathLike,
    metadata: dict[str, str] | None = None,
) -> int:
    """Write a frame, or a stream of frames with the same columns, and count the rows.

    The file appears whole or not at all, and a stream is never held in memory. Only Parquet
    keeps ``metadata``.
    """
    check_output(path)
    extension = _extension(path)
    stream = iter([frames] if isinstance(frames, pl.DataFrame) else frames)
    first = next(stream, pl.DataFrame())
    if lacking := [name for name in _NEEDS.get(extension, ()) if name not in first]:
        raise OutputError(
            f"Cannot write {path}: a {extension} file holds whole trees, and this table has no "
            f"{' or '.join(lacking)}. Write it as .csv or .parquet."
        )
    rows = 0

    def counted() -> Iterator[pl.DataFrame]:
        nonlocal rows
        for frame in chain([first], stream):
            rows += frame.height
            yield frame

    with replacing(path) as draft:
        try:
            _write(counted(), draft, extension, metadata or {})
        except pl.exceptions.PolarsError as error:
            # Polars reports a full disk as an error of its own.
            if code := re.search(r"os error (\d+)", str(error)):
                raise OSError(int(code[1]), os.strerror(int(code[1]))) from error
            raise
    return rows


def _write(
    frames: Iterator[pl.DataFrame], draft: Path, extension: str, metadata: dict[str, str]
) -> None:
    if extension == ".parquet":
        with _gathered(frames, draft.parent) as table:
            metadata = {**metadata, FORMAT_KEY: str(FORMAT_VERSION)}
            table.sink_parquet(draft, compression_level=1, metadata=metadata)
        return
    if extension == ".xlsx":
        write_workbook(map(_flat, frames), draft)
        return
    packed = draft.suffix.lower() == ".gz"
    with draft.open("wb") as raw, gzip.GzipFile("", "wb", 4, raw, 0) if packed else raw as opened:
        file = cast(IO[bytes], opened)
        if extension == ".txt":
            casflow.write_casflow(frames, file)
        elif extension in (".graphml", ".gexf"):
            with _gathered(map(_flat, frames), draft.parent) as table:
                (graphs.write_gexf if extension == ".gexf" else graphs.write_graphml)(table, file)
        elif extension in (".csv", ".tsv"):
            _write_delimited(frames, file, "," if extension == ".csv" else "\t")
        else:
            _write_json(frames, file, as_array=extension == ".json")


@contextmanager
def _gathered(frames: Iterable[pl.DataFrame], beside: Path) -> Iterator[pl.LazyFrame]:
    """The stream as one query. All but its end waits on disk, as Polars cannot append to a file."""
    with tempfile.TemporaryDirectory(prefix=".cascadence-", dir=beside) as folder:
        parts: list[pl.LazyFrame] = []
        held: list[pl.DataFrame] = []
        size = 0.0
        for frame in frames:
            if size > _HELD_BYTES:
                part = Path(folder, f"{len(parts)}.parquet")
                pl.concat(held, how="diagonal_relaxed").write_parquet(
                    part, compression="lz4", statistics=False
                )
                parts.append(pl.scan_parquet(part, glob=False))
                held, size = [], 0
            held.append(frame)
            size += frame.estimated_size()
        yield pl.concat(
            [*parts, pl.concat(held, how="diagonal_relaxed").lazy()], how="diagonal_relaxed"
        )


def _with_plain_values(frame: pl.DataFrame) -> pl.DataFrame:
    zoned = cs.datetime(time_zone="*").dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return frame.with_columns(
        zoned.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ"),
        cs.duration().dt.total_microseconds() / 1e6,
        cs.binary().bin.encode("hex"),
        (cs.enum() | cs.categorical()).cast(pl.String),
    )


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """For formats whose cells hold one value: lists and records become JSON text."""
    nested = [
        pl.when(column.is_not_null())
        .then(column.to_frame("v").to_struct().struct.json_encode().str.slice(5).str.head(-1))
        .alias(column.name)
        for column in frame
        if column.dtype.is_nested()
    ]
    return _with_plain_values(frame.with_columns(nested))


def _write_delimited(frames: Iterable[pl.DataFrame], file: IO[bytes], separator: str) -> None:
    for at, frame in enumerate(frames):
        names = pl.select(escape(pl.lit(pl.Series(frame.columns, dtype=pl.String)))).to_series()
        for piece in frame.iter_slices(500_000) if frame.height else [frame]:
            cells = _flat(piece).with_columns(escape(cs.string()))
            cells.columns = names.to_list()
            cells.write_csv(file, separator=separator, include_header=at == 0)
            at += 1


def _write_json(frames: Iterable[pl.DataFrame], file: IO[bytes], as_array: bool) -> None:
    opening = b"[\n"
    for piece in (piece for frame in frames for piece in frame.iter_slices(100_000)):
        lines = _with_plain_values(piece).write_ndjson().encode()
        file.write(opening + lines[:-1].replace(b"\n", b",\n") if as_array else lines)
        opening = b",\n"
    if as_array:
        file.write(b"[]\n" if opening == b"[\n" else b"\n]\n")
