"""From clues to odds. The original has odds 1; an earlier reshare ``i`` of child ``j`` has

    sum over rates k of source[i, k] * scale[j, k] * exp(-rate[k] * delay),

times a boost where ``j`` follows ``i``, plus ``own[j]`` where ``i`` is the account's last reshare.
A small neural network gives the logs of source, scale and own. Follow edges and history enter
linearly, since far fewer cascades have them and recorded parents to learn from.
"""

from dataclasses import dataclass

import numpy as np

from cascadence.base.compiled import Floats, kernel
from cascadence.trees.chances import Chances, Fading, Listed, pair_chances
from cascadence.trees.fading import sum_earlier
from cascadence.trees.learned.clues import LINEAR_CLUES, Clues, Singles
from cascadence.trees.learned.timescales import EACH_RATE, RATES

Coefficients = dict[str, np.ndarray]

LAYERS = ("first", "second", "output")
_HIDDEN = 32
_OUTPUTS = 2 * len(RATES) + 1
# 85%: Bluesky's own app fills `via` whenever the post was seen as a repost; other routes do not.
_FILL_LOG_ODDS = 1.7
_LARGEST_LOG = 25.0
_LOWEST = np.float32(-_LARGEST_LOG)


@dataclass(frozen=True)
class Odds:
    """A forward pass, with what its gradient needs."""

    clues: Clues
    activations: list[Singles]
    fading: Fading
    earlier: Floats
    own: Floats
    boosts: Floats
    boosted: Floats
    """The odds that each followed pair gains."""
    indirect: Floats
    """Each event's total odds against the original."""

    def chances(self, discount: Floats) -> Chances:
        """Probabilities, after multiplying each event's odds against the original."""
        clues = self.clues
        direct = 1 / (1 + discount * self.indirect)
        share = discount * direct
        reshares, repeats = np.flatnonzero(clues.position), np.flatnonzero(clues.own >= 0)
        listed = Listed.of(
            len(direct),
            np.concatenate([reshares, repeats, clues.followers]),
            np.concatenate(
                [reshares - clues.position[reshares], clues.own[repeats], clues.followed]
            ),
            np.concatenate(
                [
                    direct[reshares],
                    (share * self.own)[repeats],
                    share[clues.followers] * self.boosted,
                ]
            ),
        )
        fading = self.fading._replace(scales=self.fading.scales * share[:, None])
        return Chances(listed, fading, np.zeros(len(direct), bool))


def blank_coefficients(centre: Singles, spread: Singles) -> Coefficients:
    """Where training starts from nothing. The inputs are scaled by ``centre`` and ``spread``."""
    random = np.random.default_rng(0)
    blank: dict[str, np.ndarray] = {"centre": centre, "spread": spread}
    widths = (len(centre), _HIDDEN, _HIDDEN, _OUTPUTS)
    for layer, inputs, outputs in zip(LAYERS, widths, widths[1:], strict=False):
        blank[layer] = random.normal(0, 0.3 / np.sqrt(inputs), (inputs, outputs))
        blank[f"{layer}_bias"] = np.zeros(outputs)
    # Slower rates pull less, and a followed account is the likelier parent.
    blank["output_bias"] = np.concatenate([-1 - 0.9 * EACH_RATE, np.full(len(RATES), -2), [0]])
    blank |= {name: np.zeros(count) for name, count in LINEAR_CLUES.items()}
    blank["of_pairs"][0] = 3
    blank |= {"indirect_bias": np.zeros(1), "fill_log_odds": np.array([_FILL_LOG_ODDS])}
    return {name: values.astype(np.float32) for name, values in blank.items()}


def fill_rate(coefficients: Coefficients) -> float:
    """How often an indirect reshare's parent is recorded, where recording is one-sided."""
    return float(1 / (1 + np.exp(-coefficients["fill_log_odds"].item())))


def forward(coefficients: Coefficients, clues: Clues) -> Odds:
    scaled: np.ndarray = (clues.events - coefficients["centre"]) / coefficients["spread"]
    activations = [scaled]
    for layer in LAYERS:
        weights, bias = coefficients[layer], coefficients[f"{layer}_bias"]
        floor = _LOWEST if layer == LAYERS[-1] else np.float32(0)
        activations.append(_layer(activations[-1], weights, bias, floor))
    logs = activations.pop()
    rates = len(RATES)

    def linear(name: str) -> Singles:
        """The weighted sum of the table of clues with this name, as a column."""
        table = getattr(clues, name)
        return _layer(table, coefficients[name].reshape(-1, 1), np.zeros(1, np.float32), _LOWEST)

    logs[:, :rates] += linear("as_known_source")
    logs[:, rates:] += linear("as_known_child") + coefficients["indirect_bias"]
    boosts = np.empty(0)
    if clues.as_source.size:
        logs[:, :rates] += linear("as_source")
        logs[:, rates:] += linear("as_child")
        boosts = np.exp(linear("of_pairs")[:, 0]) / clues.thinning[clues.followers]
    factors = np.exp(np.minimum(logs, _LARGEST_LOG))
    sources, scales = factors[:, :rates].astype(float), factors[:, rates:-1].astype(float)
    sources[clues.position == 0] = 0
    scales *= clues.thinning[:, None]
    own = np.where(clues.own >= 0, factors[:, -1], 0.0).astype(float)
    fading = Fading(clues.seconds, RATES, np.ones(rates), EACH_RATE, sources, scales, clues.steps)
    earlier = sum_earlier(sources, EACH_RATE, clues.steps)
    boosted = boosts * pair_chances(fading, clues.followers, clues.followed)
    indirect = (
        (scales * earlier).sum(axis=1) + own + np.bincount(clues.followers, boosted, len(own))
    )
    return Odds(clues, activations, fading, earlier, own, boosts, boosted, indirect)


@kernel
def _layer(inputs: Singles, weights: Singles, bias: Singles, floor: np.float32) -> Singles:
    """Row by row, unlike BLAS, whose rounding depends on how many rows a batch has."""
    outputs = np.empty((len(inputs), len(bias)), np.float32)
    for row in range(len(inputs)):
        sums = outputs[row]
        for unit in range(len(bias)):
            sums[unit] = bias[unit]
        for source in range(inputs.shape[1]):
            value = inputs[row, source]
            for unit in range(len(bias)):
                sums[unit] += value * weights[source, unit]
        for unit in range(len(bias)):
            sums[unit] = max(sums[unit], floor)
    return outputs
