"""The sizes and depths of cascades."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from cascadence.base.units import counted, percent
from cascadence.corpus.cascades import Cascades
from cascadence.corpus.inspection import ENOUGH_HELD
from cascadence.reporting.blocks import Block, Note, Section, Table
from cascadence.reporting.charts import Chart
from cascadence.reporting.context import Context
from cascadence.reporting.plots import Axis, bars, lines
from cascadence.reporting.sizes import Sizes
from cascadence.reporting.wording import ACCOUNT, clipped, doubt, require_reshares
from cascadence.trees.links import Links
from cascadence.trees.reconstruction import Trees
from cascadence.trees.shapes import MEASURES, measure_trees, shape

TITLE = "How far did posts go?"

_SHOWN = 10
_MOST_BARS = 9
_CURVE_POINTS = 80
# The distribution pools all cascades, so a few trees of each are plenty.
_MOST_DRAWS = 10


def section(context: Context) -> Section:
    sizes, corpus = context.sizes, context.corpus
    if not sizes.reported:
        require_reshares(corpus)
    whole = replace(context.trees, corpus=sizes.whole_cascades(corpus))
    depths = _depths(whole, min(max(context.draws, 1), _MOST_DRAWS))
    largest = _largest(context, whole if depths else None)
    findings = [f"{_size_finding(sizes)} {_depth_finding(context, depths, largest)}"]
    blocks: list[Block] = [
        "A cascade is one post with all its reshares. Its depth is its longest chain: depth 1 "
        "means that everybody reshared straight from the author, depth 2 that somebody reshared a "
        "resharer, and so on."
    ]
    if sizes.partial and corpus.census.reshares:
        blocks.append(
            Note(
                f"Depth is left out for {counted(sizes.partial, 'cascade')} of which the data is "
                f"not known to hold at least {ENOUGH_HELD:.0%}. A sample breaks chains, so its "
                "depth is not the cascade's."
            )
        )
    if corpus.census.cascades > 1:
        blocks.append(_size_chart(sizes))
        blocks += [_depth_chart(depths, sizes)] if depths and not sizes.thin else []
    blocks.append(_largest_table(largest))
    return Section(TITLE, findings, blocks, {"largest": largest.drop("account", "text", "origin")})


def _size_finding(sizes: Sizes) -> str:
    column = "reported" if sizes.thin else "held"
    counts = sizes.counts.drop_nulls(column)
    posts, most = int(counts["cascades"].sum()), counts[column].to_numpy().max()
    source = " by the platform's count" if sizes.thin else ""
    if (reported := sizes.counts["reported"].fill_null(0).to_numpy().max()) > most:
        source = f" in the data (the platform reports {'up to ' * (posts > 1)}{reported:,})"
    if posts == 1:
        return f"The post drew {counted(most, 'reshare')}{source}."
    ignored = int(counts.filter(pl.col(column) == 0)["cascades"].sum())
    rising = counts.sort(column)
    median = rising.filter(pl.col("cascades").cum_sum() * 2 >= posts)[column][0]
    typical = (
        f", and the median post {median:,}."
        if median
        else f", while {percent(ignored / posts)} of posts drew none."
    )
    return f"The most reshared post drew {counted(most, 'reshare')}{source}{typical}"


def _depth_finding(context: Context, depths: Counter[int], largest: pl.DataFrame) -> str:
    if context.sizes.thin or not depths:
        return "The data holds too few of the reshares to tell how deep cascades went."
    census = context.corpus.census
    about = "an estimated " if census.unlinked else ""
    deep = sum(count for depth, count in depths.items() if depth >= 3) / depths.total()
    if census.cascades == 1:
        only = largest.row(0, named=True)
        steps = counted(round(only["depth"]), "step")
        return f"Its longest chain had {about}{steps}{doubt(only, 'depth')}."
    return f"Of reshared posts, {about}{percent(deep)} travelled three steps or more."


def _depths(trees: Trees, draws: int) -> Counter[int]:
    """How often each depth comes up, over drawn trees of the cascades that have reshares."""
    return sum(trees.map(partial(_count_depths, draws), "Measuring depths"), Counter())


def _count_depths(draws: int, batch: Cascades, links: Links) -> Counter[int]:
    row = MEASURES.index("depth")
    drawn = np.array([measure_trees(tree, batch.offsets)[row] for tree in links.draw(draws)])
    depths, counts = np.unique(drawn[drawn > 0].astype(int), return_counts=True)
    return Counter(dict(zip(depths.tolist(), counts.tolist(), strict=True)))


def _size_chart(sizes: Sizes) -> Chart:
    names = {"held": "Held in the data", "reported": "Reported by the platform"}
    curves = []
    for column in names if sizes.reported else ["held"]:
        counts = sizes.counts.filter(pl.col(column) > 0).group_by(size=column).sum().sort("size")
        curve = counts.select("size", posts=pl.col("cascades").cum_sum(reverse=True))
        # Evenly along the log axis, and always the largest.
        place = (pl.col("size") + 1).log() / (pl.col("size").max() + 1).log() * _CURVE_POINTS
        curve = curve.filter(place.floor().is_last_distinct())
        curves.append(curve.with_columns(source=pl.lit(names[column])))
    return lines(
        "Size of cascades",
        pl.concat(curves),
        Axis("size", "Reshares", log=True),
        Axis("posts", "Posts with at least that many", log=True),
        series="source" if sizes.reported else None,
        caption="Both scales are logarithmic, since a few posts draw far more than the rest.",
    )


def _depth_chart(depths: Counter[int], sizes: Sizes) -> Chart:
    shares: dict[str, float] = {}
    for depth in range(1, min(max(depths), _MOST_BARS - 1) + 1):
        shares[f"Depth {depth}"] = depths[depth] / depths.total()
    if max(depths) >= _MOST_BARS:
        shares[f"{_MOST_BARS} or more"] = 1 - sum(shares.values())
    return bars(
        "Depth of cascades",
        pl.DataFrame({"depth": list(shares), "share": list(shares.values())}),
        "depth",
        Axis(
            "share",
            "Share of reshared posts" + " that are mostly held" * bool(sizes.partial),
            format="%",
        ),
        caption="Where links are inferred, this pools several plausible trees of each cascade.",
    )


def _largest(context: Context, whole: Trees | None) -> pl.DataFrame:
    sizes = context.sizes
    largest = (
        (sizes.most_reported if sizes.thin else sizes.largest).head(_SHOWN).with_columns(ACCOUNT)
    )
    if whole is None:
        return largest
    chosen = whole.corpus.where(pl.col("root").is_in(largest["root"].implode()))
    if not chosen.partitions.rows:
        return largest
    shapes = shape(replace(whole, corpus=chosen), context.draws)
    measures = shapes.select("root", "^depth.*$", "^virality.*$")
    return largest.join(measures, on="root", how="left", maintain_order="left")


def _largest_table(largest: pl.DataFrame) -> Table:
    post = pl.coalesce(clipped(pl.col("text"), 110), clipped(pl.col("root"), 110))
    shown = largest.select(
        "account",
        post.alias("post"),
        "held",
        *["reported"] * (largest["reported"].count() > 0),
        pl.col("^(depth|virality).*$").round(1),
    ).with_columns(pl.col("^depth_(low|high)$").round())
    headers = {
        "account": "Author",
        "post": "Post",
        "held": "Reshares held" if "reported" in shown else "Reshares",
        "reported": "Reshares reported",
        "depth": "Depth",
        "virality": "Virality",
    }
    caption = (
        "Virality is the mean number of steps between two accounts in the tree: about 2 for a "
        "broadcast from one account, and more for word of mouth. Small figures are 80% intervals."
    )
    return Table("The largest cascades", shown, caption if "depth" in shown else "", headers)
