import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cascadence as cc
from cascadence.synthetic import accounts, corpora, generate, single_cascade, write_generated

IS_RESHARE = pl.col("id") != pl.col("root")


@pytest.fixture(scope="module")
def corpus():
    return generate(30_000, seed=3)


def with_parents(events):
    parents = events.select(pl.all().name.prefix("parent_"))
    return events.filter(IS_RESHARE).join(
        parents, left_on="true_parent", right_on="parent_id", how="left"
    )


@pytest.mark.parametrize("size", [1, 2, 77, 5000])
def test_gives_exactly_the_events_asked_for(size):
    assert generate(size).events["id"].n_unique() == size


def test_the_seed_alone_decides_the_rows():
    assert_frame_equal(generate(800, seed=1).events, generate(800, seed=1).events)
    assert not generate(800, seed=1).events.equals(generate(800, seed=2).events)
    plain = generate(800, seed=1, text=False, recorded=0.5).events.drop("parent")
    assert_frame_equal(plain, generate(800, seed=1).events.drop("text", "name"))


def test_every_parent_is_an_earlier_event_of_the_same_cascade(corpus):
    links = with_parents(corpus.events)
    assert links["parent_root"].equals(links["root"])
    assert (links["parent_time"] < links["time"]).all()
    assert corpus.events.select("root", "user").is_unique().all()
    assert 0.25 < (links["true_parent"] != links["root"]).mean() < 0.45


def test_counts_are_those_of_the_follow_graph(corpus):
    events, follows = corpus
    assert follows.is_unique().all()
    assert (follows["follower"] != follows["followee"]).all()
    for column, end in (("followers", "followee"), ("friends", "follower")):
        degrees = dict(follows.group_by(end).len().iter_rows())
        assert events[column].to_list() == [degrees.get(user, 0) for user in events["user"]]
        assert max(degrees.values()) > 30 * pl.Series(degrees.values()).median()


def test_most_resharers_follow_their_parent(corpus):
    links = with_parents(corpus.events).select(follower="user", followee="parent_user")
    assert 0.8 < links.join(corpus.follows, on=links.columns).height / links.height < 0.95


def test_time_has_weeks_and_a_daily_rhythm(corpus):
    time = corpus.events["time"]
    assert (time.max() - time.min()).days >= 40
    assert (time.dt.hour() == 16).sum() > 3 * (time.dt.hour() == 4).sum()


def test_topic_and_wording_matter(corpus):
    posts = corpus.events.with_columns(reshared=pl.len().over("root") > 1).filter(~IS_RESHARE)

    def share(condition):
        return posts.filter(condition)["reshared"].mean()

    text = pl.col("text").str
    assert share(text.starts_with("Breaking")) > share(text.starts_with("Hmm")) + 0.1
    assert share(pl.col("topic") == "weather") > share(pl.col("topic") == "food") + 0.1
    assert posts["name"].str.starts_with("demo_").all()


def test_recorded_parents_are_true_ones():
    reshares = generate(4000, recorded=0.3).events.filter(IS_RESHARE)
    assert reshares["parent"].count() / reshares.height == pytest.approx(0.3, abs=0.04)
    assert (reshares["parent"] == reshares["true_parent"]).all()


def test_chunks_on_disk_are_the_same_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(corpora, "_CHUNK_EVENTS", 1000)
    monkeypatch.setattr(accounts, "_EDGES_AT_ONCE", 5000)
    write_generated(tmp_path, 5000, seed=4)
    for name, table in generate(5000, seed=4)._asdict().items():
        assert len(list((tmp_path / name).iterdir())) > 2
        assert_frame_equal(pl.read_parquet(tmp_path / name), table, check_row_order=False)
    links = with_parents(pl.read_parquet(tmp_path / "events"))
    assert links["parent_root"].equals(links["root"])


def test_a_single_cascade_keeps_its_true_parents_when_read():
    events = single_cascade(3000)
    assert (with_parents(events).select(pl.col("parent_time") <= pl.col("time"))).to_series().all()
    assert cc.read(events).events["id"].equals(events["id"])


def test_refuses_an_impossible_recipe():
    with pytest.raises(cc.CascadenceError, match="accounts cannot be 1"):
        generate(10, accounts=1)
