"""A forecast as a distribution of growth, and the figures that users read from it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats, Integers

LEVELS = np.array([0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99])
_LOW, _HIGH = 2, 6
_LOG_ODDS = np.log(LEVELS / (1 - LEVELS))


def blurred(growth: Integers, uniform: Floats) -> Floats:
    """``log(1 + growth)`` with each whole number spread over the values that round to it.

    Counts tie, above all at zero, and quantiles of tied values say little about chances.
    """
    return np.log1p(growth + uniform - 0.5)


@dataclass(frozen=True)
class Outlook:
    """For each cascade, the distribution of ``log(1 + growth)``."""

    observed: Integers
    centre: Floats
    quantiles: Floats
    """Of :func:`blurred` growth, with a column for each of ``LEVELS``."""

    def chance(self, growth: Integers) -> Floats:
        """The chance of at least this many more reshares. Log odds are linear between levels."""
        threshold = np.log(np.maximum(growth, 1) + 0.5)
        upper = (self.quantiles < threshold[:, None]).sum(1).clip(1, len(LEVELS) - 1)
        rows = np.arange(len(upper))
        below, above = self.quantiles[rows, upper - 1], self.quantiles[rows, upper]
        along = (threshold - below) / np.maximum(above - below, 1e-9)
        odds = _LOG_ODDS[upper - 1] + along * np.diff(_LOG_ODDS)[upper - 1]
        return np.where(growth > 0, 1 / (1 + np.exp(odds.clip(-30, 30))), 1.0)

    def table(self, size: int | None) -> pl.DataFrame:
        """``predicted``, ``low``, ``high``, ``p_double``, and ``p_size`` if a size is given."""

        def total(log_growth: Floats) -> Floats:
            return np.asarray(self.observed + np.expm1(np.maximum(log_growth, 0)))

        columns = {
            "predicted": total(self.centre),
            "low": total(np.minimum(self.quantiles[:, _LOW], self.centre)),
            "high": total(np.maximum(self.quantiles[:, _HIGH], self.centre)),
            "p_double": self.chance(np.maximum(self.observed, 1)),
        }
        if size is not None:
            columns["p_size"] = self.chance(size - self.observed)
        return pl.DataFrame(columns)


def settled(observed: Integers, size: int | None) -> pl.DataFrame:
    """The same table for cascades that have reached the horizon."""
    count = observed.astype(np.float64)
    columns = {"predicted": count, "low": count, "high": count, "p_double": 0 * count}
    if size is not None:
        columns["p_size"] = (observed >= size).astype(np.float64)
    return pl.DataFrame(columns)
