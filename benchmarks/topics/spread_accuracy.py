"""Spread rates on real corpora: the paper's table, held-out counts, and simulated sizes."""

import numpy as np
import polars as pl

import cascadence as cc
from cascadence.spread.counts import poisson_deviance

ORIGINAL = pl.col("id") == pl.col("root")
RULE_3 = {"parents": "least-followed", "window": "60m"}


def with_children(corpus, **tree_options):
    """The events that the data holds, each with its children in a tree that is certain."""
    parents = cc.reconstruct(corpus, **tree_options).table()["parent"]
    children = parents.rename("id").value_counts(name="children")
    events = corpus.events.filter(pl.col("origin") != "placeholder")
    return events.join(children, "id", how="left").with_columns(pl.col("children").fill_null(0))


def folds(corpus, column, **options):
    """For each value of the column: its cascades, and a model fitted on all the others."""
    for value in corpus.events.filter(ORIGINAL)[column].drop_nulls().unique().sort():
        held_out = pl.col(column) == value
        yield corpus.where(held_out), cc.rate.fit(corpus.where(~held_out), **options)


def score(events, fitted):
    """Deviance, and predicted over true totals for originals and for reshares."""
    predicted = pl.concat(cc.rate.predict(test, model) for test, model in fitted)
    rows = events.join(predicted.select("id", "^expected.*$"), "id")
    ratio = pl.sum("expected") / pl.sum("children")
    return (
        poisson_deviance(rows["children"].to_numpy(), rows["expected"].to_numpy()),
        rows.filter(ORIGINAL).select(ratio).item(),
        rows.filter(~ORIGINAL).select(ratio).item(),
    )


def coverage(fitted, runs=1000):
    """The share of held-out cascades whose size lies in the 80% interval for their author."""
    covered = []
    for test, model in fitted:
        events = test.events
        originals = events.filter(ORIGINAL).join(events["root"].value_counts(), "root")
        for followers, size in originals.drop_nulls("followers")["followers", "count"].rows():
            sizes = cc.simulate(model, followers=followers, runs=runs).summary().facts["size"]
            covered.append(sizes["low"] <= size <= sizes["high"])
    return np.mean(covered)


def read_pheme(folder):
    corpus = cc.read(folder / "events.parquet", follows=folder / "follows.parquet")
    positive = (pl.col("followers") > 0) & (pl.col("friends") > 0)
    return corpus, with_children(corpus, **RULE_3).filter(positive)


def run(bench):
    if (folder := bench.shared("data/pheme")) is None:
        return
    corpus, events = read_pheme(folder)
    for row in cc.rate.study(corpus).tables["pooled"].to_dicts():
        figures = "{rows:,} rows; {followers:.3f}, {friends:.3f}; R² {r2:.3f}".format(**row)
        bench.record(
            f"PHEME pooled, {row['rule']}", f"{figures}; baseline {row['baseline_r2']:.3f}"
        )

    fitted = list(folds(corpus, "story", **RULE_3))
    deviance, *totals = score(events, fitted)
    job = "PHEME, each story left out"
    bench.record(f"{job}: deviance", f"{deviance:.3f}", "1.30 (aim 1.20)", deviance <= 1.3)
    for role, total in zip(("originals", "resharers"), totals, strict=True):
        bench.record(f"{job}: total of {role}", f"{total:.3f}", "0.9 to 1.1", abs(total - 1) <= 0.1)
    paper = score(events, folds(corpus, "story", method="paper", **RULE_3))
    bench.record(
        f"{job}: the paper's form", "deviance {:.3f}; totals {:.2f}, {:.2f}".format(*paper)
    )
    for name, models in (("Rule 3", fitted), ("learned", folds(corpus, "story"))):
        share = coverage(models)
        met = 0.7 <= share <= 0.9
        bench.record(f"{job}: 80% size intervals, {name}", f"{share:.1%}", "70 to 90%", met)

    # Another platform, whose parents are recorded.
    weibo = cc.read(bench.shared("data/weibo-2020/events.parquet")).events
    weibo = cc.read(weibo.with_columns(fold=pl.col("root").rank("dense") % 5))
    fitted = list(folds(weibo, "fold"))
    figures = "deviance {:.3f}; totals {:.2f}, {:.2f}".format(*score(with_children(weibo), fitted))
    bench.record("weibo-2020, five folds", f"{figures}; intervals cover {coverage(fitted):.1%}")
