"""Boosted trees as flat arrays: several times quicker than LightGBM to apply, and to explain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats, Integers, kernel
from cascadence.learning.boosting import BoostedTrees

_BLOCK = 128


@dataclass(frozen=True)
class Forest:
    """Trees over numbers without NaN."""

    nodes: pl.DataFrame
    """Parents before children. ``left`` and ``right`` of a leaf are the leaf itself."""

    @classmethod
    def of(cls, trees: BoostedTrees) -> "Forest":
        nodes: list[tuple[int, int, int, float, int, int, float]] = []
        for block in trees.text.partition("\nend of trees")[0].split("\nTree=")[1:]:
            lines = (line.partition("=") for line in block.splitlines())
            tree = {name: values.split() for name, _, values in lines}
            # LightGBM numbers the splits from 0 up and the leaves from -1 down.
            queue = [(0 if tree["split_feature"] else -1, -1, 0)]
            base = len(nodes)
            for at, parent, depth in queue:
                own, left = len(nodes), base + len(queue)
                if at < 0:
                    nodes.append((parent, depth, 0, 0.0, own, own, float(tree["leaf_value"][~at])))
                    continue
                split = int(tree["split_feature"][at]), float(tree["threshold"][at])
                nodes.append(
                    (parent, depth, *split, left, left + 1, float(tree["internal_value"][at]))
                )
                queue += [
                    (int(tree[side][at]), own, depth + 1) for side in ("left_child", "right_child")
                ]
        names = ["parent", "depth", "feature", "threshold", "left", "right", "value"]
        return cls(pl.DataFrame(nodes, names, orient="row"))

    @cached_property
    def _arrays(self) -> tuple[Integers, Integers, Integers, Floats, Integers]:
        nodes = self.nodes
        roots = np.flatnonzero(nodes["parent"].to_numpy() < 0)
        leaf = (nodes["left"] == nodes["right"]).to_numpy()
        return (
            roots,
            np.maximum.reduceat(nodes["depth"].to_numpy(), roots),
            nodes["feature"].to_numpy().astype(np.uint32),
            np.where(leaf, np.inf, nodes["threshold"].to_numpy()),
            nodes["left"].to_numpy().astype(np.uint32),
        )

    def predict(self, features: np.ndarray) -> Floats:
        """The raw score of each row."""
        return self._sum_leaves(features, self.nodes["value"].to_numpy()[:, None])[:, 0]

    def explain(self, features: np.ndarray, groups: Integers) -> Floats:
        """For each row and group of features, how far the group's splits moved the score."""
        parent, depth, feature, value = (
            self.nodes[name].to_numpy() for name in ("parent", "depth", "feature", "value")
        )
        moved = np.zeros((len(value), groups.max() + 1))
        for level in range(1, depth.max() + 1):
            at = np.flatnonzero(depth == level)
            moved[at] = moved[parent[at]]
            moved[at, groups[feature[parent[at]]]] += value[at] - value[parent[at]]
        return self._sum_leaves(features, moved)

    def _sum_leaves(self, features: np.ndarray, values: Floats) -> Floats:
        sums = np.zeros((len(features), values.shape[1]))
        rows = np.require(features, np.float32, ["C", "W"])
        _descend(*self._arrays, rows, np.array(values), sums, np.empty(_BLOCK, np.uint32))
        return sums


@kernel
def _descend(
    roots: Integers,
    depths: Integers,
    feature: Integers,
    threshold: Floats,
    left: Integers,
    rows: np.ndarray,
    values: Floats,
    sums: Floats,
    at: Integers,
) -> None:
    # A block of rows goes down each tree level by level, so no branch can be mispredicted.
    for start in range(0, len(rows), _BLOCK):
        block, totals = rows[start : start + _BLOCK], sums[start : start + _BLOCK]
        for tree in range(len(roots)):
            for row in range(len(block)):
                at[row] = roots[tree]
            for _ in range(depths[tree]):
                for row in range(len(block)):
                    node = at[row]
                    at[row] = left[node] + np.uint32(block[row, feature[node]] > threshold[node])
            for column in range(values.shape[1]):
                for row in range(len(block)):
                    totals[row, column] += values[at[row], column]
