"""Scores of predictions against what happened. An undefined score is NaN."""

from collections.abc import Callable

import numpy as np
import polars as pl

from cascadence.base.compiled import Flags, Floats, Integers

INTERVAL = (0.1, 0.9)


class Ranking:
    """Rows by falling score, sorted once, so that many weightings can be scored quickly."""

    def __init__(self, truth: Flags, scores: np.ndarray) -> None:
        self._order = np.argsort(-scores, kind="stable")
        self._truth = np.asarray(truth, bool)[self._order]
        ranked = scores[self._order]
        self._ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], len(ranked) > 0))
        self.thresholds = ranked[self._ends]

    def counts(self, weights: np.ndarray | None = None) -> tuple[Floats, Floats]:
        """True positives and rows chosen, at each distinct threshold."""
        weights = np.ones(len(self._order)) if weights is None else weights[self._order]
        return (weights * self._truth).cumsum()[self._ends], weights.cumsum()[self._ends]

    def average_precision(self, weights: np.ndarray | None = None) -> float:
        hits, chosen = self.counts(weights)
        if not hits.any():
            return np.nan
        precision = hits / np.maximum(chosen, 1e-12)
        return float(np.diff(hits, prepend=0) @ precision / hits[-1])


def average_precision(truth: Flags, scores: np.ndarray) -> float:
    """The mean, over positives, of the precision at their score. NaN without positives.

    >>> average_precision(np.array([True, False, True, False]), np.array([4, 3, 1, 2]))
    0.75
    """
    return Ranking(truth, scores).average_precision()


def auc(truth: Flags, scores: np.ndarray) -> float:
    """The chance that a positive outscores a negative, ties counting half. NaN for one class.

    >>> auc(np.array([True, False, True, False]), np.array([4, 3, 1, 2]))
    0.5
    """
    hits, chosen = Ranking(truth, scores).counts()
    misses = chosen - hits
    if not (hits.any() and misses.any()):
        return np.nan
    area = np.trapezoid(np.append(0, hits), np.append(0, misses))
    return float(area / hits[-1] / misses[-1])


def precision_recall_f1(truth: Flags, chosen: Flags) -> tuple[float, float, float]:
    """Precision is NaN if nothing is chosen, and recall and F1 if nothing is true."""
    hits, picked, true = int((truth & chosen).sum()), int(chosen.sum()), int(truth.sum())
    precision = hits / picked if picked else np.nan
    if not true:
        return precision, np.nan, np.nan
    return precision, hits / true, 2 * hits / (picked + true)


def best_threshold(truth: Flags, scores: np.ndarray) -> float:
    """The score from which to say yes for the highest F1 on these rows."""
    ranking = Ranking(truth, scores)
    hits, chosen = ranking.counts()
    return float(ranking.thresholds[np.argmax(hits / (chosen + hits[-1]))])


def reliability(truth: Flags, probabilities: Floats, bins: int = 10) -> pl.DataFrame:
    """For each band of probability that has rows: ``predicted``, ``observed`` and ``rows``."""
    band = np.minimum(probabilities * bins, bins - 1).astype(np.int64)
    rows = np.bincount(band)
    held = rows > 0
    return pl.DataFrame(
        {
            "predicted": np.bincount(band, probabilities)[held] / rows[held],
            "observed": np.bincount(band, truth)[held] / rows[held],
            "rows": rows[held],
        }
    )


def calibration_error(truth: Flags, probabilities: Floats) -> float:
    """The mean gap between predicted and observed shares, over ten bands weighted by rows."""
    predicted, observed, rows = reliability(truth, probabilities).to_numpy().T
    return float(np.abs(predicted - observed) @ rows / rows.sum())


def bootstrap_interval(
    statistic: Callable[[Floats], float | Floats],
    groups: int | Integers,
    seed: int = 0,
    draws: int = 200,
) -> Floats:
    """The ends of an 80% interval for a statistic (or several) of a weight for each row.

    ``groups`` is the number of independent rows, or else a number from 0 for each row: rows that
    share one are resampled together. Draws where the statistic is NaN are left out.

    >>> values = np.arange(100.0)
    >>> low, high = bootstrap_interval(lambda weights: np.average(values, weights=weights), 100)
    >>> bool(45 < low < 49.5 < high < 54)
    True
    """
    member = np.arange(groups) if isinstance(groups, int) else groups
    count = int(member.max()) + 1
    random = np.random.default_rng(seed % 2**64)
    drawn = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(draws))
    values = np.array([statistic(times[member].astype(np.float64)) for times in drawn])
    # An undefined statistic is an answer here, and needs no warning.
    undefined = np.isnan(values).all(axis=0)
    ends = np.nanquantile(np.where(undefined, 0, values), INTERVAL, axis=0)
    return np.where(undefined, np.nan, ends)
