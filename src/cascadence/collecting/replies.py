"""A platform's replies as events, decoded as they would be from a file."""

from collections.abc import Iterable

import msgspec
import polars as pl

from cascadence.collecting.result import Ledger
from cascadence.formats.options import ReadOptions
from cascadence.formats.platforms.decoding import decode
from cascadence.formats.platforms.harvest import Chunk, Format
from cascadence.formats.records import to_batch
from cascadence.formats.schema import EVENTS, KIND


def events_in(replies: Iterable[object], format: Format, ledger: Ledger) -> pl.DataFrame:
    chunks = [Chunk("the replies", format.name, msgspec.json.Encoder().encode_lines(replies))]
    decoded = decode(chunks, with_quoted=False)
    batch = to_batch(chunks, decoded, ReadOptions())
    ledger.shortfalls += ["unreadable"] * (decoded.skipped + batch.tally.skipped).total()
    events = pl.DataFrame(schema=EVENTS) if batch.events is None else batch.events
    return events.filter(pl.col("origin").is_null()).drop("origin")


def finished(events: pl.DataFrame) -> pl.DataFrame:
    """Each event once, with its kind, in time order."""
    kind = (
        pl.when(pl.col("root") != pl.col("id"))
        .then(pl.lit("repost"))
        .when(pl.col("quoted").is_not_null())
        .then(pl.lit("quote"))
        .otherwise(pl.lit("post"))
    )
    once = events.unique("id", keep="first").with_columns(kind=kind.cast(KIND))
    return once.select(name for name in EVENTS if name != "origin").sort("time", "id")
