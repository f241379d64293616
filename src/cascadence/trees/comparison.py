"""Comparing the shapes of groups of cascades, as they are and at matched sizes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats, Integers
from cascadence.base.display import Summarised, Summary, spell
from cascadence.base.errors import InsufficientDataError, require_at_least
from cascadence.base.hashing import stable_hash
from cascadence.base.units import counted
from cascadence.corpus.cascades import Cascades
from cascadence.corpus.corpus import IS_ORIGINAL
from cascadence.trees.intervals import interval
from cascadence.trees.links import Links
from cascadence.trees.reconstruction import DEFAULT_DRAWS, as_trees
from cascadence.trees.shapes import MEASURES, measure_trees

_COMPARED = ("size", *MEASURES)
_MOST_GROUPS = 50
_MOST_CASCADES = 100_000
_RESAMPLES = 400
# A verdict from one tree would change with the seed.
_FEWEST_DRAWS = 10
_SIZE_BANDS_PER_DOUBLING = 4


@dataclass(frozen=True, repr=False)
class Comparison(Summarised):
    """The result of :func:`compare`."""

    by: str
    table: pl.DataFrame
    """``group``, ``measure``, ``cascades``; the group's ``mean``; its ``difference`` from the other
    groups' mean; and ``matched_difference``, from others of the same size. Each has an interval."""
    sampled: bool
    unlabelled: int
    """Cascades left out, since their originals have no value in the column."""

    def summary(self) -> Summary:
        sentences = [self._verdict(row) for row in self._headline_rows()]
        if self.unlabelled:
            sentences.append(f"Left out, with no {self.by}: {counted(self.unlabelled, 'cascade')}.")
        if self.sampled:
            sentences.append(f"This rests on a sample of about {_MOST_CASCADES:,} cascades.")
        return Summary(sentences, {"": self.table}, {"by": self.by, "groups": self.table})

    def _headline_rows(self) -> list[dict[str, Any]]:
        rows = self.table.filter(pl.col("measure") == "depth").to_dicts()
        # With two groups, each row mirrors the other.
        return rows[1:] if len(rows) == 2 else rows[:8]

    def _verdict(self, row: dict[str, Any]) -> str:
        name = f"Cascades with {self.by} = {row['group']}"
        gap, low, high = (row[f"matched_difference{end}"] for end in ("", "_low", "_high"))
        if gap is None or low is None:
            return f"{name} have too few of the same size in other groups to be compared."
        verb = (
            "go deeper than"
            if low > 0
            else "stay shallower than"
            if high < 0
            else "do not clearly differ in depth from"
        )
        return (
            f"{name} {verb} others of the same size: {gap:+.2f} steps (80% interval {low:+.2f} to "
            f"{high:+.2f}). Their depth averages {spell(row['mean'])}, and the difference before "
            f"matching sizes is {row['difference']:+.2f}."
        )


def compare(trees: Any, by: str, draws: int = DEFAULT_DRAWS) -> Comparison:
    """Compare the shapes of cascades, grouped by the column ``by`` of their originals.

    Larger cascades are deeper by nature, so each group is also set against the other cascades in
    the same narrow size band (a quarter of a doubling), weighted by the group's own sizes. The 80%
    intervals come from resampling cascades, each time with another of the ``draws`` trees (ten at
    least). Cascades without a value in the column are left out.
    """
    require_at_least("--draws", draws, 0)
    trees = as_trees(trees)
    trees.corpus.require_column(by)
    originals = trees.corpus.scan().filter(IS_ORIGINAL).group_by(group=pl.col(by).cast(pl.String))
    counts = originals.len().drop_nulls().sort("group").collect()
    if not 2 <= counts.height <= _MOST_GROUPS:
        raise InsufficientDataError(
            f"--by {by} needs 2 to {_MOST_GROUPS} different values among the original posts, and "
            f"there are {counts.height:,}. Name a column with a few labels."
        )
    # Only large groups are thinned, so a rare label keeps all its cascades.
    shares = np.minimum(_MOST_CASCADES / counts.height / counts["len"].to_numpy(), 1.0)
    job = partial(_measure, by, counts["group"], shares, max(draws, _FEWEST_DRAWS))
    batches = list(trees.map(job, "Measuring shapes", [by]))
    groups, values = (np.concatenate(part, axis=-1) for part in zip(*batches, strict=True))

    bands = np.unique(
        np.floor(np.log2(values[0, 0]) * _SIZE_BANDS_PER_DOUBLING), return_inverse=True
    )[1]
    contrast = partial(_contrasts, groups, bands, counts.height)
    weights, random = 1 / shares[groups], np.random.default_rng(trees.seed % 2**64)
    estimates = contrast(values.mean(axis=0, dtype=float), weights)
    # Exponential weights (the Bayesian bootstrap) never leave a small group empty.
    resampled = np.array([
        contrast(values[number % len(values)], weights * random.exponential(size=len(groups)))
        for number in range(_RESAMPLES)
    ])  # fmt: skip
    columns: dict[str, Floats] = {}
    for index, name in enumerate(("mean", "difference", "matched_difference")):
        columns |= {name: estimates[index], **interval(name, resampled[:, index])}
    labels = counts.select("group", cascades=pl.col("len").cast(pl.Int64))
    table = labels.join(
        pl.DataFrame({"measure": _COMPARED}), how="cross", maintain_order="left_right"
    )
    table = table.select("group", "measure", "cascades").hstack(
        pl.DataFrame(columns).fill_nan(None)
    )
    # One cascade says nothing of its group's spread.
    ends = pl.when(pl.col("cascades") > 1).then(pl.col("^.*_(low|high)$"))
    unlabelled = trees.corpus.census.cascades - int(counts["len"].sum())
    return Comparison(by, table.with_columns(ends), bool((shares < 1).any()), unlabelled)


def _measure(
    by: str, labels: pl.Series, shares: Floats, draws: int, batch: Cascades, links: Links
) -> tuple[Integers, np.ndarray]:
    """The chosen cascades' groups, and their values by draw, measure and cascade."""
    originals = batch.events[batch.roots]
    label = originals[by].cast(pl.String).cast(pl.Enum(labels)).to_physical()
    groups = label.cast(pl.Int64).fill_null(-1).to_numpy()
    chosen = (groups >= 0) & (stable_hash(originals["root"]) / 2.0**64 <= shares[groups])
    drawn = [
        np.vstack([batch.sizes, measure_trees(parents, batch.offsets)])[:, chosen]
        for parents in links.draw_distinct(draws)
    ]
    values = np.array(drawn, np.float32)
    return groups[chosen], np.broadcast_to(values, (draws, *values.shape[1:]))


def _contrasts(
    groups: Integers, bands: Integers, count: int, values: np.ndarray, weights: Floats
) -> Floats:
    """Means, differences and matched differences; each flat, by group and then by measure."""
    cells, shape = groups * (bands.max() + 1) + bands, (count, int(bands.max()) + 1)

    def by_cell(amounts: Floats) -> np.ndarray:
        return np.bincount(cells, amounts, shape[0] * shape[1]).reshape(shape)

    held = by_cell(weights)
    sums = np.array([by_cell(weights * measure) for measure in values])
    other_held, other_sums = held.sum(axis=0) - held, sums.sum(axis=1, keepdims=True) - sums
    shared = (held > 0) & ((held > 0).sum(axis=0) > 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = sums.sum(axis=2) / held.sum(axis=1)
        difference = mean - other_sums.sum(axis=2) / other_held.sum(axis=1)
        gaps = np.where(shared, sums - held * other_sums / other_held, 0)
        matched = gaps.sum(axis=2) / (held * shared).sum(axis=1)
    # Rounding leaves traces on either side of zero.
    return np.asarray(np.round([mean.T.ravel(), difference.T.ravel(), matched.T.ravel()], 10) + 0.0)
