"""Logistic regression for two or more classes, over dense and sparse blocks of columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cascadence.base.compiled import Floats, Integers


def sigmoid(scores: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-scores.clip(-30, 30))))


def softmax(scores: Floats) -> Floats:
    """Probabilities, a row for each class, from scores that are relative to class 0."""
    scores = np.vstack([np.zeros(scores.shape[1]), scores])
    odds = np.exp(scores - scores.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


def linear_scores(blocks: Sequence[Any], weights: Floats) -> Floats:
    """A row for each class above 0."""
    parts = np.split(weights, np.cumsum([block.shape[1] for block in blocks[:-1]]))
    terms = [block @ part for block, part in zip(blocks, parts, strict=True)]
    return np.ascontiguousarray(np.sum(terms, axis=0).T)


def fit_logistic(
    blocks: Sequence[Any],
    classes: Integers,
    count: int = 2,
    penalty: float = 1.0,
    offset: Floats | float = 0.0,
) -> Floats:
    """Weights, a column for each class above 0, that minimise the summed log loss plus
    ``penalty / 2`` times their squares. For an intercept, give a column of ones.

    >>> ones = np.ones((4, 1))
    >>> sigmoid(fit_logistic([ones], np.array([0, 1, 1, 1]), penalty=1e-9)).round(2)
    array([[0.75]])
    """
    from scipy.optimize import minimize

    rows = np.arange(len(classes))
    # Rare words and common counts differ vastly in curvature; scaling saves most iterations.
    squares = np.concatenate([(block * block).sum(axis=0) for block in blocks])
    scale = 1 / np.sqrt(0.2 * squares + penalty)[:, None]
    transposed = [block.T for block in blocks]

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(-1, count - 1) * scale
        errors = softmax(linear_scores(blocks, weights) + offset)
        value = -np.log(errors[classes, rows].clip(1e-300)).sum() + penalty * (weights**2).sum() / 2
        errors[classes, rows] -= 1
        slope = np.vstack([block @ errors[1:].T for block in transposed]) + penalty * weights
        return value, (slope * scale).ravel()

    start = np.zeros(len(scale) * (count - 1))
    found = minimize(
        loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6, "maxiter": 200}
    )
    return np.asarray(found.x.reshape(-1, count - 1) * scale)
