"""The self-exciting forecast, with intervals from how far it has erred on public corpora."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.forecast.hawkes import Estimate, Past, Process, estimate
from cascadence.forecast.outlook import Outlook, settled
from cascadence.forecast.timelines import Questions, Timelines

# Arrays of this many questions stay in the processor's cache.
_CHUNK = 4096


@dataclass(frozen=True)
class Errors:
    """The errors of log growth, as ``python -m benchmarks.forecast_constants`` fits them."""

    below: tuple[float, ...] = (-0.034, 0.654, -0.218, 0.068, 0.104, -0.22, 0.062)
    """Weights of the terms in the log distance from the median down to the 10th percentile."""
    above: tuple[float, ...] = (0.558, 1.08, -0.582, 0.317, 0.126, -0.25, -0.24)
    """And up to the 90th."""
    shape: tuple[float, ...] = (-1.901, -1.499, -1.001, -0.519, 0.006, 0.483, 0.995, 1.561, 2.046)
    """Each of the outlook's levels, in those distances."""

    def outlook(self, past: Past, horizon: Floats, fitted: Estimate) -> Outlook:
        start, age = past.edges[:, 0], past.edges[:, -1]
        observed, centre = past.counts.sum(1), np.log1p(fitted.growth)
        terms = np.column_stack(
            [
                np.ones(len(age)),
                np.log(0.3 + centre),
                centre.clip(0, 8),
                np.log(0.1 + np.log(np.maximum(horizon / age, 1))),
                np.log(age / 3600).clip(-7, 5),
                fitted.fading.clip(-1, 2),
                start / age,
            ]
        )
        below, above = (np.exp((terms * weights).sum(1)) for weights in (self.below, self.above))
        shape = np.array(self.shape)
        distances = shape * np.where(shape < 0, below[:, None], above[:, None])
        return Outlook(observed, centre, centre[:, None] + distances)


def model_free(timelines: Timelines, questions: Questions, size: int | None) -> pl.DataFrame:
    """The table of :class:`Outlook` for each question, whether or not it is past its horizon."""
    table = settled(timelines.count(questions.cascade, questions.age), size)
    running = np.flatnonzero(questions.age < questions.horizon)
    if not len(running):
        return table
    values = table.to_numpy(writable=True)
    for start in range(0, len(running), _CHUNK):
        rows = running[start : start + _CHUNK]
        past, horizon = Past.of(timelines, questions[rows]), questions.horizon[rows]
        outlook = Errors().outlook(past, horizon, estimate(past, horizon, Process()))
        values[rows] = outlook.table(size).to_numpy()
    return pl.DataFrame(values, table.schema, orient="row")
