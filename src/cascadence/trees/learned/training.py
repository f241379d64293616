"""Fitting coefficients to recorded parents, by maximum likelihood with a pull toward a start."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cascadence.base.compiled import Flags, Floats, Integers
from cascadence.base.progress import tracked
from cascadence.trees.fading import sum_later
from cascadence.trees.learned.clues import Clues
from cascadence.trees.learned.network import LAYERS, Coefficients, Odds, fill_rate, forward
from cascadence.trees.learned.timescales import EACH_RATE, RATES
from cascadence.trees.truth import ABSENT, UNKNOWN


@dataclass(frozen=True)
class Lesson:
    """A batch's clues with its answers."""

    clues: Clues
    truth: Integers
    """Each event's parent row, ``ABSENT`` or ``UNKNOWN``."""
    one_sided: Flags
    """Where only indirect reshares get a recorded parent, so that having none says something."""

    @property
    def answers(self) -> int:
        return int(((self.truth != UNKNOWN) | self.one_sided).sum())

    def first(self, events: int) -> "Lesson":
        """The lesson cut short. A parent comes before its child, so the start stands alone."""
        return Lesson(self.clues.first(events), self.truth[:events], self.one_sided[:events])


def loss_and_gradient(coefficients: Coefficients, lesson: Lesson) -> tuple[float, Coefficients]:
    """The negative log likelihood of a lesson's answers, summed."""
    clues, truth = lesson.clues, lesson.truth
    odds = forward(coefficients, clues)
    indirect, fill = odds.indirect + 1e-12, fill_rate(coefficients)
    rows = np.arange(len(truth))
    named = np.flatnonzero((truth >= 0) & (truth != rows - clues.position))
    absent, silent = truth == ABSENT, (truth == UNKNOWN) & lesson.one_sided
    answered = (truth != UNKNOWN) | silent
    filled = lesson.one_sided[named].sum() + (lesson.one_sided & absent).sum()

    is_true_pair = truth[clues.followers] == clues.followed
    boost = np.bincount(clues.followers, odds.boosts * is_true_pair, len(truth))[named]
    own = odds.own * (truth == clues.own)
    terms = _pair_terms(odds, named, truth[named]) * (1 + boost[:, None])
    true_odds = np.full(len(truth), np.inf)
    true_odds[named] = terms.sum(axis=1) + own[named] + 1e-12
    unrecorded = 1 + (1 - fill) * indirect
    loss = (
        np.log1p(indirect[answered]).sum()
        - np.log(true_odds[named]).sum()
        - np.log(indirect[absent]).sum()
        - np.log(unrecorded[silent]).sum()
        - filled * np.log(fill)
    )

    # The slope of the loss in each event's total odds; then in the logs that the network gives.
    slope = answered / (1 + indirect) - absent / indirect - silent * (1 - fill) / unrecorded
    pulled = odds.fading.scales * slope[:, None]
    of_sources = odds.fading.sources * sum_later(pulled, EACH_RATE, clues.steps)
    of_scales = pulled * odds.earlier
    followed_terms = _pair_terms(odds, clues.followers, clues.followed)
    for children, parents, amounts in (
        (named, truth[named], -terms / true_odds[named, None]),
        (
            clues.followers,
            clues.followed,
            followed_terms * (slope[clues.followers] * odds.boosts)[:, None],
        ),
    ):
        for k in EACH_RATE:
            of_sources[:, k] += np.bincount(parents, amounts[:, k], len(truth))
            of_scales[:, k] += np.bincount(children, amounts[:, k], len(truth))
    of_own = slope * odds.own - own / true_odds
    of_child = of_scales.sum(axis=1) + of_own

    gradient = _through_layers(coefficients, odds, np.column_stack([of_sources, of_scales, of_own]))
    gradient["indirect_bias"] = of_child.sum(keepdims=True)
    gradient["as_known_source"] = of_sources.sum(axis=1) @ clues.as_known_source
    gradient["as_known_child"] = of_child @ clues.as_known_child
    missed = (indirect / unrecorded)[silent].sum()
    gradient["fill_log_odds"] = np.array([(1 - fill) * (fill * missed - filled)])
    if clues.as_source.size:
        of_boosts = odds.boosted * (
            slope[clues.followers] - is_true_pair / true_odds[clues.followers]
        )
        gradient["as_source"] = of_sources.sum(axis=1) @ clues.as_source
        gradient["as_child"] = of_child @ clues.as_child
        gradient["of_pairs"] = of_boosts @ clues.of_pairs
    return float(loss), gradient


def _pair_terms(odds: Odds, children: Integers, parents: Integers) -> Floats:
    fading = odds.fading
    delays = fading.clock[children] - fading.clock[parents]
    terms: Floats = np.exp(-np.minimum(np.outer(delays, RATES), 200))
    return terms * fading.sources[parents] * fading.scales[children]


def _through_layers(coefficients: Coefficients, odds: Odds, slopes: Floats) -> Coefficients:
    gradient, passed = {}, slopes.astype(np.float32)
    for layer, inputs in zip(reversed(LAYERS), reversed(odds.activations), strict=True):
        gradient[layer], gradient[f"{layer}_bias"] = inputs.T @ passed, passed.sum(axis=0)
        if layer != LAYERS[0]:
            passed = (passed @ coefficients[layer].T) * (inputs > 0)
    return gradient


def train(
    start: Coefficients,
    lessons: Sequence[Lesson],
    freedom: Mapping[str, float],
    steps: int,
    pace: float,
) -> Coefficients:
    """Adam, one lesson a step, on the coefficients named in ``freedom``.

    Each has a normal prior around its start with that standard deviation, and moves by up to
    ``pace`` of it in a step. Little data therefore changes little.
    """
    fitted = dict(start)
    means = {name: np.zeros_like(start[name]) for name in freedom}
    squares = {name: np.zeros_like(start[name]) for name in freedom}
    random = np.random.default_rng(0)
    rounds = [random.permutation(len(lessons)) for _ in range(-(-steps // len(lessons)))]
    for step, index in enumerate(
        tracked(np.concatenate(rounds)[:steps], "Learning parents", steps)
    ):
        gradient = loss_and_gradient(fitted, lessons[index])[1]
        slowing = (1 + np.cos(np.pi * step / steps)) / 2
        for name, deviation in freedom.items():
            pull = (fitted[name] - start[name]) / deviation**2 / len(lessons)
            slope = gradient.get(name, 0.0) + pull
            means[name] = 0.9 * means[name] + 0.1 * slope
            squares[name] = 0.99 * squares[name] + 0.01 * slope**2
            size = np.sqrt(squares[name] / (1 - 0.99 ** (step + 1))) + 1e-6
            move = means[name] / (1 - 0.9 ** (step + 1)) / size * pace * deviation * slowing
            fitted[name] = (fitted[name] - move).astype(np.float32)
    return fitted
