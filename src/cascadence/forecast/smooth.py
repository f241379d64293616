"""A smooth regression, which errs differently from trees: ridge on random hinge functions.

Rahimi and Recht, "Weighted Sums of Random Kitchen Sinks" (NIPS 2008).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cascadence.base.compiled import Flags, Floats, Integers

_HINGES = 400
_PENALTY = 300.0
_CHUNK = 4096


@dataclass(frozen=True)
class Smooth:
    """Linear in standardised features, and in hinges along random directions among them."""

    mean: np.ndarray
    precision: np.ndarray
    """One over each feature's standard deviation; 0 for a feature that never varied."""
    directions: np.ndarray
    knots: np.ndarray
    coefficients: np.ndarray

    def predict(self, features: np.ndarray) -> Floats:
        values = [terms @ self.coefficients for _, terms in self.terms(features)]
        # The last bits of a matrix product vary with the number of rows beside it.
        return np.concatenate([np.empty(0), *values]).round(6)

    def terms(self, features: np.ndarray) -> Iterator[tuple[slice, Floats]]:
        for start in range(0, len(features), _CHUNK):
            rows = slice(start, start + _CHUNK)
            standard = np.nan_to_num((features[rows] - self.mean) * self.precision).clip(-5, 5)
            hinges = np.maximum(standard @ self.directions + self.knots, 0)
            yield rows, np.hstack([np.ones((len(standard), 1)), standard, hinges])


def fit_smooth(
    features: np.ndarray,
    target: Floats,
    weights: Floats,
    fold: Integers,
    leading: Flags,
    random: np.random.Generator,
) -> tuple[Smooth, Floats]:
    """The fit on all rows; and each row's prediction from the folds other than its own.

    NaN stands for a feature's mean. Directions lean towards the ``leading`` features.
    """
    known = np.ma.masked_invalid(features).astype(np.float64)
    deviation = known.std(0).filled(0)
    lean = np.where(leading, 3.0, 1.0)
    directions = random.normal(size=(len(lean), _HINGES)) * lean[:, None]
    basis = Smooth(
        mean=known.mean(0).filled(0),
        precision=(deviation > 1e-4) / deviation.clip(1e-4),
        directions=(1.2 * directions / np.linalg.norm(lean)).astype(np.float16),
        knots=random.normal(0, 0.7, _HINGES),
        coefficients=np.zeros(1 + len(lean) + _HINGES),
    )
    folds = [fold == index for index in np.unique(fold)]
    sums = [_products(basis, features[own], target[own], weights[own]) for own in folds]
    total = np.sum(sums, axis=0)
    held_out = np.empty(len(target))
    for own, part in zip(folds, sums, strict=True):
        held_out[own] = _solve(basis, total - part).predict(features[own])
    return _solve(basis, total), held_out


def _products(basis: Smooth, features: np.ndarray, target: Floats, weights: Floats) -> Floats:
    """The weighted cross products of the terms, with the target as the last of them."""
    products = np.zeros((len(basis.coefficients) + 1,) * 2)
    for rows, terms in basis.terms(features):
        weighted = np.column_stack([terms, target[rows]]) * np.sqrt(weights[rows, None])
        products += weighted.T @ weighted
    return products


def _solve(basis: Smooth, products: Floats) -> Smooth:
    penalised = products[:-1, :-1] + _PENALTY * np.eye(len(products) - 1)
    coefficients = np.linalg.solve(penalised, products[:-1, -1])
    # Single precision drops the bits that vary with the number of threads.
    return replace(basis, coefficients=coefficients.astype(np.float32))
