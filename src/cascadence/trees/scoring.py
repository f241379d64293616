"""Marking a model's links against the true ones."""

import numpy as np

from cascadence.base.compiled import Floats, Integers
from cascadence.corpus.cascades import Cascades
from cascadence.trees.intervals import interval
from cascadence.trees.links import Links
from cascadence.trees.shapes import MEASURES, measure_trees
from cascadence.trees.truth import UNKNOWN

_CAPTURED = 50
_SHAPES = ("depth", "virality")


Marks = dict[str, np.ndarray]
"""Arrays to be joined over batches, by name."""


def mark(batch: Cascades, links: Links, truth: Integers, draws: int) -> Marks:
    named, answered, reshares = truth >= 0, truth != UNKNOWN, batch.position > 0
    roots = batch.spread(batch.roots)
    values = {
        "log_loss": -np.log(np.maximum(links.probability(truth)[named], 1e-12)),
        "accuracy": (links.likeliest() == truth)[named],
        "indirect_share": 1 - links.probability(np.where(answered, roots, -1))[answered],
        "true_indirect_share": (truth != roots)[answered],
        "expected_children": links.children()[reshares],
        "children": np.bincount(truth[named], minlength=len(batch))[reshares],
    }
    if draws:
        values |= _shape_marks(batch, links, truth, draws)
    return values


def _shape_marks(batch: Cascades, links: Links, truth: Integers, draws: int) -> dict[str, Floats]:
    """Only a cascade whose parents are all known has a true shape."""
    whole = np.add.reduceat(truth >= 0, batch.roots, dtype=int) == batch.sizes - 1
    tree = np.where(batch.spread(whole) | (batch.position == 0), truth, batch.spread(batch.roots))
    true = measure_trees(tree.astype(np.int32), batch.offsets)[:, whole]
    drawn = np.array(
        [measure_trees(p, batch.offsets)[:, whole] for p in links.draw_distinct(draws)]
    )
    marks = {}
    for name in _SHAPES:
        values, actual = drawn[:, MEASURES.index(name)], true[MEASURES.index(name)]
        low, high = interval(name, values).values()
        marks[f"{name}_error"] = np.abs(values.mean(axis=0) - actual)
        marks[f"{name}_coverage"] = (low <= actual) & (actual <= high)
    return marks


def summarise(parts: list[Marks]) -> dict[str, float | None]:
    """One model's scores.

    ``log_loss`` is the mean of ``-ln max(p, 1e-12)`` for the true parent, and ``accuracy`` how
    often that is the likeliest; both are over the ``reshares`` whose parent is in the data.
    ``indirect_share`` is the expected share of reshares that came through another, beside
    ``true_indirect_share``; these two include reshares whose parent is absent. ``capture`` is the
    true children of the 50 reshares with most expected children, over those of the best 50.
    ``_error`` is the mean absolute error of a shape, and ``_coverage`` how often its 80% interval
    holds the truth.
    """
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    expected, children = joined.pop("expected_children"), joined.pop("children")
    chosen = np.argsort(-expected, kind="stable")[:_CAPTURED]
    best = np.sort(children)[-_CAPTURED:].sum()
    capture = children[chosen][expected[chosen] > 0].sum() / best if best else None
    means = {name: float(values.mean()) if len(values) else None for name, values in joined.items()}
    first = {name: means.pop(name) for name in ("log_loss", "accuracy", "indirect_share")}
    return {**first, "capture": capture, **means, "reshares": len(joined["log_loss"])}
