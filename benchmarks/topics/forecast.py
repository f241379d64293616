"""Forecasts: fitting, SEISMIC, many running cascades, and growth with the number of events."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

import cascadence as cc
from benchmarks.harness import Timing
from cascadence.forecast.answering import Inquiry
from cascadence.forecast.seismic import seismic
from cascadence.forecast.timelines import Questions
from cascadence.synthetic import generate, single_cascade

R_PACKAGE_SECONDS = 0.0005
SEISMIC_AGES = (600, 3600, 21_600)


def run(bench):
    past = bench.input("forecast-past.parquet", generate(50_000, text=False).events.write_parquet)
    model = bench.folder / "forecast-model.json"
    bench.command("forecast", "fit", past, "-o", model)
    if bench.shared("data"):
        fit_and_evaluate(bench)
        against_r(bench)
    running_cascades(bench, model)
    growth(bench, model)


def fit_and_evaluate(bench):
    events = bench.shared("data/weibo-ced/events.parquet")
    fit = bench.command("forecast", "fit", events, "-o", "model.json")
    evaluate = bench.command("forecast", "evaluate", events)
    seconds = fit.cpu_seconds + evaluate.cpu_seconds
    measured = f"{fit.cpu_seconds:.1f} + {evaluate.cpu_seconds:.1f} CPU s"
    bench.record("`forecast fit`, then `evaluate`, on weibo-ced", measured, "17 s", seconds <= 17)


def against_r(bench):
    """R is timed on arrays in memory, so the estimate is too; and then the whole call."""
    corpus = cc.read(bench.shared("data/seismic/events.parquet"))
    batches = list(Inquiry.of(corpus).map(lambda timelines: timelines, "Reading"))
    count = corpus.census.cascades * len(SEISMIC_AGES)

    def estimate():
        for timelines in batches:
            cascade = np.repeat(np.arange(len(timelines)), len(SEISMIC_AGES))
            ages = np.resize(SEISMIC_AGES, len(cascade)).astype(float)
            seismic(timelines, Questions(cascade, ages, np.full(len(ages), np.inf)))

    theirs = Timing(R_PACKAGE_SECONDS * count, R_PACKAGE_SECONDS * count)
    job = f"SEISMIC, {count} estimates on arrays, one core"
    bench.against(job, bench.call(estimate, 5), "R package, at 0.5 ms each", theirs, 10)
    whole = bench.call(lambda: cc.forecast.predict(corpus, method="seismic", observe="1h"), 5)
    bench.record('`predict(method="seismic")` on those 100 cascades, from a corpus', whole)


def running(count, seed=0):
    """Cascades that are all under a day old, with about 20 reshares each."""
    random = np.random.default_rng(seed)
    age = random.uniform(600, 80_000, count)
    cascade = np.repeat(np.arange(count), 1 + random.lognormal(2, 1.4, count).astype(int))
    first = np.diff(cascade, prepend=-1) > 0
    seconds = np.where(first, 0, age[cascade] * random.random(len(cascade)) ** 3) - age[cascade]
    ids = pl.int_range(len(cascade), eager=True).cast(pl.String)
    return pl.select(
        id=ids,
        user=pl.Series(random.integers(5 * count, size=len(cascade))).cast(pl.String),
        time=datetime(2030, 1, 1, tzinfo=UTC) + pl.duration(seconds=pl.Series(seconds.astype(int))),
        root=ids.filter(first).gather(cascade),
        followers=random.lognormal(5, 2, len(cascade)).astype(int),
    )


def running_cascades(bench, model):
    count = bench.scaled(100_000)
    events = bench.input("forecast-running.parquet", lambda to: running(count).write_parquet(to))
    corpus = cc.read(events)
    for name, options in (("no model", ()), ("a model", ("--model", model))):
        timing = bench.command("forecast", "predict", events, *options, "-o", "sizes.parquet")
        bench.within(f"`forecast predict`, {count:,} running cascades, {name}", timing, 10)
    for name, given in (("no model", None), ("a model", model)):
        timing = bench.call(lambda given=given: cc.forecast.predict(corpus, given))
        bench.within(f"the same through `predict`, {name}", timing, 10)


def growth(bench, model):
    def predict(corpus):
        cc.forecast.predict(corpus, model, observe="6h")

    for name, make, size, job in (
        ("predict, running cascades", running, 20_000, predict),
        ("predict, events of one cascade", single_cascade, 300_000, predict),
        ("fit, events", lambda n: generate(n, text=False).events, 300_000, cc.forecast.fit),
    ):
        size, timings = bench.scaled(size), []
        for count in (size, 10 * size):
            corpus = cc.read(make(count))
            timings.append(bench.call(lambda job=job, corpus=corpus: job(corpus)))
        ratio = timings[1].seconds / timings[0].seconds
        measured = f"{timings[0]}, then {timings[1]}: {ratio:.1f}x"
        bench.record(f"{name}: {size:,}, then ten times that", measured, "12x", ratio <= 12)
