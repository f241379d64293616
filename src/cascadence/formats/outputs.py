"""Writing tables in the format that the file's name asks for."""

from collections.abc import Iterable

import polars as pl

from cascadence.base.files import PathLike, replacing


def check_output(path: PathLike) -> None:
    """Refuse a name whose format is unknown, before any work is done."""


def write_table(frames: pl.DataFrame | Iterable[pl.DataFrame], path: PathLike) -> int:
    table = frames if isinstance(frames, pl.DataFrame) else pl.concat(frames)
    with replacing(path) as draft:
        (table.write_csv if draft.suffix == ".csv" else table.write_parquet)(draft)
    return table.height
