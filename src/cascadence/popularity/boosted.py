"""The default method: trees for whether a message is reshared, and trees for how much if it is."""

from dataclasses import dataclass

import numpy as np

from cascadence.base.compiled import Flags, Floats
from cascadence.learning.boosting import boost
from cascadence.learning.forest import Forest
from cascadence.learning.logistic import fit_logistic, sigmoid
from cascadence.learning.metrics import best_threshold, precision_recall_f1
from cascadence.popularity.examples import Examples
from cascadence.popularity.features import NAMES, reason_numbers
from cascadence.popularity.target import Target

_RECENT_SHARE = 0.3
_LEAST_HELD_OUT = 30


def grow(
    features: np.ndarray, target: np.ndarray, objective: str, seed: int, most_rounds: int = 300
) -> Forest:
    """More and deeper trees for more rows. Stopping early would rest on a few noisy rows."""
    rows = len(features)
    rounds = int(np.clip(1.5 * np.sqrt(rows), 40, 300))
    trees = boost(
        features,
        target,
        objective=objective,
        rounds=min(rounds, most_rounds),
        seed=seed,
        learning_rate=0.06 * max(1, rounds / most_rounds) ** 0.75,
        max_depth=6,
        num_leaves=int(np.clip(np.sqrt(rows) / 6, 4, 40)),
        min_data_in_leaf=int(np.clip(rows // 20, 3, 40)),
        feature_fraction=0.3,
        lambda_l2=min(20, rows / 100),
        max_bin=63,
        use_missing=False,
    )
    return Forest.of(trees)


@dataclass(frozen=True)
class Boosted:
    whether: Forest
    volume: Forest
    """The log count, given a reshare."""
    lines: list[tuple[float, float] | None]
    """Intercept and slope of the log odds of reaching each edge from the one below: on
    ``whether`` for the first, on ``volume`` for the others. None where no message reached it."""
    threshold: float

    @classmethod
    def fit(cls, examples: Examples, target: Target, seed: int) -> "Boosted":
        counts, reshared = examples.counts, examples.reshared
        held = _held_out(examples)
        whether = grow(examples.features[~held], reshared[~held], "binary", seed)
        learnt = reshared & ~held
        volume = grow(examples.features[learnt], np.log(counts[learnt]), "l2", seed)

        judged = held if held.any() else ~held
        scores = whether.predict(examples.features[judged])
        # Boosted log odds are nearly right already, so a few rows can move them only a little.
        intercept, slope = _line(scores, reshared[judged], 10.0, scores) if held.any() else (0, 0)
        lines: list[tuple[float, float] | None] = [(intercept, slope + 1)]
        chances = sigmoid(intercept + (slope + 1) * scores)
        chosen = chances >= best_threshold(reshared[judged], chances)
        # For calibrated probabilities the best threshold is half the best F1, which is steadier
        # than the place of the peak.
        threshold = precision_recall_f1(reshared[judged], chosen)[2] / 2

        sizes, counts, held = (
            volume.predict(examples.features[reshared]),
            counts[reshared],
            held[reshared],
        )
        for below, edge in zip(target.edges, target.edges[1:], strict=False):
            rows, reached = counts >= below, counts >= edge
            if _has_both(reached[rows & held], _LEAST_HELD_OUT):
                rows &= held
            lines.append(_line(sizes[rows], reached[rows], 0.05) if reached.any() else None)
        return cls(whether, volume, lines, threshold)

    def probabilities(self, examples: Examples) -> Floats:
        """A row for each message, a column for each class."""
        scores = [self.whether.predict(examples.features)]
        if any(self.lines[1:]):
            scores += [self.volume.predict(examples.features)] * (len(self.lines) - 1)
        reach = np.zeros((len(self.lines) + 2, len(examples)))
        reach[0] = 1
        for edge, line in enumerate(self.lines):
            if line:
                reach[edge + 1] = reach[edge] * sigmoid(line[0] + line[1] * scores[edge])
        return (reach[:-1] - reach[1:]).T

    def effects(self, examples: Examples) -> Floats:
        """What each of the reasons adds to each message's log odds of a reshare."""
        _, slope = self.lines[0] or (0, 1)
        return self.whether.explain(examples.features, reason_numbers(NAMES)) * slope


def _held_out(examples: Examples) -> Flags:
    """A third of the recent chains, to calibrate on; none if either part would be too small."""
    recent = np.arange(len(examples)) >= (1 - _RECENT_SHARE) * len(examples)
    held = recent & (examples.table["chain"].to_numpy() % 3 == 0)
    enough = all(_has_both(examples.reshared[part], _LEAST_HELD_OUT) for part in (held, ~held))
    return np.asarray(held & enough)


def _has_both(truth: Flags, least: int) -> bool:
    return bool(least <= truth.sum() <= len(truth) - least)


def _line(
    scores: Floats, truth: Flags, penalty: float, offset: Floats | float = 0.0
) -> tuple[float, float]:
    middle = scores.mean()
    design = np.stack([np.ones(len(scores)), scores - middle], axis=1)
    level, slope = fit_logistic([design], truth.astype(np.int64), 2, penalty, offset)[:, 0]
    return float(level - slope * middle), float(slope)
