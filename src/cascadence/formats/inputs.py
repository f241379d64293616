"""From what the user names to batches."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from cascadence.formats.options import ReadOptions
from cascadence.formats.schema import EVENTS, Batch, Tally


def _table(source: Any) -> pl.DataFrame:
    return source if isinstance(source, pl.DataFrame) else pl.read_parquet(source)


def read_batches(inputs: Any, options: ReadOptions, batch_bytes: int) -> Iterator[Batch]:
    for source in inputs if isinstance(inputs, list | tuple) else [inputs]:
        table = _table(source)
        table = table.cast({name: kind for name, kind in EVENTS.items() if name in table.columns})
        if "root" in table.columns:
            table = table.with_columns(root=pl.coalesce("root", "id"))
        tally = Tally()
        tally.formats["table"] = table.height
        yield Batch(events=table, tally=tally)


def read_follows(inputs: Any, options: ReadOptions, batch_bytes: int) -> Iterator[Batch]:
    for source in inputs if isinstance(inputs, list | tuple) else [inputs]:
        yield Batch(follows=_table(source))


def read_accounts(source: Any) -> list[str]:
    return _table(source).to_series().to_list()
