"""How much of a cascade its earlier reshares explain, judged from timing and audiences alone.

Each cascade is fitted by expectation-maximisation as a mixture: reshares straight from the original
follow any falling curve, and the others follow earlier reshares in proportion to their audiences.
"""

import numpy as np

from cascadence.base.compiled import Floats, Integers, kernel
from cascadence.trees.learned.timescales import RATES

# The share of reactions to a reshare that comes at each of the rates: mostly minutes to hours.
_REACTION_MIX = np.array([0.02, 0.15, 0.3, 0.3, 0.15, 0.06, 0.02, 0.0])
_START = np.append(np.full(len(RATES), 0.7 / len(RATES)), 0.3)
_PRIOR_RESHARES = 3.0
_ROUNDS = 12


@kernel
def excited_share(
    offsets: Integers, seconds: Floats, pull: Floats, earlier: Floats
) -> tuple[Floats, Floats]:
    """For each event, the chance that a reshare set it off; and that share of its cascade.

    ``earlier`` holds the faded sums of ``pull`` before each event.
    """
    parts = len(RATES) + 1
    chances, shares = np.zeros(len(seconds)), np.zeros(len(seconds))
    densities = np.zeros((len(seconds), parts))
    weights, counts, scales = np.empty(parts), np.empty(parts), np.empty(parts)
    for cascade in range(len(offsets) - 1):
        root, end = offsets[cascade], offsets[cascade + 1]
        length = seconds[end - 1] + 1
        for k in range(parts):
            weights[k] = _START[k]
            scales[k] = RATES[k] / -np.expm1(-RATES[k] * length) if k < parts - 1 else 0.0
        reactions = 1e-9
        for event in range(root + 1, end):
            for k in range(parts - 1):
                densities[event, k] = scales[k] * np.exp(-min(RATES[k] * seconds[event], 200.0))
                densities[event, -1] += earlier[event, k] * _REACTION_MIX[k] * RATES[k]
                left = RATES[k] * (length - seconds[event])
                reactions += pull[event] * _REACTION_MIX[k] * left / (1 + left)
        for event in range(root + 1, end):
            densities[event, -1] /= reactions
        for _ in range(_ROUNDS):
            for k in range(parts):
                counts[k] = _PRIOR_RESHARES * _START[k]
            for event in range(root + 1, end):
                total = 1e-300
                for k in range(parts):
                    total += weights[k] * densities[event, k]
                inverse = 1 / total
                for k in range(parts):
                    counts[k] += weights[k] * densities[event, k] * inverse
                chances[event] = weights[-1] * densities[event, -1] * inverse
            for k in range(parts):
                weights[k] = counts[k] / (end - root - 1 + _PRIOR_RESHARES)
        for event in range(root, end):
            shares[event] = weights[-1]
    return chances, shares
