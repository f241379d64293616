"""Logistic regression for two or more classes, over dense and sparse blocks of columns."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from cascadence.base.compiled import Floats, Integers

_LIMIT = 200
_CURVATURE = 0.15
_REMEMBERED_STEPS = 6
_MOST_STEPS = 200
_TOLERANCE = 2e-6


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
    return np.ascontiguousarray(reduce(np.add, terms).T)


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
    truth = classes == np.arange(1, count)[:, None]
    transposed = [block.T for block in blocks]
    ends = np.cumsum([block.shape[1] for block in blocks[:-1]])
    # Rare words and correlated counts differ vastly in curvature; allowing for it saves most steps.
    inverses = [
        np.linalg.inv(_CURVATURE * block.T @ block + penalty * np.eye(block.shape[1]))
        if isinstance(block, np.ndarray)
        else 1 / (_CURVATURE * (block * block).sum(axis=0) + penalty)
        for block in blocks
    ]

    def precondition(slope: Floats) -> Floats:
        pairs = zip(inverses, np.split(slope, ends), strict=True)
        return np.vstack([by @ part if by.ndim == 2 else by[:, None] * part for by, part in pairs])

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = (linear_scores(blocks, weights) + offset).clip(-_LIMIT, _LIMIT)
        odds = np.exp(scores)
        totals = 1 + odds.sum(axis=0)
        value = np.log(totals).sum() - (scores * truth).sum() + penalty * (weights**2).sum() / 2
        errors = (odds / totals - truth).T
        return value, np.vstack([block @ errors for block in transposed]) + penalty * weights

    return _minimise(loss, precondition, np.zeros((sum(map(len, inverses)), count - 1)))


def _minimise(
    loss: Callable[[Floats], tuple[float, Floats]],
    precondition: Callable[[Floats], Floats],
    at: Floats,
) -> Floats:
    """L-BFGS for a strictly convex loss. SciPy's takes no preconditioner."""
    value, slope = loss(at)
    memory: deque[tuple[Floats, Floats, float]] = deque(maxlen=_REMEMBERED_STEPS)
    for _ in range(_MOST_STEPS):
        direction, shares = slope.copy(), []
        for step, change, product in reversed(memory):
            shares.append(np.vdot(step, direction) / product)
            direction -= shares[-1] * change
        direction = precondition(direction)
        if memory:
            _, change, product = memory[-1]
            direction *= product / np.vdot(change, precondition(change))
        for step, change, product in memory:
            direction += (shares.pop() - np.vdot(change, direction) / product) * step
        if np.vdot(slope, direction) <= _TOLERANCE * value:
            break
        while (found := loss(at - direction))[0] > value - 1e-4 * np.vdot(slope, direction):
            direction /= 2
        change = found[1] - slope
        at, (value, slope) = at - direction, found
        if (product := -float(np.vdot(direction, change))) <= 0:
            break
        memory.append((-direction, change, product))
    return at
