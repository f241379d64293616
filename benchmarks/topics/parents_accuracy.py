"""The parent models against recorded parents, on cascades that they were not fitted on."""

from itertools import product

import numpy as np
import polars as pl

import cascadence as cc
from cascadence.trees.decay_models import PDI
from scripts import fit_parents

SETTINGS = [PDI(*pair) for pair in product((0.25, 0.5, 0.75), (1.1, 1.5, 2, 2.5, 3))]


def run(bench):
    if folder := bench.shared("data"):
        _weibo_2025(bench, folder)
        _weibo_ced(bench, folder)
        _pheme(bench, folder)


def _record(bench, title, table):
    for row in table.drop("reshares").to_dicts():
        model = row.pop("model")
        bench.record(f"{title}, {model}", ", ".join(f"{k} {v:.3f}" for k, v in row.items()))


def _weibo_2025(bench, folder):
    _record(bench, "weibo-2025", cc.parents.score(folder / "weibo-2025/events.parquet", draws=0))
    _record(
        bench,
        "weibo-2025 with follows",
        cc.parents.score(fit_parents.read(folder, "weibo-2025"), draws=0),
    )


def _weibo_ced(bench, folder):
    corpus = fit_parents.read(folder, "weibo-ced")
    since = fit_parents.posting_time(corpus, 0.8)
    _record(bench, "weibo-ced, latest fifth", cc.parents.score(corpus, since=since))
    # With no counts for resharers, PDI weighs all events alike. Assuming 200 each helps it.
    helped = cc.read(corpus.between(since).events.with_columns(pl.col("followers").fill_null(200)))
    losses = {
        model: cc.parents.score(helped, [model], draws=0)["log_loss"].item() for model in SETTINGS
    }
    best = min(losses, key=losses.get)
    _record(bench, f"the same, 200 followers assumed, {best}", cc.parents.score(helped, [best]))


def _pheme(bench, folder):
    batches = fit_parents.small_batches(fit_parents.read(folder, "pheme"))
    for name, model in (
        ("learned, fitted without PHEME", fit_parents.fit(folder, with_twitter=False)),
        ("pdi", PDI()),
    ):
        on_followed, strangers = [], []
        for batch in batches:
            children, sources, chances = fit_parents.followed_chances(batch, model)
            reshares = batch.position > 0
            on_followed.append(np.bincount(children, chances, len(batch))[reshares])
            strangers.append(
                np.bincount(children, batch.position[sources] == 0, len(batch))[reshares] == 0
            )
        on_followed, strangers = np.concatenate(on_followed), np.concatenate(strangers)
        bench.record(
            f"PHEME with edges hidden, {name}",
            f"probability on followed accounts {on_followed.mean():.3f}; "
            f"where the author is not followed {on_followed[strangers].mean():.3f}",
        )
