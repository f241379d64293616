"""Popularity: the paper's pipeline against a peer, the paper's size, growth, and one draft."""

import json
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import combinations

import numpy as np
import polars as pl

import cascadence as cc
from benchmarks.harness import Timing
from cascadence.popularity.tokens import read_text
from cascadence.synthetic import generate, write_generated

MESSAGES, ACCOUNTS = 10_612_601, 2_541_178
WEEK = timedelta(days=7)
FOLDS = 4


def run(bench):
    small = corpus(bench, 0.1)
    model = bench.folder / "popularity-model.json"
    bench.command("popularity", "evaluate", tiny(bench))  # Compiles the kernels.
    against_peer(bench)

    tenth = fit_and_predict(bench, small, model)
    loaded = cc.popularity.load(model)
    draft = bench.call(lambda: cc.popularity.predict(model=loaded, text="A #draft", user="u7"), 20)
    bench.within("One draft, in a running process", draft, 0.02)

    events, count = corpus(bench, 1), bench.scaled(MESSAGES)
    fit, predict = fit_and_predict(bench, events, model)
    peak = max(fit.peak_bytes, predict.peak_bytes)
    both = Timing(fit.seconds + predict.seconds, fit.cpu_seconds + predict.cpu_seconds, peak)
    bench.within(f"`popularity fit`, then `predict`, on {count:,} messages", both, 600, 8)
    rate = count / predict.seconds
    bench.record(
        "`popularity predict`, messages a second", f"{rate:,.0f}", "25,000", rate >= 25_000
    )
    for name, large, little in zip(("fit", "predict"), (fit, predict), tenth, strict=True):
        growth = large.seconds / little.seconds
        bench.record(
            f"`popularity {name}`, ten times the data", f"{growth:.1f}x", "12x", growth <= 12
        )
    evaluate = bench.command("popularity", "evaluate", events)
    bench.within(f"`popularity evaluate` on {count:,} messages", evaluate, 1800)


def corpus(bench, share):
    """Two months in which most messages are originals, as in the paper."""

    def make(folder):
        events, accounts = (bench.scaled(size * share) for size in (MESSAGES, ACCOUNTS))
        write_generated(
            folder,
            events,
            follows=False,
            accounts=accounts,
            days=61,
            reshares_per_post=0.5,
            follows_each=10,
        )

    return bench.input(f"popularity-{share:g}", make) / "events"


def tiny(bench):
    """A stream without ids of originals, as the paper had."""
    rows = ("id", "time", "text")
    return bench.input(
        "popularity-stream.parquet",
        lambda path: (
            generate(10_000, reshares_per_post=0.5)
            .events.select(*rows, user="name")
            .write_parquet(path)
        ),
    )


def fit_and_predict(bench, events, model):
    fit = bench.command("popularity", "fit", events, "-o", model)
    return fit, bench.command("popularity", "predict", events, "--model", model, "-o", "p.parquet")


def against_peer(bench):
    events, start = (
        bench.shared("data/twitter-stream/events.parquet"),
        datetime(2013, 7, 1, tzinfo=UTC),
    )
    if events is None:
        events, start = tiny(bench), datetime(2024, 3, 18, tzinfo=UTC)
    result, table = bench.folder / "popularity-peer.json", bench.folder / "popularity-table.parquet"
    first = f"{start:%Y-%m-%d}"
    theirs = bench.python("-m", "benchmarks.peers.popularity_sklearn", events, first, FOLDS, result)
    task = ("--method", "paper", "--chains", "exact", "--horizon", "none", "--since", first)
    ours = bench.command("popularity", "evaluate", events, *task, "--folds", FOLDS, "-o", table)
    peer, libraries = json.loads(result.read_text()), "pandas, NetworkX, scikit-learn"

    def pipeline():
        stream = cc.read(events, chains="exact")
        cc.popularity.evaluate(stream, "paper", horizon=None, since=start, folds=FOLDS)

    inside = Timing(peer["seconds"], peer["seconds"])
    bench.against(
        "The paper's Table 2, without imports", bench.call(pipeline, 2), libraries, inside, 10
    )
    bench.against("The paper's Table 2, whole processes", ours, libraries, theirs, 10)

    scores = dict(pl.read_parquet(table).select("method", "average_precision").rows())
    for name in ("Paper's method", "Paper's method, all features"):
        own, other = scores[name], peer["scores"][name]
        bench.record(
            f"{name}: average precision",
            f"{own:.3f}",
            f"the peer's {other:.3f}, less 0.01",
            own >= other - 0.01,
        )

    compare_topics(bench, cc.read(events, chains="exact"), start, peer["topics"])


def compare_topics(bench, stream, start, peer_topics):
    """Each fold's topics, judged on the posts that came after its training week."""
    rows, figures = stream.events, []
    for fold, theirs in enumerate(peer_topics):
        end = start + fold * WEEK
        model = cc.popularity.fit(stream, "paper", horizon=None, since=end - WEEK, until=end)
        unseen = rows.filter(pl.col("time") >= end, pl.col("id") == pl.col("root"))["text"]
        messages = [set(re.findall(r"\w\w+", text.lower())) for text in unseen.drop_nulls()]
        ours = top_words(model.paper.encoding.content, rows["text"])
        figures.append([coherence(topics, messages) for topics in (ours, theirs)])
    own, other = np.mean(figures, axis=0)
    bench.record("Topic coherence (NPMI)", f"{own:.3f}", f"the peer's {other:.3f}", own >= other)


def top_words(content, texts):
    """Each topic's ten commonest words and tags, which is what the peer's topics hold."""
    spelt = (
        texts.str.to_lowercase().str.extract_all(r"#?[a-z0-9_]{2,}").explode().drop_nulls().unique()
    )
    words = read_text(spelt).words
    names = dict(zip(words.tokens[words.starts[:-1]], spelt.str.strip_prefix("#"), strict=True))
    ranked = content.vocabulary[np.argsort(-content.topics, axis=0, kind="stable")[:100].T]
    return [
        list(dict.fromkeys(names[key] for key in topic if key in names))[:10] for topic in ranked
    ]


def coherence(topics, messages):
    """Mean normalised pointwise mutual information of a topic's words; 0 for a pair never met."""
    holding = defaultdict(set)
    for at, words in enumerate(messages):
        for word in words:
            holding[word].add(at)
    values = []
    for one, other in (pair for topic in topics for pair in combinations(topic, 2)):
        shares = [len(rows) / len(messages) for rows in (holding[one], holding[other])]
        both = len(holding[one] & holding[other]) / len(messages)
        values.append(np.log(both / np.prod(shares)) / -np.log(both) if both else 0)
    return np.mean(values)
