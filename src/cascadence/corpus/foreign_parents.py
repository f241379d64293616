"""Recorded parents that turn out to belong to another cascade."""

from functools import partial

import polars as pl

from cascadence.corpus.arranging import arrange
from cascadence.corpus.corpus import IS_ORIGINAL, IS_PLACEHOLDER
from cascadence.corpus.shards import Shards


def without_foreign_parents(events: Shards) -> Shards:
    """Make such links unknown, in cascades that are already arranged."""
    absent = events.distinct(pl.col("id"), IS_PLACEHOLDER & ~IS_ORIGINAL)
    if absent.is_empty():
        return events
    foreign = events.distinct(pl.col("id"), pl.col("id").is_in(absent.implode()) & ~IS_PLACEHOLDER)
    if foreign.is_empty():
        return events
    return events.transform(partial(_unlink, foreign), "Checking parents")


def _unlink(foreign: pl.Series, events: pl.DataFrame) -> pl.DataFrame:
    stand_in = IS_PLACEHOLDER & pl.col("id").is_in(foreign.implode())
    astray = pl.struct("root", id="parent").is_in(
        pl.struct("root", "id").filter(stand_in).implode()
    )
    return arrange(events.with_columns(parent=pl.when(~astray).then("parent")).filter(~stand_in))
