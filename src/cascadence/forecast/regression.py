"""The learned correction to the self-exciting estimate, and intervals from its held-out errors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats, Integers
from cascadence.base.threads import core_count
from cascadence.forecast.features import BEYOND_TIMING
from cascadence.forecast.outlook import LEVELS, Outlook, blurred
from cascadence.forecast.smooth import Smooth, fit_smooth
from cascadence.learning.boosting import BoostedTrees, boost

_FOLDS = 3
_ROUNDS = (100, 200)
_TIMING_ONLY_SHARE = 0.08
# A band's quantiles lean on those of all bands, with the weight of this many examples.
_POOLED_WEIGHT = 150
_LEADING = ("log_age", "size", "stretch", "clock_sine", "clock_cosine", "self_exciting")
_TREES: dict[str, Any] = {
    "learning_rate": 0.1,
    "num_leaves": 31,
    "min_data_in_leaf": 60,
    "feature_fraction": 0.3,
    "max_bin": 63,
    "bin_construct_sample_cnt": 8000,
    "extra_trees": True,
    "lambda_l2": 10,
    # On so few rows a second thread mostly waits.
    "num_threads": 1,
}
_AGE_BANDS = np.log([1800, 3 * 3600])
_GROWTH_BANDS = np.array([1.0, 3.0])
_BANDS = (len(_AGE_BANDS) + 1) * (len(_GROWTH_BANDS) + 1)
_LEAST_WIDTH = 0.05
_WIDTH_FEATURES = (
    "log_age",
    "stretch",
    "size",
    "fading",
    "last_quarter",
    "clock_ahead",
    "log_horizon",
    "self_exciting_share",
    "author_followers",
    "tree_indirect",
    "history_posts",
)


@dataclass(frozen=True)
class Regression:
    """Adds the mean of two learners to the self-exciting estimate of ``log(1 + growth)``."""

    features: list[str]
    trees: BoostedTrees
    smooth: Smooth
    width: BoostedTrees
    """The expected size of the error that remains, from the forecast and a few features."""
    width_features: list[int]
    errors: list[list[float]]
    """For each band, the quantiles of held-out errors, in those widths."""

    def outlook(self, rows: pl.DataFrame) -> Outlook:
        """The forecast for rows of features and ``observed``."""
        threads = core_count() if rows.height > 5000 else 1
        inputs = _matrix(rows, self.features)
        correction = self.trees.predict(inputs, threads=threads) + self.smooth.predict(inputs)
        centre = rows["self_exciting"].to_numpy() + correction / 2
        circumstances = np.column_stack([inputs[:, self.width_features], centre])
        width = self.width.predict(circumstances, threads=threads).clip(_LEAST_WIDTH)
        errors = width[:, None] * np.array(self.errors)[_bands(rows, centre)]
        return Outlook(rows["observed"].to_numpy(), centre, centre[:, None] + errors)


def train(rows: pl.DataFrame, features: list[str], seed: int) -> Regression:
    """Fit on examples in order of posting, with their ``observed`` count and their ``growth``."""
    random = np.random.default_rng(seed % 2**64)
    inputs = _matrix(rows, features).copy()
    # Some examples show timing alone, so that the model also serves data that has no more.
    hidden = np.array([name.startswith(BEYOND_TIMING) for name in features])
    inputs[np.ix_(random.random(len(inputs)) < _TIMING_ONLY_SHARE, hidden)] = np.nan
    observed, growth = rows["observed"].to_numpy(), rows["growth"].to_numpy()
    base = rows["self_exciting"].to_numpy().astype(np.float64)
    shortfall = np.log1p(growth) - base
    # The growth of a tiny cascade is mostly noise; and the latest period is most like the next.
    weights = (observed + 1) / (observed + 8) * np.geomspace(0.5, 2, len(observed))

    # Folds are periods, so that held-out errors include the drift from one period to another.
    cascade = rows["root"].rle_id().to_numpy().astype(np.int64)
    fold = cascade * _FOLDS // (cascade[-1] + 1)
    trees, by_trees = _fit_trees(inputs, shortfall, weights, fold, seed)
    leading = np.isin(features, _LEADING)
    smooth, by_smooth = fit_smooth(inputs, shortfall, weights, fold, leading, random)
    centre = base + (by_trees + by_smooth) / 2

    errors = blurred(growth, random.random(len(growth))) - centre
    telling = [features.index(name) for name in _WIDTH_FEATURES]
    circumstances = np.column_stack([inputs[:, telling], centre])
    width = boost(
        circumstances,
        np.abs(errors),
        objective="l2",
        rounds=40,
        seed=seed,
        num_leaves=12,
        min_data_in_leaf=max(200, len(errors) // 80),
        max_bin=63,
        bin_construct_sample_cnt=8000,
    )
    standard = errors / width.predict(circumstances).clip(_LEAST_WIDTH)
    quantiles = _quantiles(standard, _bands(rows, centre))
    return Regression(features, trees, smooth, width, telling, quantiles)


def _fit_trees(
    inputs: np.ndarray, target: Floats, weights: Floats, fold: Integers, seed: int
) -> tuple[BoostedTrees, Floats]:
    """The fit on all rows; and each row's prediction from the folds other than its own."""
    # Stopping on a fold would flatter its errors, so the amount of data sets the rounds.
    rounds = int(np.clip(np.sqrt(weights.sum()), *_ROUNDS))
    whole: dict[str, Any] = {"objective": "l2", "seed": seed, "rounds": rounds, **_TREES}
    # The folds only measure errors, which half as many steps of twice the length do as well.
    quick = {**whole, "rounds": rounds // 2, "learning_rate": 2 * _TREES["learning_rate"]}
    held_out = np.empty(len(target))
    for own in (fold == index for index in np.unique(fold)):
        trees = boost(inputs[~own], target[~own], weights=weights[~own], **quick)
        held_out[own] = trees.predict(inputs[own])
    return boost(inputs, target, weights=weights, **whole), held_out


def _quantiles(errors: Floats, band: Integers) -> list[list[float]]:
    pooled = np.quantile(errors, LEVELS)
    table = []
    for own in (errors[band == index] for index in range(_BANDS)):
        trust = len(own) / (len(own) + _POOLED_WEIGHT)
        quantiles = np.quantile(own, LEVELS) if len(own) else pooled
        table.append((trust * quantiles + (1 - trust) * pooled).tolist())
    return table


def _matrix(rows: pl.DataFrame, names: list[str]) -> np.ndarray:
    """The named features; those that the rows lack are unknown."""
    columns = (pl.col(name) if name in rows else pl.lit(None).alias(name) for name in names)
    return rows.with_columns(columns).select(names).cast(pl.Float32).to_numpy(order="c")


def _bands(rows: pl.DataFrame, centre: Floats) -> Integers:
    """Errors are skewed differently in young and old cascades, and in lively and spent ones."""
    age = np.digitize(rows["log_age"].to_numpy(), _AGE_BANDS)
    return np.asarray(age * (len(_GROWTH_BANDS) + 1) + np.digitize(centre, _GROWTH_BANDS))
