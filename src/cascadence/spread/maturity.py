"""How much of its eventual following an event has had time to gather."""

import numpy as np

from cascadence.base.compiled import Floats

# Seconds: steps of half an octave, to beyond a century.
_EDGES = np.append(0.0, 2.0 ** np.arange(1, 33, 0.5))
_LEAST_WATCHED = 0.05


def maturity(ages: Floats, expected: Floats, waits: Floats) -> Floats:
    """For events of these ages, the share of their children that has arrived.

    ``waits`` are the seconds that their children took, and ``expected`` is proportional to each
    event's eventual children. Long waits can be seen only after old events, so each range of
    waits is divided by the weight of the events that were watched that long. Ages are positive,
    and the oldest event counts as complete.
    """
    if not len(waits):
        return np.ones(len(ages))
    edges = np.append(_EDGES[: np.searchsorted(_EDGES, ages.max())], ages.max())
    steps = len(edges) - 1
    step = np.searchsorted(edges, ages) - 1
    part = (ages - edges[step]) / np.diff(edges)[step]
    ending = np.bincount(step, expected, steps)
    watched = expected.sum() - ending.cumsum() + np.bincount(step, expected * part, steps)
    seen = np.histogram(np.minimum(waits, edges[-1]), edges)[0]
    # One straggler after the oldest event must not stand for thousands.
    arrivals = seen / np.maximum(watched, _LEAST_WATCHED * expected.sum())
    arrived = np.append(0.0, arrivals.cumsum()) / arrivals.sum()
    return np.asarray(np.interp(ages, edges, arrived).clip(1e-6))
