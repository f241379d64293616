"""The largest cascades as trees, packed for the page's script."""

from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
import numpy as np
import polars as pl

from cascadence.base.compiled import Flags, Integers
from cascadence.base.display import printable
from cascadence.corpus.cascades import Cascades
from cascadence.reporting.blocks import Explorer, Section
from cascadence.reporting.context import Context
from cascadence.reporting.wording import ACCOUNT, clipped, require_reshares
from cascadence.trees.credit import held_reshares
from cascadence.trees.links import Links

TITLE = "Explore a cascade"

_DRAWS = 3
# A larger cascade shows a sample of its reshares, with the chains that lead to them.
_MOST_NODES = 3000
_MOST_BYTES = 3_000_000
_HIDDEN = -1


def section(context: Context) -> Section:
    require_reshares(context.corpus)
    sizes = context.sizes
    largest = sizes.largest.filter(pl.col("held") > 0).select(
        "root",
        "held",
        "reported",
        text=clipped(pl.col("text"), 400).map_elements(printable, pl.String),
        start=pl.col("time").dt.epoch("ms"),
        whole=sizes.whole(pl.col("held"), pl.col("reported")),
    )
    corpus = context.corpus.where(pl.col("root").is_in(largest["root"].implode()))
    batches = replace(context.trees, corpus=corpus).map(
        partial(_pack_batch, context.seed), "Laying out trees", ["name", "followers"]
    )
    packed = {root: nodes for batch in batches for root, nodes in batch.items()}
    cascades: list[dict[str, Any]] = []
    weight = 0
    for row in largest.iter_rows(named=True):
        if weight < _MOST_BYTES:
            cascades.append(packed[row.pop("root")] | row)
            weight += len(msgspec.json.encode(cascades[-1]))
    introduction = (
        "Each dot is a reshare, placed by its time and joined to its source. Branches show where "
        "a resharer carried the post further."
    )
    if any(len(cascade["trees"]) > 1 for cascade in cascades):
        introduction += (
            " Inferred links are uncertain, so you see one plausible tree at a time. Switch "
            "between them: branches that stay are the ones to trust."
        )
    return Section(TITLE, blocks=[introduction, Explorer(cascades)])


def _pack_batch(seed: int, batch: Cascades, links: Links) -> dict[str, dict[str, Any]]:
    # The likeliest parents make nearly a star, so drawn trees come first and that one last.
    trees = [*links.draw(_DRAWS), links.likeliest()]
    chances = [links.probability(parents) for parents in trees]
    nodes = batch.events.select(
        "followers",
        ACCOUNT,
        seconds=pl.Series(batch.seconds).round(1),
        basis=pl.Series(links.basis),
        missing=pl.Series(batch.placeholder).cast(pl.Int8),
        passed=pl.Series(links.children(held_reshares(batch))).round(1),
    )
    packed = {}
    for first, size in zip(batch.roots.tolist(), batch.sizes.tolist(), strict=True):
        rows = slice(first, first + size)
        certain = (chances[-1][rows][1:] > 1 - 1e-9).all()
        own = [np.maximum(parents[rows] - first, 0) for parents in trees][-1 if certain else 0 :]
        sample = np.random.default_rng(seed % 2**64).choice(size, min(size, _MOST_NODES), False)
        shown = [_visible(sample, parents) for parents in own]
        kept = np.any(shown, axis=0)
        place = np.cumsum(kept) - 1
        columns = nodes[rows].filter(kept)
        columns = columns.with_columns(pl.col("account").map_elements(printable, pl.String))
        packed[batch.events["root"][first]] = {
            **columns.to_dict(as_series=False),
            "size": size,
            "trees": [
                {
                    "parents": np.where(visible, place[parents], _HIDDEN)[kept].tolist(),
                    "chances": chance[rows][kept].round(3).tolist(),
                }
                for parents, visible, chance in zip(own, shown, chances[-len(own) :], strict=True)
            ],
        }
    return packed


def _visible(sample: Integers, parents: Integers) -> Flags:
    """As much of the sample as fits, once its ancestors are added."""
    while (shown := _with_ancestors(sample, parents)).sum() > _MOST_NODES and len(sample) > 100:
        sample = sample[: len(sample) * 2 // 3]
    # Very long chains are cut short. Parents precede their children, so the rest is a tree.
    shown[np.flatnonzero(shown)[_MOST_NODES:]] = False
    return shown


def _with_ancestors(rows: Integers, parents: Integers) -> Flags:
    shown = np.zeros(len(parents), bool)
    while len(rows):
        shown[rows] = True
        rows = np.unique(parents[rows])
        rows = rows[~shown[rows]]
    return shown
