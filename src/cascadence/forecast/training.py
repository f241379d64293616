"""From examples to trees, and from held-out errors to intervals."""

from functools import partial

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats, Integers
from cascadence.forecast.features import BEYOND_TIMING
from cascadence.forecast.model import BANDS, LEAST_WIDTH, bands, matrix, width_matrix
from cascadence.forecast.outlook import LEVELS, blurred
from cascadence.learning.boosting import BoostedTrees, boost

_FOLDS = 3
_MOST_ROUNDS = 220
_TIMING_ONLY_SHARE = 0.08
# A band's quantiles lean on those of all bands, with the weight of this many examples.
_POOLED_WEIGHT = 150

_correct = partial(
    boost,
    objective="l2",
    learning_rate=0.08,
    num_leaves=24,
    min_data_in_leaf=60,
    feature_fraction=0.3,
    max_bin=63,
    extra_trees=True,
    lambda_l2=10,
)


def train(
    rows: pl.DataFrame, features: list[str], seed: int
) -> tuple[BoostedTrees, BoostedTrees, list[list[float]]]:
    """A model's ``correction``, ``width`` and ``errors``, from examples in order of posting."""
    random = np.random.default_rng(seed % 2**64)
    inputs = matrix(rows, features).copy()
    # Some examples show timing alone, so that the model also serves data that has no more.
    hidden = [name.startswith(BEYOND_TIMING) for name in features]
    inputs[np.ix_(random.random(len(inputs)) < _TIMING_ONLY_SHARE, hidden)] = np.nan
    growth = rows["growth"].to_numpy()
    base = rows["self_exciting"].to_numpy().astype(np.float64)
    shortfall = np.log1p(growth) - base

    # Folds are periods, so that held-out errors include the drift from one period to another.
    cascade = rows["root"].rle_id().to_numpy()
    fold = cascade * _FOLDS // (cascade[-1] + 1)
    centre, rounds = base.copy(), []
    for held in (fold == index for index in np.unique(fold)):
        check = (inputs[held], shortfall[held])
        trees = _correct(
            inputs[~held], shortfall[~held], rounds=_MOST_ROUNDS, seed=seed, validation=check
        )
        centre[held] += trees.predict(inputs[held])
        rounds.append(trees.rounds)
    correction = _correct(inputs, shortfall, rounds=round(1.2 * sum(rounds) / _FOLDS), seed=seed)

    errors = blurred(growth, random.random(len(growth))) - centre
    circumstances = width_matrix(rows, centre)
    width = boost(
        circumstances,
        np.abs(errors),
        objective="l2",
        rounds=40,
        seed=seed,
        num_leaves=12,
        min_data_in_leaf=max(200, len(errors) // 80),
        max_bin=63,
    )
    standard = errors / width.predict(circumstances).clip(LEAST_WIDTH)
    return correction, width, _quantiles(standard, bands(rows, centre))


def _quantiles(errors: Floats, band: Integers) -> list[list[float]]:
    pooled = np.quantile(errors, LEVELS)
    table = []
    for own in (errors[band == index] for index in range(BANDS)):
        trust = len(own) / (len(own) + _POOLED_WEIGHT)
        quantiles = np.quantile(own, LEVELS) if len(own) else pooled
        table.append((trust * quantiles + (1 - trust) * pooled).tolist())
    return table
