"""Negative binomial counts, whose variance is ``mean + dispersion * mean ** 2``."""

import math

import numpy as np

from cascadence.base.compiled import Floats, Integers

_CANDIDATES = np.geomspace(1e-4, 1e3, 400)
_EXACT_UP_TO = 2000


def fit_dispersion(counts: Integers, means: Floats) -> float:
    """The most likely dispersion, given each count's mean. It is at least 1e-4."""
    if not counts.any():
        return float(_CANDIDATES[0])
    # The likelihood is smooth, so means that agree to 2% are pooled.
    logs = np.log(np.maximum(means, 1e-12))
    pool = ((logs - logs.min()) * 50).astype(np.int64)
    members = np.bincount(pool)
    held = members > 0
    mean = np.bincount(pool, means)[held] / members[held]
    total = np.bincount(pool, counts)[held]
    values, repeats = np.unique(counts, return_counts=True)
    log_gamma = np.vectorize(math.lgamma, [float])
    shape = 1 / _CANDIDATES[:, None]
    rising = log_gamma(values + shape) - log_gamma(shape) - values * np.log(shape)
    spread = (members[held] * shape + total) * np.log1p(mean / shape)
    return float(_CANDIDATES[np.argmax(rising @ repeats - spread.sum(axis=1))])


def count_quantile(means: Floats, dispersion: float, share: float) -> Floats:
    """For each mean, the least count that is not exceeded with probability ``share``.

    It is exact up to 2,000, and interpolated beyond.

    >>> count_quantile(np.array([0.05, 1.0, 10.0]), dispersion=1.0, share=0.9)
    array([ 0.,  3., 24.])
    """
    from scipy.special import betaincinv

    shape = 1 / dispersion
    counts = np.append(np.arange(_EXACT_UP_TO), np.geomspace(_EXACT_UP_TO, 1e12, 200))
    # A quantile steps up at known means: a table of those is far quicker than one search a row.
    success = np.maximum(betaincinv(shape, counts + 1, share), 1e-290)
    steps = shape * (1 - success) / success
    return np.ceil(np.interp(means, steps, counts))
