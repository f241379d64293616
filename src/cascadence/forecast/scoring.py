"""Scores of forecasts, and the baseline that knows only a cascade's size."""

from typing import Any

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.learning.metrics import INTERVAL, auc

_FEWEST_TO_FIT = 10
_BASELINE = pl.Schema(
    {"root": pl.String(), **dict.fromkeys(("age", "predicted", "low", "high"), pl.Float64())}
)


def _log_growth(total: pl.Series, observed: pl.Series) -> Floats:
    return (total - observed).clip(1).log(2).to_numpy()


def size_only(earlier: pl.DataFrame, test: pl.DataFrame) -> pl.DataFrame:
    """Least squares of log growth on log observed size, at each age that has ten earlier cases.

    After Szabo and Huberman, "Predicting the Popularity of Online Content" (2010).
    """

    def terms(rows: pl.DataFrame) -> Floats:
        return np.column_stack([np.ones(rows.height), np.log2(rows["observed"].to_numpy().clip(1))])

    answers = [_BASELINE.to_frame()]
    for (age,), rows in test.group_by("age", maintain_order=True):
        past = earlier.filter(age=age)
        if past.height >= _FEWEST_TO_FIT:
            growth = _log_growth(past["actual"], past["observed"])
            line = np.linalg.lstsq(terms(past), growth)[0]
            shifts = [0, *np.quantile(growth - terms(past) @ line, INTERVAL)]
            observed, centre = rows["observed"].to_numpy(), terms(rows) @ line
            predicted, low, high = (observed + 2 ** (centre + shift) for shift in shifts)
            # The logarithm took no growth for one reshare, and the interval must undo that.
            low = np.where(low <= observed + 1, observed, low)
            answers.append(rows.select("root", "age", predicted=predicted, low=low, high=high))
    return pl.concat(answers)


def score(forecasts: pl.DataFrame) -> pl.DataFrame:
    """One row for each ``method`` and ``age``. A score that is undefined is null."""
    rows = [
        {"method": method, "observe": age, **_scores(group)}
        for (method, age), group in forecasts.group_by("method", "age", maintain_order=True)
    ]
    return pl.DataFrame(rows).fill_nan(None).sort("observe", maintain_order=True)


def _scores(rows: pl.DataFrame) -> dict[str, Any]:
    observed, predicted, actual = rows["observed"], rows["predicted"], rows["actual"]
    true, guess = _log_growth(actual, observed), _log_growth(predicted, observed)
    squares = (np.where(np.isinf(guess), true.max(), guess) - true) ** 2
    errors = ((predicted - actual).abs() / actual.clip(1)).to_numpy()
    covered = ((rows["low"] <= actual) & (actual <= rows["high"])).cast(pl.Float64).to_numpy()
    # A method without chances ranks cascades by the growth that it expects, relative to size.
    promise = rows["p_double"].fill_null((predicted - observed) / observed.clip(1)).to_numpy()
    return {
        "cascades": rows.height,
        "msle": squares.mean(),
        "msle_error": squares.std(ddof=1) / np.sqrt(len(true)) if len(true) > 1 else np.nan,
        "median_error": np.median(errors),
        "coverage": covered.mean(),
        "auc": auc((actual - observed >= observed.clip(1)).to_numpy(), promise),
    }
