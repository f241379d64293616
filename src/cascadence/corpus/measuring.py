"""The counts behind an audit, taken one partition at a time."""

from collections.abc import Iterator

import polars as pl

from cascadence.corpus.corpus import IS_ORIGINAL, IS_PLACEHOLDER, IS_RESHARE, Corpus
from cascadence.formats.schema import FOLLOWS


def count_events(corpus: Corpus) -> dict[str, int]:
    names = ("id", "root", "time", "kind", "origin", "reshares")
    schema = pl.Schema({name: corpus.schema[name] for name in names})
    parts = pl.concat(_count_partition(piece.load(schema)) for piece in corpus.partitions.pieces)
    totals = parts.cast(pl.Int64).select(
        pl.exclude("largest_cascade").sum(), pl.max("largest_cascade")
    )
    return totals.fill_null(0).row(0, named=True)


def _count_partition(events: pl.DataFrame) -> pl.DataFrame:
    # Each cascade's rows follow its original's, so running counts give its size.
    so_far = IS_RESHARE.cum_sum().cast(pl.Int64)
    before = so_far.filter(IS_ORIGINAL)
    size = before.shift(-1).fill_null(IS_RESHARE.sum()) - before
    reported = pl.col("reshares").filter(IS_ORIGINAL)
    posted = pl.when(IS_ORIGINAL).then("time").forward_fill()
    return events.select(
        reshared_cascades=(size > 0).sum(),
        largest_cascade=size.max(),
        quotes=(pl.col("kind") == "quote").sum(),
        embedded_originals=(IS_ORIGINAL & (pl.col("origin") == "embedded")).sum(),
        missing_originals=(IS_ORIGINAL & IS_PLACEHOLDER).sum(),
        missing_parents=(~IS_ORIGINAL & IS_PLACEHOLDER).sum(),
        before_original=(IS_RESHARE & (pl.col("time") < posted)).sum(),
        reported_reshares=reported.sum(),
        held_reshares=pl.when(size > reported).then(reported).when(reported >= 0).then(size).sum(),
    )


def count_accounts(corpus: Corpus) -> dict[str, int]:
    shards = corpus.keep(_account_rows(corpus))
    parts = pl.concat(shards.regroup(pl.col("key"), _count_range, "Counting accounts"))
    return parts.cast(pl.Int64).sum().row(0, named=True)


def _account_rows(corpus: Corpus) -> Iterator[pl.DataFrame]:
    """A row for each account in each partition, and one for each follow; ids as hashes."""
    blank = {"followee": pl.lit(None, pl.UInt64)}
    names = ("id", "root", "user", "origin", "friends")
    schema = pl.Schema({name: corpus.schema[name] for name in names})
    for piece in corpus.partitions.pieces:
        events = piece.scan(schema).drop_nulls("user")
        by_account = events.group_by(key=pl.col("user").hash())
        yield (
            by_account.agg(pl.max("friends"), resharer=IS_RESHARE.any())
            .with_columns(**blank)
            .collect()
        )
    for piece in corpus.follow_edges.pieces:
        follower, followee = (pl.col(name).hash() for name in ("follower", "followee"))
        yield piece.scan(FOLLOWS).select(key=follower, followee=followee).collect()


def _count_range(rows: pl.DataFrame) -> pl.DataFrame:
    is_follow, resharer = pl.col("followee").is_not_null(), pl.col("resharer")
    listed, friends = pl.col("listed"), pl.col("friends").filter(resharer)
    lists = rows.lazy().filter(is_follow).group_by("key").agg(listed=pl.col("followee").n_unique())
    accounts = rows.lazy().filter(~is_follow).group_by("key").agg(pl.max("friends"), resharer.any())
    held = listed.fill_null(0).filter(resharer)
    return (
        accounts.join(lists, on="key", how="full")
        .select(
            accounts=resharer.count(),
            resharers=resharer.sum(),
            follows=listed.sum(),
            resharers_with_follows=(held > 0).sum(),
            reported_follows=friends.sum(),
            held_follows=pl.when(held > friends).then(friends).when(friends >= 0).then(held).sum(),
        )
        .collect()
    )
