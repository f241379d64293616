"""Real files from other projects, against counts made with plain Python."""

import polars as pl
import pytest

import cascadence as cc

COUNTS = {
    "twitter-v1/pheme-thread/retweets.json": (124, 1, 124),
    "twitter-v1/rtweet_ts_plot1.json": (78, 47, 6),
    "twitter-v1/tweepy_testgetretweets.json": (15, 1, 15),
    "twitter-v1/twitter-to-sqlite_tweets.json": (1, 1, 1),
    "twitter-v2/2sets.jsonl": (145, 60, 19),
    "twitter-v2/brexit.jsonl": (67, 39, 17),
    "twarc-csv/brexit.csv": (67, 39, 17),
    "twitter-v2/flat.jsonl": (47, 31, 4),
    "twitter-v2/noflat.jsonl": (47, 31, 4),
    "twitter-v2/withheld.jsonl": (83, 63, 10),
    "twarc-csv/withheld.csv": (83, 63, 10),
    "twitter-v2/streaming_output_with_error.jsonl": (0, 0, 0),
    "twitwi-csv/bluesky-posts-export.csv": (2, 2, 1),
    "zeeschuimer/twitter-test.ndjson": (0, 0, 0),
    "jetstream/expected_v1.jsonl": (15, 15, 1),
    "mastodon/status_reblogged_by.jsonl": (2, 2, 1),
    "weibo": (100, 1, 100),
}


@pytest.fixture
def sample(shared):
    return lambda name, **options: cc.read(shared / "samples" / name, **options)


def reposts(corpus):
    return corpus.events.filter(pl.col("kind") == "repost", pl.col("origin") == "observed")


@pytest.mark.parametrize("name", COUNTS)
def test_counts(sample, name):
    audit = cc.inspect(sample(name))
    assert (audit.reshares, audit.reshared_cascades, audit.largest_cascade) == COUNTS[name]


def test_notes_on_twitter(sample, shared):
    assert reposts(sample("twitter-v1/tweepy_testgetretweets.json"))["user"].n_unique() == 14
    assert "1169246717864136705" in sample("twitter-v1/twitter-to-sqlite_tweets.json").events["id"]
    follows = shared / "samples/twitter-v1/pheme-thread/who-follows-whom.dat"
    assert sample("twitter-v1/pheme-thread/retweets.json", follows=follows).follow_edges.rows == 263
    search = sample("twitter-v1/rtweet_ts_plot1.json")
    quotes = search.events.filter(kind="quote")["id"]
    assert reposts(search)["root"].is_in(quotes.implode()).sum() == 20
    broken = cc.inspect(sample("twitter-v2/streaming_output_with_error.jsonl"))
    assert (broken.events, sum(broken.skipped.values())) == (7, 1)
    browsed = cc.inspect(sample("zeeschuimer/twitter-test.ndjson"))
    assert (browsed.events, browsed.quotes) == (104, 24)
    tags = cc.inspect(sample("tags/sample-data.csv"))
    assert tags.reshares == 8
    assert any("a guess" in sentence for sentence in tags.sentences)


@pytest.mark.parametrize("name", ["twitter-v2/withheld.jsonl", "twarc-csv/withheld.csv"])
def test_missing_originals(sample, name):
    # 38 retweets come without their original, but 8 of those originals are results of their own.
    corpus = sample(name)
    missing = corpus.events.filter(origin="placeholder")["id"]
    assert reposts(corpus)["root"].is_in(missing.implode()).sum() == 30


@pytest.mark.parametrize(
    "names",
    [
        ("twitter-v2/brexit.jsonl", "twarc-csv/brexit.csv"),
        ("twitter-v2/withheld.jsonl", "twarc-csv/withheld.csv"),
        ("twitter-v2/flat.jsonl", "twitter-v2/noflat.jsonl"),
    ],
)
def test_forms_of_one_collection_agree(sample, names):
    second = pl.col("time").dt.truncate("1s")
    columns = ("id", "root", "user", "name", "origin", "reshares", "text", second)
    one, other = (sample(name).events.select(columns).rows() for name in names)
    assert one == other


@pytest.mark.parametrize(("name", "what"), [("users", "user profiles"), ("counts", "counts of")])
def test_files_that_are_not_posts_are_named(sample, name, what):
    with pytest.raises(cc.CascadenceError, match=what):
        sample(f"twitter-v2/{name}.jsonl")


def test_notes_on_other_platforms(sample):
    stream = cc.inspect(sample("jetstream/expected_v1.jsonl"))
    assert (stream.recorded_parents, stream.events - stream.reshares, stream.follows) == (6, 17, 6)
    weibo = sample("weibo")
    parents = reposts(weibo).filter(pl.col("parent") != pl.col("root"))["parent"]
    assert parents.is_in(reposts(weibo)["id"].implode()).value_counts(sort=True).rows() == [
        (False, 54),
        (True, 24),
    ]
    paths = cc.inspect(sample("casflow/dataset.txt"))
    assert (paths.cascades, paths.events) == (30, 7147)
