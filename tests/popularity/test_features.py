"""Features and labels against slow, obvious definitions."""

from collections import Counter
from datetime import timedelta

import networkx as nx
import numpy as np
import polars as pl
import pytest

import cascadence as cc
from cascadence.popularity.examples import TIME, gather
from cascadence.popularity.features import MISSING, NAMES
from cascadence.popularity.graph import measure
from cascadence.popularity.messages import stream
from cascadence.popularity.target import PAPER_EDGES, Target
from cascadence.popularity.tokens import STYLE, handle_keys, read_text
from cascadence.popularity.topics import Content
from tests.popularity.invented import day, planted, with_totals

DAY = timedelta(days=1)


def features_of(data, horizon="24h", **reading):
    corpus = data if isinstance(data, cc.Corpus) else cc.read(data, **reading)
    target = Target.of(corpus, horizon, PAPER_EDGES)
    examples, _ = gather(corpus, stream(corpus, target), target, TIME > 0)
    table = pl.DataFrame(examples.features, list(NAMES), orient="row")
    return examples.table.select("id", "count").hstack(table)


def test_the_papers_features_and_label_match_their_definitions():
    events = planted(250, days=6)
    rows = events.rows(named=True)
    posts = {row["id"]: row for row in rows if row["id"] == row["root"]}

    def count(row):
        later = rows[rows.index(row) + 1 :]
        return sum(r["root"] == row["root"] and r["time"] - row["time"] <= DAY for r in later)

    def mean(values):
        return np.mean(values) if len(values) else MISSING

    counts = {row["id"]: count(row) for row in rows}
    for at, (row, found) in enumerate(zip(rows, features_of(events).rows(named=True), strict=True)):
        ages = [
            (row["time"] - r["time"]).total_seconds() for r in rows[:at] if r["root"] == row["root"]
        ]
        own = [r for r in rows[:at] if r["user"] == row["user"]]
        settled = [r for r in own if r["id"] in posts and row["time"] - r["time"] > DAY]
        delays = [
            (r["time"] - posts[r["root"]]["time"]).total_seconds()
            for r in rows[:at]
            if r["id"] not in posts and posts[r["root"]]["user"] == row["user"]
        ]
        expected = {
            "count": counts[row["id"]],
            "chain.earlier": len(ages[:1]),
            "chain.count": len(ages),
            "chain.age": mean(ages[:1]),
            "chain.idle": mean(ages[-1:]),
            "chain.mean_gap": 0 if len(ages) == 1 else mean(-np.diff(ages)),
            "retweeted.count": len(delays),
            "retweeted.mean": mean(delays),
            "activity.count": len(own),
            "own.mean": mean([np.log1p(counts[r["id"]]) for r in settled]),
        }
        assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-4)


def test_graph_measures_match_networkx():
    edges = np.random.default_rng(0).zipf(1.4, (900, 2)).astype(np.uint64) % 80 + 1
    graph = nx.DiGraph([(tail, head) for tail, head in edges.tolist() if tail != head])
    rank, clustering = nx.pagerank(graph, tol=1e-10), nx.clustering(graph.to_undirected())
    found = measure(*edges.T)
    assert found["key"].to_list() == sorted(graph)
    for node, *values in found.rows():
        mutual = set(graph.successors(node)) & set(graph.predecessors(node))
        degrees = graph.in_degree(node), graph.out_degree(node)
        expected = rank[node] * len(graph), *degrees, clustering[node], len(mutual)
        assert values == pytest.approx(expected, rel=2e-3)


def test_follows_count_from_their_date(events):
    follows = pl.DataFrame(
        {"follower": ["x", "y", "z"], "followee": "a0", "since": [None, day(5), day(99)]}
    )
    rows = features_of(events, follows=follows).join(events, on="id").filter(user="a0")
    assert set(rows.filter(day(5) > TIME)["graph.in_degree"]) == {1}
    assert set(rows.filter(day(9) < TIME)["graph.in_degree"]) == {2}


def test_a_total_enters_history_only_after_the_horizon():
    times = [day(0), day(0.9), day(1.1)]
    posts = pl.DataFrame({"id": list("abc"), "user": "ann", "time": times, "reshares": [7, 0, 0]})
    assert features_of(posts)["own.count"].to_list() == [0, 0, 1]


def test_an_embedded_original_is_no_example_and_enters_with_its_retweet():
    rows = pl.DataFrame(
        {
            "id": ["old", "b", "r", "d"],
            "user": ["ann", "ann", "bo", "ann"],
            "time": [day(number) for number in range(4)],
            "root": ["old", "b", "old", "d"],
            "origin": ["embedded", *["observed"] * 3],
        }
    )
    found = features_of(rows).select("id", "activity.count", "retweeted.count")
    assert found.rows() == [("b", 0, 0), ("r", 0, 0), ("d", 1, 1)]


def test_unknown_accounts_are_not_one_account(events):
    found = features_of(with_totals(events).with_columns(user=pl.lit(None, pl.String)))
    assert found["activity.count"].max() == found["own.count"].max() == 0


def test_text_is_read_in_any_script():
    texts = ["RT @Bo: RT @Ann.B: Привет #Мир https://Example.org/a?b @cy 🎉", "東京タワー", None]
    reading = read_text(pl.Series(texts))
    plain = read_text(
        pl.Series(["привет #мир http://example.org @CY 🎉", "東 東京 京タ タワ ワー"])
    )
    assert reading.words.slice(0, 1).tokens.tolist() == plain.words.slice(0, 1).tokens.tolist()
    assert set(reading.words.slice(1, 2).tokens) < set(plain.words.slice(1, 2).tokens)
    assert np.diff(reading.words.starts).tolist() == [5, 5, 0]
    named, mention = handle_keys(pl.Series(["ann.b", "@Cy"]))
    assert (reading.keys["named"][0], reading.keys["mention"][0]) == (named, mention)
    style = dict(zip(STYLE, reading.style[0], strict=True))
    assert (style["links"], style["hashtags"], style["symbols"], style["questions"]) == (1, 1, 1, 0)


def test_tfidf_matches_scikit_learn_and_topics_find_planted_themes():
    from sklearn.feature_extraction.text import TfidfVectorizer

    random = np.random.default_rng(0)
    themes = random.integers(40, size=3000)
    texts = [
        " ".join(f"t{theme}w{word}" for word in random.integers(12, size=6)) for theme in themes
    ]
    words = read_text(pl.Series(texts)).words
    tfidf, topics = Content.fit(words, np.arange(3000), 0).describe(words)
    expected = TfidfVectorizer().fit_transform(texts)[:200]
    assert (tfidf[:200] @ tfidf[:200].T).toarray() == pytest.approx(
        (expected @ expected.T).toarray()
    )
    pairs = Counter(zip(themes, topics.argmax(axis=1), strict=True))
    assert sum(count for _, count in pairs.most_common(50)) > 0.95 * 3000
    assert len({topic for _, topic in pairs}) >= 35
