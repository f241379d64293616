"""One row for each id: versions merged, repeats dropped, deletions honoured."""

import polars as pl

from cascadence.base.errors import InputError
from cascadence.corpus.shards import Shards
from cascadence.formats.schema import COUNTS, EVENTS, ORIGIN

_ALWAYS = ("id", "user", "time", "root", "parent", "kind", "origin")
_UNADDRESSED = pl.col("id") == pl.col("root") + "#" + pl.col("user")
"""A repost from a Bluesky feed, which may not give the address of the repost's record."""


def standardise(events: pl.DataFrame) -> pl.DataFrame:
    """A reader's rows with the columns that later steps need, and none that is wholly empty."""
    empty = [name for name in EVENTS if name in events and events[name].null_count() == len(events)]
    events = events.drop(empty)
    return (
        events.with_columns(
            pl.lit(None, EVENTS[name]).alias(name) for name in _ALWAYS if name not in events
        )
        .with_columns(pl.col("origin").fill_null(pl.lit("observed", ORIGIN)))
        # Placeholders in a converted file are made anew, since other files may hold those posts.
        .filter(pl.col("origin") != "placeholder")
    )


def merge_versions(edits: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Let the first version of an edited post stand for all of them."""
    ids = pl.col(name for name in ("id", "root", "parent", "quoted") if name in events)
    return events.with_columns(ids.replace(edits["id"], edits["first"]))


def has_repeats(events: Shards) -> bool:
    ids = pl.Schema({"id": pl.String()})
    hashes = (piece.load(ids).select(pl.col("id").hash()) for piece in events.pieces)
    held = Shards.collect(hashes, events.workspace)
    return held.regroup(pl.col("id"), _surplus, "Looking for repeats").count(pl.first()) > 0


def _surplus(hashes: pl.DataFrame) -> pl.DataFrame:
    return hashes.select(pl.len() - pl.col("id").n_unique())


def merge_repeats(events: pl.DataFrame) -> pl.DataFrame:
    """Merge rows that share an id. The result does not depend on their order."""
    repeated = events["id"].hash().is_duplicated()
    copies = events.filter(repeated)
    _refuse_conflicts(copies)
    ranked = [name for name, kind in events.schema.items() if not kind.is_nested()]
    # Of embedded copies, the one with the lowest total is the earliest, and so nearest in time.
    order = dict.fromkeys(["origin", "time", *({"reshares"} & set(ranked)), *ranked])
    best = pl.col("origin") == pl.col("origin").first()

    def merge(name: str) -> pl.Expr:
        if name == "reshares":
            return pl.col(name).max()
        if name == "time":
            return pl.col(name).min()
        # An account's counts change, so an event never borrows them from a later copy.
        values = pl.when(best).then(pl.col(name)) if name in COUNTS else pl.col(name)
        return values.first(ignore_nulls=True)

    merged = (
        copies.sort(*order, nulls_last=True)
        .group_by("id")
        .agg(merge(name) for name in events.columns if name != "id")
    )
    return pl.concat([events.filter(~repeated), merged.select(events.columns)])


def has_unaddressed(events: Shards) -> bool:
    # Looking for the sign is far quicker than building each id.
    signed = pl.col("id").str.contains("#", literal=True)
    return bool(events.count(signed) and events.count(_UNADDRESSED))


def merge_unaddressed(events: pl.DataFrame) -> pl.DataFrame:
    """Drop a repost without an address where its record is held too."""
    act = pl.struct("root", "user")
    addressed = act.filter(~_UNADDRESSED, pl.col("id") != pl.col("root")).implode()
    return events.filter(~(_UNADDRESSED & act.is_in(addressed)).fill_null(False))


def _refuse_conflicts(copies: pl.DataFrame) -> None:
    def differs(name: str) -> pl.Expr:
        return pl.col(name).drop_nulls().n_unique() > 1

    signed = copies.select(key=pl.col("id").hash(), user=pl.col("user").hash())
    if signed.n_unique() == signed["key"].n_unique():
        return
    clashes = (
        # Some servers pass times on without their fractions.
        copies.with_columns(pl.col("time").dt.truncate("1s"))
        .group_by("id")
        .agg(
            clash=differs("user") & (differs("time") | differs("root")),
            users=pl.col("user").drop_nulls().unique().sort().head(2),
        )
        .filter("clash")
        .sort("id")
    )
    if clashes.height:
        first, _, users = clashes.row(0)
        raise InputError(
            f"Different events share the id {first!r} (by accounts {users[0]!r} and {users[1]!r}); "
            f"ids like this: {clashes.height:,}. Each post and reshare needs its own id. "
            "If another column holds it, name that with --column id=NAME."
        )


def fill_accounts(accounts: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Take the names and counts that events lack from profiles read elsewhere."""
    known = events.select("user").join(accounts, on="user", how="left", maintain_order="left")
    return events.with_columns(
        events[column.name].fill_null(column) if column.name in events else column
        for column in known.drop("user")
    )
