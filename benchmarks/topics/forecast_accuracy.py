"""Forecasts on real corpora. Every test period is later than all that was fitted or tuned on."""

import numpy as np
import polars as pl

import cascadence as cc
from benchmarks.forecast_constants import PHEME_HELD_OUT
from cascadence.base.units import spell_duration

HOUR = 3600


def run(bench):
    if bench.shared("data") is None:
        bench.record("real corpora", "skipped: CASCADENCE_SHARED is not set")
        return
    seismic(bench)
    weibo(bench)
    pheme(bench)


def read(bench, name):
    return cc.read(bench.shared(f"data/{name}/events.parquet"))


def seismic(bench):
    corpus = read(bench, "seismic")
    reference = pl.read_csv(
        bench.shared("data/seismic/reference.csv"),
        schema_overrides={"predicted_final_size": pl.Float64},
    )
    worst = 0.0
    for (age,), rows in reference.group_by("time"):
        ours = cc.forecast.predict(corpus, method="seismic", observe=f"{age}s")
        both = rows.join(ours, left_on="cascade", right_on="root", how="left")
        guess, truth = both["predicted"].to_numpy(), both["predicted_final_size"].to_numpy()
        differs = guess != truth
        worst = np.abs(guess[differs] / truth[differs] - 1).max(initial=worst)
    bench.record("SEISMIC against the R package", f"{worst:.1g}", "1e-6", worst <= 1e-6)
    # These cascades were chosen for reaching 2,000, which is no bias among those already there.
    large = cc.forecast.evaluate(corpus, observe="6h", min_observed=2000, since="2000-01-01")
    show(bench, "SEISMIC's cascades past 2,000", large)


def weibo(bench):
    backtest = cc.forecast.evaluate(read(bench, "weibo-ced"))
    show(bench, "weibo-ced", backtest)
    scores = backtest.scores.filter(method="model")
    msle = scores.filter(observe=HOUR)["msle"].item()
    bench.record("weibo-ced, MSLE from 1 hour", f"{msle:.3f}", "1.05", msle <= 1.05)
    bench.record("the same, against the aim", f"{msle:.3f}", "0.90", msle <= 0.9)
    for age, coverage in scores.select("observe", "coverage").iter_rows():
        job = f"weibo-ced, coverage from {spell_duration(age)}"
        bench.record(job, f"{coverage:.1%}", "75 to 85%", 0.75 <= coverage <= 0.85)


def pheme(bench):
    corpus = read(bench, "pheme")
    bare = corpus.events.drop("followers", "friends", "posts")
    for name, data, since in (
        ("PHEME, later stories", corpus, PHEME_HELD_OUT),
        ("PHEME, later stories without counts", bare, PHEME_HELD_OUT),
        ("PHEME, all stories", corpus, "2000-01-01"),
    ):
        backtest = cc.forecast.evaluate(data, since=since)
        show(bench, name, backtest)
        for age in (600, HOUR):
            error = dict(backtest.scores.filter(observe=age)["method", "median_error"].iter_rows())
            rival = min(error["seismic"], error["no-growth"])
            job = f"{name}, model-free median error from {spell_duration(age)}"
            bench.record(
                job, f"{error['hawkes']:.1%}", f"below {rival:.1%}", error["hawkes"] < rival
            )


def show(bench, name, backtest):
    for row in backtest.scores.iter_rows(named=True):
        figures = [
            f"{row['cascades']} cascades",
            f"MSLE {row['msle']:.2f} ± {row['msle_error']:.2f}",
            f"median error {row['median_error']:.1%}",
            *([] if row["coverage"] is None else [f"coverage {row['coverage']:.1%}"]),
            *([] if row["auc"] is None else [f"AUC {row['auc']:.2f}"]),
        ]
        bench.record(
            f"{name}, {spell_duration(row['observe'])}, {row['method']}", ", ".join(figures)
        )
