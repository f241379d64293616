"""Stand-ins for originals and parents that the data names but does not hold."""

from datetime import timedelta

import polars as pl

from cascadence.formats.clocks import CLOCKS
from cascadence.formats.schema import KIND, ORIGIN

JUST_BEFORE = timedelta(milliseconds=1)
_CLOCK_TOLERANCE = timedelta(seconds=5)


def add_placeholders(events: pl.DataFrame) -> pl.DataFrame:
    """Add the missing events, and date the embedded ones that came without a time."""
    held = events.lazy().filter(pl.col("time").is_not_null())
    reshares = events.lazy().filter(pl.col("root") != pl.col("id"))
    wanted = [
        reshares.select("root", "time", child="id", id=column).drop_nulls("id")
        for column in ("parent", "root")
    ]
    key = pl.col("root").hash(1) ^ pl.col("id").hash(2)
    children = (
        pl.concat(wanted)
        .with_columns(key=key)
        .join(held.select(key=key), on="key", how="anti")
        .collect(engine="in-memory")
    )
    if children.height:
        events = _with_dated(events, children)
    return events.filter(pl.col("time").is_not_null())


def _with_dated(events: pl.DataFrame, children: pl.DataFrame) -> pl.DataFrame:
    first = children.sort("time", "child", nulls_last=True).unique(["root", "id"], keep="first")
    time = pl.col("time")
    # Anonymised ids decode to nonsense, so a clock must first tell the child's own time right.
    decoded = (
        pl.when(
            (clock(pl.col("child")) - time).abs() <= _CLOCK_TOLERANCE,
            clock(pl.col("id")) <= time + _CLOCK_TOLERANCE,
        ).then(clock(pl.col("id")))
        for clock in CLOCKS
    )
    # An undated original must also precede the undated parents in its cascade.
    is_root = pl.col("id") == pl.col("root")
    dated = first.select("id", "root", time=pl.coalesce(*decoded, time - JUST_BEFORE)).with_columns(
        time=pl.when(is_root)
        .then(pl.min_horizontal(time, pl.when(~is_root).then(time).min().over("root")))
        .otherwise(time)
    )
    undated = events.filter(time.is_null()).drop("time")
    added = dated.join(undated, on=["id", "root"], how="left").with_columns(
        # A Bluesky address names its account, even where the record itself was never seen.
        pl.col("user").fill_null(pl.col("id").str.extract(r"^at://(did:[^/]+)/")),
        pl.col("origin").fill_null(pl.lit("placeholder", ORIGIN)),
        pl.col("kind").fill_null(
            pl.when(is_root).then(pl.lit("post", KIND)).otherwise(pl.lit("repost", KIND))
        ),
    )
    return pl.concat([events, added.select(events.columns)])
