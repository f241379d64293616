"""Fit the constants of the model-free forecast: ``python -m benchmarks.forecast_constants``.

It prints the defaults of ``Process`` and ``Errors``. CASCADENCE_SHARED names the folder of real
corpora. The later 30% of weibo-ced and PHEME's four later stories are never read here, so that
``forecast_accuracy`` can score on them.
"""

import os
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import least_squares, minimize

import cascadence as cc
from cascadence.forecast.hawkes import Past, Process, estimate
from cascadence.forecast.model_free import Errors
from cascadence.forecast.outlook import LEVELS, blurred
from cascadence.forecast.timelines import Questions, Timelines

PHEME_HELD_OUT = "2014-12-01"
WEIBO_HELD_OUT = "2013-04-17"
DAY = 86_400


@dataclass(frozen=True)
class Source:
    name: str
    examples: int
    least: int
    """Reshares seen. Most corpora keep only posts that did well, which misleads at small counts."""
    most: float = np.inf
    """Where the largest cascades were left out, those near that limit seem to stop short."""
    until: str | None = None


SOURCES = [
    Source("pheme", 2000, 5, 300, PHEME_HELD_OUT),
    Source("weibo-ced", 1800, 20, 300, WEIBO_HELD_OUT),
    Source("weibo-2020", 1000, 1),
    Source("weibo-2025", 200, 10),
    Source("twitter-stream", 600, 3),
    Source("twitter-stream", 600, 0),
]
START = Process(60, 0.3, 10, 0, 60, 0.5, 1, 1, 0.4, 0.1, 10, 0.03, 0.8, 0.4, 0.05)
POSITIVE = {"delay", "delay_exponent", "author_mark", "onset", "recency"}
POSITIVE |= {"prior_reshares", "prior_exposure", "fading_precision", "overdispersion"}


def examples(source, random):
    """Cascades seen at random ages. Half lose their follower counts, and a fifth their start."""
    corpus = cc.read(Path(os.environ["CASCADENCE_SHARED"], "data", source.name, "events.parquet"))
    corpus = corpus.between(until=source.until)
    events = corpus.scan().filter(pl.col("origin") == "observed").collect()
    clock = pl.col("time").dt.epoch("s")
    cascades = (
        events.group_by("root", maintain_order=True)
        .agg(seconds=(clock - clock.first()).clip(0), followers="followers", posted=clock.first())
        .filter(pl.col("seconds").list.len() > source.least)
    )
    end, found = corpus.census.end.timestamp(), 0
    while found < source.examples:
        _, seconds, followers, posted = cascades.row(int(random.integers(cascades.height)))
        age = np.exp(random.uniform(np.log(10), np.log(2 * DAY)))
        horizon = np.exp(random.uniform(np.log(1.05 * age), np.log(7 * DAY)))
        horizon = DAY if age < 0.9 * DAY and random.random() < 0.5 else horizon
        start = age * random.random() ** 0.5 if random.random() < 0.2 else 0.0
        seconds, followers = np.array(seconds[1:], float), np.array(followers, float)
        followers += np.nan if start or random.random() < 0.5 else 0
        seen = np.flatnonzero((seconds >= start) & (seconds <= age))
        if source.least <= len(seen) <= source.most and posted + horizon <= end:
            found += 1
            seen = seen[np.argsort(seconds[seen])]
            growth = ((seconds > age) & (seconds <= horizon)).sum()
            yield seconds[seen], followers[1:][seen], followers[0], start, age, horizon, growth


def fit_process(past, horizon, growth):
    """Least absolute error of log growth, smoothed, with a weak pull towards the start."""
    names = [field.name for field in fields(Process)]
    logged = np.array([name in POSITIVE for name in names])
    start = np.array([getattr(START, name) for name in names], float)
    start[logged] = np.log(start[logged])

    def process(values):
        return Process(*np.where(logged, np.exp(values), values).tolist())

    def errors(values):
        guess = estimate(past, horizon, process(values)).growth
        return np.append(np.log1p(guess) - np.log1p(growth), values - start)

    return process(least_squares(errors, start, loss="soft_l1", f_scale=0.4, ftol=1e-5).x)


def fit_errors(past, horizon, truth, process):
    """The widths by the pinball loss at 10% and 90%, and then the other levels by counting."""
    fitted = estimate(past, horizon, process)
    terms = len(Errors().below)
    unit = tuple(np.sign(LEVELS - 0.5))

    def quantiles(weights):
        errors = Errors(tuple(weights[:terms]), tuple(weights[terms:]), unit)
        return errors.outlook(past, horizon, fitted).quantiles

    def loss(weights):
        misses = truth[:, None] - quantiles(weights)[:, [0, -1]]
        return ((np.array([0.1, 0.9]) - (misses < 0)) * misses).mean()

    weights = minimize(loss, np.zeros(2 * terms), method="BFGS", options={"eps": 1e-4}).x
    low, centre, high = quantiles(weights)[:, [0, len(LEVELS) // 2, -1]].T
    widths = np.where(truth < centre, centre - low, high - centre)
    shape = np.quantile((truth - centre) / widths, LEVELS)
    return Errors(tuple(weights[:terms]), tuple(weights[terms:]), tuple(shape))


def main():
    random = np.random.default_rng(0)
    drawn = [example for source in SOURCES for example in examples(source, random)]
    seconds, followers, *columns = zip(*drawn, strict=True)
    author, start, age, horizon, growth = map(np.array, columns)
    timelines = Timelines(
        np.cumsum([0, *map(len, seconds)]),
        np.concatenate(seconds),
        np.concatenate(followers),
        pl.DataFrame({"followers": author, "watched_from": start}),
    )
    past = Past.of(timelines, Questions(np.arange(len(age)), age, horizon))
    process = fit_process(past, horizon, growth)
    errors = fit_errors(past, horizon, blurred(growth, random.random(len(age))), process)
    for name, value in (asdict(process) | asdict(errors)).items():
        print(name, "=", np.round(value, 3).tolist())


if __name__ == "__main__":
    main()
