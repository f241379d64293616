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

    below: tuple[float, ...] = (0.237, 0.822, -0.287, -0.039, 0.074, 0.09, -0.035, -0.104, -0.005)
    """Weights of the terms in the log distance from the median down to the 10th percentile."""
    above: tuple[float, ...] = (1.068, 1.277, -0.607, -0.104, 0.287, 0.124, -0.136, -0.268, -0.554)
    """And up to the 90th."""
    shape: tuple[float, ...] = (-1.879, -1.474, -1.002, -0.538, -0.023, 0.494, 1.001, 1.612, 2.226)
    """Each of the outlook's levels, in those distances."""

    def outlook(self, past: Past, horizon: Floats, fitted: Estimate) -> Outlook:
        start, age = past.edges[:, 0], past.edges[:, -1]
        observed, centre = past.counts.sum(1), np.log1p(fitted.growth)
        log_age = np.log(age / 3600).clip(-7, 4)
        terms = np.column_stack(
            [
                np.ones(len(age)),
                # The corpora behind the weights say little of large cascades, so terms level off.
                np.log(0.3 + centre.clip(0, 4)),
                centre.clip(0, 4),
                np.log1p(observed.clip(0, 200)),
                np.log(0.1 + np.log(np.maximum(horizon / age, 1))),
                log_age,
                np.abs(log_age - 2),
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
        revealed = timelines.original("known_from", questions.cascade[rows]) > 0
        past = Past.of(timelines, questions[rows]).discounting(revealed)
        horizon = questions.horizon[rows]
        outlook = Errors().outlook(past, horizon, estimate(past, horizon, Process()))
        values[rows] = outlook.table(size).to_numpy()
    return pl.DataFrame(values, table.schema, orient="row")
