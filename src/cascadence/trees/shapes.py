"""The shape of each cascade's tree."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats, Integers, kernel
from cascadence.base.errors import require_at_least
from cascadence.corpus.cascades import Cascades
from cascadence.trees.intervals import addable, interval
from cascadence.trees.links import Links
from cascadence.trees.reconstruction import DEFAULT_DRAWS, Trees, as_trees

MEASURES = ("depth", "breadth", "mean_depth", "virality", "root_pagerank")
_DAMPING = 0.85


def shape(trees: Any, draws: int = DEFAULT_DRAWS, carry: Sequence[str] = ()) -> pl.DataFrame:
    """A row for each cascade, largest first.

    ``size`` counts the tree's nodes, with the original and any placeholders, and ``reshares`` the
    reshares that the data holds. ``depth`` is the longest path from the original, ``breadth`` the
    most nodes at one depth, and ``mean_depth`` the reshares' mean depth. ``virality`` is the mean
    distance between two nodes (Goel et al. 2016, "The structural virality of online diffusion").
    ``root_pagerank`` is the original's PageRank, with edges from child to parent and damping 0.85.
    A post with no reshares has a mean depth and a virality of 0.

    Each is the mean over ``draws`` random trees, with an 80% interval in ``_low`` and ``_high``.
    With ``draws=0`` it is measured on one such tree. ``carry`` adds columns of the original.

    >>> chain = pl.DataFrame({"id": ["a", "b", "c"], "parent": [None, "a", "b"], "root": "a"})
    >>> chain = chain.with_columns(time=pl.datetime(2024, 3, 1, pl.int_range(3)))
    >>> shape(chain).select("size", "depth", pl.col("virality").round(3)).row(0)
    (3, 2.0, 1.333)
    """
    return pl.concat(shapes_by_size(as_trees(trees), draws, carry))


def shapes_by_size(trees: Trees, draws: int, carry: Sequence[str] = ()) -> Iterator[pl.DataFrame]:
    """The rows of :func:`shape`, in pieces that fit in memory."""
    shapes = trees.corpus.keep(shape_frames(trees, draws, carry))
    return iter(shapes.sort(-pl.col("size"), pl.col("root")))


def shape_frames(trees: Trees, draws: int, carry: Sequence[str] = ()) -> Iterator[pl.DataFrame]:
    """The rows of :func:`shape`, a batch at a time, in the order of root ids."""
    require_at_least("--draws", draws, 0)
    return trees.map(partial(tabulate_shapes, draws, carry), "Measuring shapes", carry)


def tabulate_shapes(
    draws: int, carry: Sequence[str], batch: Cascades, links: Links
) -> pl.DataFrame:
    # A tree of one or two nodes has one possible shape, and most cascades are that small.
    varying = np.flatnonzero(batch.sizes > 2)
    trees = links.draw_distinct(max(draws, 1), cohesive=draws > 1)
    first = measure_trees(next(trees), batch.offsets)
    others = (measure_trees(parents, batch.offsets)[:, varying] for parents in trees)
    drawn = np.array([first[:, varying], *others])
    columns = {}
    for index, name in enumerate(MEASURES):
        values = drawn[:, index]
        mean = values[0] + addable(values - values[0]).sum(axis=0) / len(values)
        for column, estimate in {name: mean, **(interval(name, values) if draws else {})}.items():
            columns[column] = first[index].copy()
            columns[column][varying] = estimate
    originals = batch.events[batch.roots]
    table = pl.DataFrame(
        {"root": originals["root"], "size": batch.sizes, **columns, "reshares": batch.reshares}
    )
    table = table.select("root", "size", *MEASURES, pl.exclude("root", "size", *MEASURES))
    return table.with_columns(originals[name] for name in carry if name not in table)


@kernel
def measure_trees(parents: Integers, offsets: Integers) -> Floats:
    """A row for each of ``MEASURES``, and a column for each cascade."""
    measures = np.zeros((5, len(offsets) - 1))
    depths = np.zeros(len(parents), np.int32)
    level_sizes = np.zeros(len(parents), np.int32)
    subtree = np.ones(len(parents), np.int32)
    for cascade in range(len(offsets) - 1):
        root, end = offsets[cascade], offsets[cascade + 1]
        size = end - root
        level_sizes[root] = 1
        deepest, distances = 0, 0.0
        for event in range(root + 1, end):
            depth = depths[event] = depths[parents[event]] + 1
            level_sizes[root + depth] += 1
            deepest = max(deepest, depth)
        for event in range(end - 1, root, -1):
            subtree[parents[event]] += subtree[event]
            distances += float(subtree[event]) * (size - subtree[event])
        broadest, depth_sum, reaching_root, damped = 0, 0.0, 0.0, 1.0
        for depth in range(deepest + 1):
            count = level_sizes[root + depth]
            broadest = max(broadest, count)
            depth_sum += float(depth) * count
            reaching_root += damped * count
            damped *= _DAMPING
        measures[0, cascade], measures[1, cascade] = deepest, broadest
        if size > 1:
            measures[2, cascade] = depth_sum / (size - 1)
            measures[3, cascade] = 2 * distances / (float(size) * (size - 1))
        # Each node sends damping ** distance to every ancestor, so depths alone give the ranks.
        measures[4, cascade] = reaching_root * (1 - _DAMPING) / (size - _DAMPING * reaching_root)
    return measures
