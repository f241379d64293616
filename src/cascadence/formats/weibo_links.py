"""Linking Weibo reposts that do not name their original, or name their parent only by nickname."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from cascadence.formats.schema import Batch, Tally

_ROOT, _VIA = pl.col("root"), pl.col("via_name")
_INDEXED = ("id", "root", "name", "time", "file", "origin")


def link_weibo(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Pass batches on, holding back until the end the reposts that need other rows."""
    waiting, known = [], []
    for batch in batches:
        if batch.events is None or "via_name" not in batch.events:
            yield batch
            continue
        is_weibo = pl.col("file").is_not_null()
        needy = is_weibo & (_ROOT.is_null() | (_VIA != "").fill_null(False))
        waiting.append(batch.events.filter(needy))
        known.append(batch.events.filter(is_weibo, ~needy).select(_INDEXED))
        yield replace(batch, events=_finished(batch.events.filter(~needy)))
    if any(frame.height for frame in waiting):
        tally, index = Tally(), pl.concat(known)
        reposts = _with_roots(pl.concat(waiting), index, tally)
        reposts = _with_parents(reposts, pl.concat([index, reposts.select(_INDEXED)]))
        yield Batch(events=_finished(reposts), tally=tally)


def _finished(events: pl.DataFrame) -> pl.DataFrame:
    direct = pl.when(_VIA == "").then(_ROOT)
    return events.with_columns(pl.col("parent").fill_null(direct)).drop("file", "via_name")


def _with_roots(reposts: pl.DataFrame, index: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    """A page of reposts belongs to the only original in its file, or else in its folder."""
    folder = pl.col("file").str.replace(r"[^/\\]*$", "").alias("folder")
    originals = index.filter(pl.col("id") == _ROOT).with_columns(folder)
    reposts = reposts.with_columns(folder, rivals=pl.lit(False))
    for place in ("file", "folder"):
        found = originals.group_by(place).agg(only=_ROOT.first(), count=_ROOT.n_unique())
        reposts = (
            reposts.join(found, on=place, how="left")
            .with_columns(
                root=pl.coalesce(_ROOT, pl.when(pl.col("count") == 1).then("only")),
                rivals=pl.col("rivals") | (pl.col("count") > 1).fill_null(False),
            )
            .drop("only", "count")
        )
    # Where there are several originals, a recorded parent may still lead to the right one.
    doubtful = _ROOT.is_null() & pl.col("rivals") & pl.col("parent").is_null()
    if (lost := reposts.filter(doubtful)).height:
        tally.skip(
            "a Weibo repost that names none of the originals beside it; put each post and its "
            "reposts in a folder of their own",
            lost["file"].unique().sort().head(5).to_list(),
            lost.height,
        )
    kept, orphan = reposts.filter(~doubtful), _ROOT.is_null() & ~pl.col("rivals")
    if (orphans := kept.filter(orphan)).height:
        kept = pl.concat([kept.filter(~orphan), _with_stand_ins(orphans)])
    return kept.drop("folder", "rivals")


def _with_stand_ins(orphans: pl.DataFrame) -> pl.DataFrame:
    """Files are pages of one missing original if they hold or name the same repost."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    files = orphans["file"].rank("dense").cast(pl.Int64)
    named = pl.DataFrame(
        {"file": pl.concat([files, files]), "id": pl.concat([orphans["id"], orphans["parent"]])}
    )
    pairs = named.drop_nulls().select("file", other=pl.col("file").min().over("id")).unique()
    size = files.n_unique() + 1
    graph = coo_array(([1] * pairs.height, pairs.to_numpy().T), (size, size))
    group = pl.Series(connected_components(graph)[1]).gather(files)
    rooted = orphans.with_columns(root="original of " + pl.col("id").min().over(group))
    if rooted["root"].n_unique() > rooted["folder"].n_unique():
        logging.getLogger("cascadence").warning(
            "Pages of Weibo reposts without their original are one cascade only where they share a "
            "repost. To join a folder's pages, put the original post in that folder."
        )
    return rooted


def _with_parents(reposts: pl.DataFrame, index: pl.DataFrame) -> pl.DataFrame:
    """The first name in a chain gives the parent if that account has just one earlier post."""
    posts = index.drop_nulls("time").unique("id").sort("time", "id")
    named = posts.group_by("root", via_name="name").agg(
        first=pl.col("id").first(),
        since=pl.col("time").first(),
        until=pl.col("time").slice(1, 1).first(),
    )
    time = pl.col("time")
    sure = (pl.col("since") <= time) & (time <= pl.col("until")).fill_null(True)
    return (
        reposts.join(named, on=["root", "via_name"], how="left")
        .with_columns(pl.col("parent").fill_null(pl.when(sure).then("first")))
        .drop("first", "since", "until")
    )
