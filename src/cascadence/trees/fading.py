"""Sums over the earlier or later events of a cascade, with weights that fade exponentially.

An exponential needs one running total, so any kernel that is a short sum of them costs linear time.
"""

import numpy as np

from cascadence.base.compiled import Floats, Integers, kernel

# Beyond this exponent a factor is taken as zero, which keeps slow subnormal numbers away.
FADED = 60.0


@kernel
def fading_steps(clock: Floats, position: Integers, rates: Floats) -> Floats:
    """``exp(-rate * gap)`` from the previous event to each event; zero where a cascade begins."""
    steps = np.zeros((len(clock), len(rates)))
    for event in range(len(clock)):
        if position[event] > 0:
            gap = clock[event] - clock[event - 1]
            for k in range(len(rates)):
                if gap == 0:
                    steps[event, k] = 1.0
                elif rates[k] * gap < FADED:
                    steps[event, k] = np.exp(-rates[k] * gap)
    return steps


@kernel
def sum_earlier(values: Floats, column: Integers, steps: Floats) -> Floats:
    """For each event and rate ``k``, the faded sum of ``values[:, column[k]]`` before it."""
    sums = np.zeros(steps.shape)
    for event in range(1, len(steps)):
        for k in range(len(column)):
            sums[event, k] = (sums[event - 1, k] + values[event - 1, column[k]]) * steps[event, k]
    return sums


@kernel
def sum_later(values: Floats, column: Integers, steps: Floats) -> Floats:
    """For each event and rate ``k``, the faded sum of ``values[:, column[k]]`` after it."""
    sums = np.zeros(steps.shape)
    for event in range(len(steps) - 1, 0, -1):
        for k in range(len(column)):
            sums[event - 1, k] = (sums[event, k] + values[event, column[k]]) * steps[event, k]
    return sums
