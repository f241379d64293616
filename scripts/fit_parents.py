"""Fit the coefficients that the learned parent model ships with.

    python -m scripts.fit_parents DATA_FOLDER

The folder holds weibo-ced, weibo-2020, weibo-2025 and pheme as event tables; docs/parents.md
credits them. The network never sees weibo-2025 or the latest fifth of weibo-ced, so both can score
it. Only the follow coefficients are fitted on weibo-2025.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import cascadence as cc
from cascadence.corpus.cascades import Cascades, in_batches
from cascadence.formats.schema import COUNTS
from cascadence.trees.chances import pair_chances
from cascadence.trees.learned import fitting
from cascadence.trees.learned.clues import find_clues
from cascadence.trees.learned.history import History, deeds
from cascadence.trees.learned.model import Learned
from cascadence.trees.learned.network import blank_coefficients
from cascadence.trees.learned.training import Lesson, train
from cascadence.trees.links import Links
from cascadence.trees.scoring import mark, summarise
from cascadence.trees.truth import ABSENT, UNKNOWN, hide_parents
from scripts.variations import lend_counts, simulate, vary

SHIPPED = Path(cc.__file__).parent / "trees/learned/shipped.json"
NO_KEYS = np.empty(0, np.uint64)
NO_HISTORY = History(NO_KEYS, np.empty((0, 3), np.float32))


def read(folder, name):
    follows = folder / name / "follows.parquet"
    return cc.read(folder / name / "events.parquet", follows=follows if follows.exists() else None)


def posting_time(corpus, share):
    """When this share of the cascades had been posted."""
    times = corpus.events.filter(pl.col("id") == pl.col("root"))["time"].sort()
    return times[int(len(times) * share)]


def small_batches(corpus):
    whole = corpus.map(lambda batch: batch, "Loading", ("kind", "parent", *COUNTS), follows=True)
    return [
        batch.with_events(events) for batch in whole for events in in_batches(batch.events, 3000)
    ]


def lesson(batch, truth, history=None):
    known = NO_HISTORY.recall(batch) if history is None else history
    # What came through an absent reshare must not be credited to those that are present.
    truth = np.where(truth == ABSENT, UNKNOWN, truth)
    return Lesson(find_clues(batch, known), truth, np.zeros(len(batch), bool))


def followed_chances(batch, model):
    """With the edges hidden: each follow pair's child and source, and the model's probability."""
    blind = Cascades(batch.events)
    links = Links(blind, model.weigh(blind), 0)
    starts, sources = batch.followed
    children = np.repeat(np.arange(len(batch)), np.diff(starts))
    direct = links.probability(np.where(batch.position > 0, batch.spread(batch.roots), -1))
    others = pair_chances(links.fading, children, sources)
    return children, sources, np.where(batch.position[sources] == 0, direct[children], others)


def parents_from_follows(batch, model, random):
    """Twitter records no parents, so take a followed account, or else the author.

    Among several followed accounts, the model's own probabilities choose. One reshare in ten is
    taken to have come by another route, and gets the parent that the model draws without edges.
    """
    children, sources, chances = followed_chances(batch, model)
    order = np.argsort(np.log(chances + 1e-30) + random.gumbel(size=len(chances)))
    parent = np.where(batch.position > 0, batch.spread(batch.roots), -1)
    parent[children[order]] = sources[order]
    blind = Cascades(batch.events)
    elsewhere = next(Links(blind, model.weigh(blind), 0).draw(1))
    parent = np.where(random.random(len(batch)) < 0.1, elsewhere, parent)
    return batch.with_events(
        batch.events.with_columns(
            _parent=pl.Series(np.where(parent >= 0, batch.position[parent], -1), dtype=pl.Int32),
            parent=batch.events["id"].gather(pl.Series(parent).replace(-1, None)),
        )
    )


def fit_network(batches, random):
    lessons = [lesson(*hide_parents(vary(batch, random))) for batch in batches]
    inputs = np.concatenate([each.clues.events[::20] for each in lessons])
    blank = blank_coefficients(inputs.mean(axis=0), inputs.std(axis=0) + 0.05)
    fitted = train(blank, lessons, dict.fromkeys(fitting.NETWORK, 0.025), 12 * len(lessons), 0.4)
    return Learned(fitted, 0.0, NO_HISTORY, NO_KEYS, NO_KEYS)


def fit_linear(model, names, lessons):
    fitted = train(model.coefficients, lessons, dict.fromkeys(names, 1.5), 600, 0.05)
    return replace(model, coefficients=fitted)


def fit_cohesion(model, answered):
    """The cohesion at which 80% intervals of depth and virality come nearest to holding 80%."""

    def miss(cohesion):
        tried = replace(model, cohesion=cohesion)
        scores = summarise([mark(b, Links(b, tried.weigh(b), 0), t, 50) for b, t in answered])
        return abs(scores["depth_coverage"] + scores["virality_coverage"] - 1.6)

    return replace(model, cohesion=min((step / 20 for step in range(4, 14)), key=miss))


def fit(folder, with_twitter=True):
    random = np.random.default_rng(0)
    ced = read(folder, "weibo-ced")
    validation_from, test_from = posting_time(ced, 0.7), posting_time(ced, 0.8)
    early = small_batches(ced.where(pl.col("time") < validation_from))
    validation = small_batches(ced.between(validation_from).where(pl.col("time") < test_from))
    counted = small_batches(read(folder, "weibo-2020"))
    simulated = small_batches(cc.read(simulate(400_000, random)))

    # weibo-ced has by far the most parents, but no counts for resharers, so others lend theirs.
    batches = early + 12 * counted + simulated + lend_counts(early[::4], counted, random)
    seen, twitter = early + validation + counted, []
    model = fit_network(batches, random)
    if with_twitter:
        twitter = [
            parents_from_follows(b, model, random) for b in small_batches(read(folder, "pheme"))
        ]
        batches += 6 * twitter + lend_counts(early[1::6], twitter, random)
        model, seen = fit_network(batches, random), seen + twitter

    answered = [hide_parents(batch) for batch in early]
    parts = [deeds(*pair) for pair in answered]
    history = History.of(parts)
    recalled = [
        history.recall_elsewhere(b, part) for (b, _), part in zip(answered, parts, strict=True)
    ]
    model = fit_linear(
        model, fitting.HISTORY, [lesson(*p, r) for p, r in zip(answered, recalled, strict=True)]
    )
    followed = small_batches(read(folder, "weibo-2025"))
    lessons = [lesson(*hide_parents(batch)) for batch in followed + twitter[::3]]
    model = fit_linear(model, fitting.FOLLOWS, lessons)
    model = fit_cohesion(model, [hide_parents(batch) for batch in validation])
    return replace(model, seen=_keys(seen), seen_with_follows=_keys(followed))


def _keys(batches):
    return np.unique(np.concatenate([batch.keys(0) for batch in batches]))


if __name__ == "__main__":
    fit(Path(sys.argv[1])).save(SHIPPED)
