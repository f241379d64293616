"""Figures 1 to 9 of de França, Goya and Penteado (2015), from a study."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from cascadence.base.display import printable
from cascadence.base.hashing import stable_hash
from cascadence.reporting.charts import BLUE, INK, ORANGE, Chart
from cascadence.reporting.plots import Axis, points
from cascadence.spread.experiments import Study
from cascadence.trees.reconstruction import Trees

_MOST_POINTS = 1000
_MOST_NODES = 1500
_FEATURES = {
    3: ("friends", "Friends"),
    4: ("followers", "Followers"),
    5: ("posts", "Posts"),
    6: ("time", "Seconds since the original, plus one"),
}


def study_figures(study: Study) -> dict[int, Chart]:
    """By the paper's numbers. One whose feature the data lacks is left out."""
    root, name = study.shapes.sort("size", "root").select("root", "set").row(-1)
    tree = _tree(study.trees, root)
    charts = {1: _tree_chart(tree, f"A tree of {name}, by rule {study.rule}"), 2: _degrees(tree)}
    scatter = partial(_scatter, study.tables["I"]["set"].to_list())
    beta = Axis("beta", "Measured beta", log=True, format="~g")
    for number, (feature, words) in _FEATURES.items():
        if feature in study.points:
            across = Axis(feature, words, log=True, format="~s")
            charts[number] = scatter(f"Beta against {feature}", study.points, across, beta)
    stripes = "The lowest stripe is the events with one child, whose beta is 1 / followers. "
    charts[4] = replace(charts[4], caption=stripes + charts[4].caption)
    names = study.tables["V"]["set"].to_list()
    predicted = Axis("predicted", "Predicted beta", log=True, format="~g")
    half = len(names) // 2
    for number, (sets, words) in {
        7: (names[:half], "larger"),
        8: (names[half:], "smaller"),
    }.items():
        rows = study.points.filter(pl.col("set").is_in(sets))
        title = f"True and predicted beta in the {words} sets"
        charts[number] = scatter(title, rows, beta, predicted, diagonal=True)
    trees = study.shapes.filter(pl.col("depth") > 0).rename({"root": "id"})
    # The paper's scales are logarithmic, but over a narrow range those would have no ticks.
    wide = {
        name: np.ptp(np.log10(trees[name].to_numpy())) > 0.8 for name in ("root_pagerank", "depth")
    }
    charts[9] = scatter(
        "The root's PageRank against depth",
        trees,
        Axis("root_pagerank", "PageRank of the root", log=wide["root_pagerank"]),
        Axis("depth", "Depth", log=wide["depth"], format="d"),
    )
    return {
        number: replace(chart, title=f"Figure {number}. {chart.title}")
        for number, chart in charts.items()
    }


def _scatter(
    sets: list[str], title: str, rows: pl.DataFrame, x: Axis, y: Axis, diagonal: bool = False
) -> Chart:
    """Points by data set. Each of ``sets`` has the same colour and shape in every figure."""
    caption = ""
    if rows.height > _MOST_POINTS:
        caption = f"{_MOST_POINTS:,} of {rows.height:,} points, chosen by a hash of their ids."
        rows = rows[np.sort(np.argsort(stable_hash(rows["id"]), kind="stable")[:_MOST_POINTS])]
    chart = points(title, rows, x, y, series="set", diagonal=diagonal, caption=caption)
    shown = [printable(name) for name in sets if name in rows["set"]]
    columns = max(1, min(5, 55 // (max(map(len, shown), default=0) + 4)))
    *others, dots = chart.marks["layer"]
    shared = {
        "scale": {"domain": list(map(printable, sets))},
        "legend": {"values": shown, "columns": columns, "symbolOpacity": 1},
    }
    dots = dots | {"encoding": {name: field | shared for name, field in dots["encoding"].items()}}
    height = 300 + 16 * math.ceil(len(shown) / columns)
    return replace(chart, marks=chart.marks | {"layer": [*others, dots]}, height=height)


def _tree(trees: Trees, root: str) -> pl.DataFrame:
    """One cascade in order: each event's ``parent`` as a row, and the link's ``basis``."""
    one = replace(trees, corpus=trees.corpus.where(pl.col("root") == root))
    table = one.table(originals=True).with_row_index("row")
    return table.select("basis", pl.col("parent").replace_strict(table["id"], table["row"]))


def _tree_chart(tree: pl.DataFrame, title: str) -> Chart:
    """Rings by depth. Each event gets a wedge in proportion to the leaves below it."""
    shown = tree.head(_MOST_NODES)
    parents = shown["parent"].fill_null(0).to_numpy()
    leaves, start, depth = np.zeros((3, len(parents)))
    for event in range(len(parents) - 1, 0, -1):
        leaves[event] = max(leaves[event], 1)
        leaves[parents[event]] += leaves[event]
    free = np.zeros(len(parents))
    for event, parent in enumerate(parents[1:], 1):
        start[event] = free[event] = free[parent]
        free[parent] += leaves[event]
        depth[event] = depth[parent] + 1
    angle = 2 * np.pi * (start + leaves / 2) / max(leaves[0], 1)
    radius = (depth / max(depth.max(), 1)) ** 0.6
    x, y = radius * np.cos(angle), radius * np.sin(angle)
    nodes = pl.DataFrame({"x": x, "y": y, "x2": x[parents], "y2": y[parents]})
    nodes = nodes.select(pl.all().round(4), basis=shown["basis"].fill_null(strategy="backward"))
    side = max(np.ptp(x), np.ptp(y)) / 2 + 0.03
    position = {
        name: {
            "field": name,
            "type": "quantitative",
            "axis": None,
            "scale": {"domain": [middle - side, middle + side], "nice": False},
        }
        for name, middle in (
            ("x", float(x.max() + x.min()) / 2),
            ("y", float(y.max() + y.min()) / 2),
        )
    }
    kinds = {"recorded": INK, "inferred": BLUE, "fallback": ORANGE}
    kinds = {kind: colour for kind, colour in kinds.items() if kind in nodes["basis"]}
    scale = {"domain": list(kinds), "range": list(kinds.values())}
    colour = {"color": {"field": "basis", "type": "nominal", "scale": scale}}
    ends = {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
    layers = [
        {"mark": {"type": "rule", "strokeWidth": 0.4, "opacity": 0.6}, "encoding": ends | colour},
        {"mark": {"type": "circle", "size": 9, "opacity": 1}, "encoding": colour},
        {
            "data": {"values": [{"x": 0, "y": 0}]},
            "mark": {"type": "circle", "size": 70, "color": INK, "opacity": 1},
        },
    ]
    caption = "The original is the black dot, and each ring is one step further from it."
    if tree.height > shown.height:
        caption += f" These are the first {shown.height:,} of {tree.height:,} events."
    return Chart(title, nodes, {"encoding": position, "layer": layers}, caption, height=460)


def _degrees(tree: pl.DataFrame) -> Chart:
    children = tree["parent"].drop_nulls().value_counts(name="children")
    counts = children["children"].value_counts(name="events").sort("children")
    chart = points(
        "The degree distribution of that tree",
        counts,
        Axis("children", "Children", log=True),
        Axis("events", "Events with that many", log=True),
        caption="Events with no children cannot be shown on these scales.",
    )
    return replace(chart, height=316)
