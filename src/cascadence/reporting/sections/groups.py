"""The shapes of groups of cascades, raw and at matched sizes."""

from dataclasses import replace

import polars as pl

from cascadence.base.errors import InsufficientDataError, SettingError
from cascadence.corpus.inspection import ENOUGH_HELD
from cascadence.formats.schema import EVENTS
from cascadence.reporting.blocks import Block, Details, Note, Section, Table
from cascadence.reporting.context import Context
from cascadence.reporting.plots import Axis, bars
from cascadence.reporting.wording import clipped, require_reshares
from cascadence.trees.comparison import compare

TITLE = "Do groups of posts differ?"

_MOST_BARS = 12
_MEASURES = {
    "size": "Size",
    "breadth": "Breadth: the most accounts at one depth",
    "virality": "Virality: the mean number of steps between two accounts",
}
_HEADERS = {
    "cascades": "Cascades",
    "mean": "Mean",
    "difference": "Difference from the rest",
    "matched_difference": "Difference at the same size",
}


def section(context: Context) -> Section:
    by, sizes = context.by, context.sizes
    require_reshares(context.corpus)
    if by is None:
        carried = ", ".join([name for name in context.corpus.schema if name not in EVENTS][:12])
        raise InsufficientDataError(
            "It needs a label for each post, such as rumour or not. Name its column with "
            "--by COLUMN." + f" The data has these extra columns: {carried}." * bool(carried)
        )
    sizes.require_most()
    whole = sizes.whole_cascades(context.corpus)
    try:
        comparison = compare(replace(context.trees, corpus=whole), by, context.draws)
    except InsufficientDataError as error:
        raise SettingError(str(error)) from error
    table = comparison.table.with_columns(clipped(pl.col("group"), 40))
    depth = table.filter(pl.col("measure") == "depth")
    leading = depth.sort("cascades", descending=True, maintain_order=True).head(_MOST_BARS)
    blocks: list[Block] = [
        "Larger cascades are deeper by nature, so a group can look more viral just by being more "
        "popular. The fair test sets each cascade against others of the same size."
    ]
    if sizes.partial:
        blocks.append(Note(f"Cascades of which under {ENOUGH_HELD:.0%} is held are left out."))
    blocks += [
        bars(
            f"Depth by {by}, against others of the same size",
            leading.sort(
                "matched_difference", descending=True, nulls_last=True, maintain_order=True
            ),
            "group",
            Axis("matched_difference", "Steps deeper (+) or shallower (−)"),
            caption="Lines are 80% intervals. One that crosses zero shows no clear difference. "
            "Even among groups that are truly alike, one in five misses zero by chance.",
        ),
        _table("Depth: the longest chain", depth, by),
        Details(
            "Size, breadth and virality",
            [_table(title, table.filter(measure=name), by) for name, title in _MEASURES.items()],
        ),
    ]
    if comparison.sampled:
        blocks.append("Large groups were sampled.")
    return Section(TITLE, [_finding(depth, by)], blocks, {"by": by, "groups": comparison.table})


def _finding(depth: pl.DataFrame, by: str) -> str:
    gap, low, high = (pl.col(f"matched_difference{end}") for end in ("", "_low", "_high"))
    if depth.select(low.count()).item() == 0:
        return f"The groups of {by} have too few cascades of the same size to be compared."
    clear = depth.filter((low > 0) | (high < 0))
    if clear.is_empty():
        return f"At the same size, no group of {by} clearly differs from the others in depth."
    # Two groups mirror each other, and then the deeper one is named.
    row = clear.sort(gap.abs() * (1 if depth.height > 2 else 0), gap).row(-1, named=True)
    steps = row["matched_difference"]
    least, most = sorted(abs(row[f"matched_difference_{end}"]) for end in ("low", "high"))
    return (
        f"Cascades with {by} = {row['group']} {'go deeper' if steps > 0 else 'stay shallower'} "
        f"than others of the same size, by {abs(steps):.2f} steps on average (80% interval "
        f"{least:.2f} to {most:.2f})."
        + f" That is the largest gap among {depth.height} groups."
        * (depth.height > 2)
    )


def _table(title: str, rows: pl.DataFrame, by: str) -> Table:
    rounded = (pl.selectors.float() * 100).round().cast(pl.Int64) / 100
    return Table(
        title, rows.drop("measure").with_columns(rounded), headers={"group": by, **_HEADERS}
    )
