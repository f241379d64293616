"""Forecasts from bare reshare times, as a live stream gives them."""

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats, Integers
from cascadence.forecast.features import describe
from cascadence.forecast.model import ForecastModel, watched_from_start
from cascadence.forecast.model_free import model_free
from cascadence.forecast.timelines import Questions, Timelines
from cascadence.formats.schema import COUNTS


def forecast_running(
    seconds: Floats,
    offsets: Integers,
    ages: Floats,
    horizon: float | Floats,
    *,
    watched_from: Floats | None = None,
    size: int | None = None,
    model: ForecastModel | None = None,
    posted: Floats | None = None,
) -> pl.DataFrame:
    """Forecast many cascades from flat arrays. Times are seconds since each one's original.

    Args:
        seconds: Cascade ``c``'s reshares are ``seconds[offsets[c]:offsets[c + 1]]``, in any order.
        ages: Each cascade's age now. Later reshares are not seen.
        horizon: The age to forecast to: one for all, or one for each.
        watched_from: The age from which each was watched. Reshares missed before then are
            allowed for, but count in neither ``observed`` nor ``predicted``.
        size: Also give the chance of reaching this many reshares, as ``p_size``.
        model: Used for the cascades that were watched from their start.
        posted: The Unix time of each original, from which a model takes the hour of day.

    Returns:
        ``observed``, ``predicted``, ``low``, ``high`` and ``p_double`` of each cascade, in order.

    >>> times = np.arange(80) * 45.0
    >>> observed, predicted, low, high, _ = forecast_running(times, [0, 80], [3600], 86400).row(0)
    >>> observed, observed < low < predicted < high
    (80, True)
    """
    offsets, ages = np.asarray(offsets, np.int64), np.asarray(ages, np.float64).clip(0)
    every = np.arange(len(ages))
    seconds = np.asarray(seconds, np.float64).clip(0)
    owner = np.repeat(every, np.diff(offsets))
    if ((np.diff(seconds) < 0) & (np.diff(owner) == 0)).any():
        seconds = seconds[np.lexsort((seconds, owner))]
    unknown = np.full(len(ages), np.nan)
    start = np.zeros(len(ages)) if watched_from is None else watched_from
    originals = {
        "time": unknown if posted is None else np.asarray(posted, np.float64) * 1e6,
        "watched_from": start,
        "known_from": start,
        **dict.fromkeys(COUNTS, unknown),
    }
    timelines = Timelines(offsets, seconds, np.full(len(seconds), np.nan), pl.DataFrame(originals))
    questions = Questions(every, ages, np.zeros(len(ages)) + horizon)
    counts = pl.DataFrame({"observed": timelines.count(every, ages)})
    if model is None:
        return counts.hstack(model_free(timelines, questions, size))

    model.require_horizon(questions.horizon.max(initial=0))
    served = watched_from_start(timelines, questions) & (ages < questions.horizon)
    features = describe(timelines, questions[served], np.array(model.rhythm), model.process)
    modelled = model.regression.outlook(features.hstack(counts.filter(served))).table(size)
    answers = pl.concat([modelled, model_free(timelines, questions[~served], size)])
    return counts.hstack(answers[np.argsort(np.append(every[served], every[~served]))])
