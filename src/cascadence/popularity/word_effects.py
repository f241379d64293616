"""What words have been worth so far: linear models that learn from each outcome as it comes.

A message is scored before its own outcome is known, so trees can be fitted on these scores with
no cross-fitting and no leak.
"""

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats, Integers, kernel
from cascadence.popularity.tokens import Words

TARGETS = ("words.any", "words.volume", "beyond_account.any", "beyond_account.volume")
_COLUMNS = (*TARGETS, "words.familiar")
_BUCKETS = 2**20
_RATE = 0.3
# A word's weight moves ever more slowly once it has been used this often.
_SETTLING_USES = 3.0


class WordEffects:
    """A weight for each target, and a count of uses, for each hashed word and pair of words."""

    def __init__(self, stored: pl.DataFrame | None = None) -> None:
        self._weights = np.zeros((_BUCKETS, len(_COLUMNS)), np.float32)
        if stored is not None:
            self._weights[stored["bucket"].to_numpy()] = stored.select(_COLUMNS).to_numpy()

    def replay(
        self, lessons: Words, targets: Floats, asked: Words, after: Integers
    ) -> dict[str, Floats]:
        """Learn the lessons in turn. Score each asked message once ``after`` of them are learnt."""
        words = Words.join([lessons, asked])
        order = np.argsort(np.append(np.arange(len(lessons)) + 0.5, after), kind="stable")
        scores = np.zeros((len(words), len(_COLUMNS)))
        buckets = np.empty(2 * np.diff(words.starts).max(initial=0), np.int64)
        targets = np.array(targets, np.float64, order="C")
        _learn(self._weights, words.tokens, words.starts, order, targets, scores, buckets)
        return dict(zip(_COLUMNS, scores[len(lessons) :].T, strict=True))

    def store(self) -> pl.DataFrame:
        used = np.flatnonzero(self._weights[:, -1])
        return pl.DataFrame(self._weights[used], list(_COLUMNS), orient="row").with_columns(
            bucket=used
        )


@kernel
def _learn(
    weights: np.ndarray,
    tokens: Integers,
    starts: Integers,
    order: Integers,
    targets: Floats,
    scores: Floats,
    buckets: Integers,
) -> None:
    uses = len(TARGETS)
    for row in order:
        count = previous = 0
        for at in range(starts[row], starts[row + 1]):
            buckets[count] = tokens[at] % _BUCKETS
            buckets[count + 1] = (previous * 31 + tokens[at] + 1) % _BUCKETS
            previous = tokens[at]
            count += 2
        scale = 1 / np.sqrt(count + 4.0)
        for at in range(count):
            for target in range(uses):
                scores[row, target] += weights[buckets[at], target] * scale
            scores[row, uses] += (weights[buckets[at], uses] > 0) / count
        if row < len(targets):
            for at in range(count):
                weights[buckets[at], uses] += 1
                step = _RATE * scale / np.sqrt(1 + weights[buckets[at], uses] / _SETTLING_USES)
                for target in range(uses):
                    weights[buckets[at], target] += step * (
                        targets[row, target] - scores[row, target]
                    )
