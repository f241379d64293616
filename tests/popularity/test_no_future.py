"""Deleting later rows changes no feature, model or prediction; nor does how the data is split."""

import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import cascadence as cc
from tests.popularity.invented import day, planted, with_totals
from tests.popularity.test_features import features_of

TIME = pl.col("time")
FORMS = {
    "ids": lambda events: events,
    "text": lambda events: events.drop("root"),
    "totals": with_totals,
    "gaps": lambda events: events.filter(pl.int_range(pl.len()) % 7 > 0),
    "skewed": lambda events: events.with_columns(
        TIME.dt.truncate("6h") + pl.duration(hours=pl.int_range(pl.len()) % 3)
    ),
}


def saved(model, folder):
    model.save(folder / "model.json")
    return (folder / "model.json").read_bytes()


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=3, phases=[Phase.generate])
@given(seed=st.integers(0, 99), cut=st.floats(4, 9), horizon=st.sampled_from(["6h", None]))
def test_deleting_later_rows_changes_nothing(form, tmp_path_factory, seed, cut, horizon):
    whole = FORMS[form](planted(400, days=12, seed=seed)).sort("time")
    past = whole.filter(day(cut) > TIME)
    assert (
        features_of(past, horizon)
        .drop("count")
        .equals(features_of(whole, horizon).drop("count").head(past.height))
    )

    method, folder = ("default", "paper")[seed % 2], tmp_path_factory.mktemp("models")
    model = cc.popularity.fit(past, method, horizon=horizon)
    assert saved(model, folder) == saved(
        cc.popularity.fit(whole, method, horizon=horizon, until=day(cut)), folder
    )

    scores = cc.popularity.predict(whole, model)
    for kept in (past.head(100), whole.filter(day(cut + 1) > TIME)):
        kept = kept.filter(TIME.max() > TIME)
        assert_frame_equal(cc.popularity.predict(kept, model), scores.head(kept.height))


@pytest.mark.parametrize("form", ["ids", "text", "totals"])
def test_a_stored_history_goes_on_as_if_unbroken(events, form, tmp_path):
    whole = FORMS[form](events.filter((TIME - TIME.min().over("root")) < pl.duration(days=7)))
    cc.popularity.fit(whole, until=day(14)).save(tmp_path / "model.json")
    model = cc.popularity.load(tmp_path / "model.json")
    later = cc.popularity.predict(whole, model, since=day(14))
    for start in (10, 14):
        part = whole.filter(day(start) <= TIME)
        assert_frame_equal(cc.popularity.predict(part, model, since=day(14)), later)

    # A history that ends after the data makes every row be scored from the data alone.
    object.__setattr__(model.history, "end", day(99).timestamp())
    assert_frame_equal(cc.popularity.predict(whole, model, since=day(14)), later)


def test_a_model_carries_its_follows_but_never_later_ones(events):
    follows = pl.DataFrame({"follower": [f"x{number}" for number in range(50)]})
    follows = follows.with_columns(followee=pl.format("a{}", pl.int_range(50) % 10))
    corpus = cc.read(events, follows=follows)
    model = cc.popularity.fit(corpus, until=day(14))
    assert cc.popularity.predict(events, model).equals(cc.popularity.predict(corpus, model))

    dated = cc.read(events, follows=follows.with_columns(since=day(5)))
    model = cc.popularity.fit(dated, until=day(14))
    with_them, without = (
        cc.popularity.predict(data, model, until=day(5)) for data in (dated, events)
    )
    assert with_them.equals(without)


def test_earlier_rows_that_the_model_lacks_are_history(events, model):
    others = events.with_columns(
        id="new-" + events["id"], root="new-" + events["root"], user="new-" + events["user"]
    )

    def lead_of_the_favoured(rows):
        scores = cc.popularity.predict(rows, model, since=day(14)).join(others, on="id")
        posts = scores.filter(pl.col("id") == pl.col("root"), day(14.9) > TIME)
        favoured = pl.col("user").str.len_chars() == len("new-a0")
        high, low = (posts.filter(which)["p_reshared"].mean() for which in (favoured, ~favoured))
        return high - low

    assert lead_of_the_favoured(others) > lead_of_the_favoured(others.filter(day(14) <= TIME)) + 0.1


def answers(corpus):
    model = cc.popularity.fit(corpus, until=day(14))
    assert any("sample" in note for note in model.notes)
    done = cc.popularity.evaluate(corpus, folds=1)
    compared = cc.popularity.compare(corpus)
    return [
        cc.popularity.predict(corpus, model),
        *done.tables.values(),
        compared.gains,
        compared.promising,
    ]


def test_partitions_chunks_order_and_a_cluster_change_nothing(events, monkeypatch):
    from cascadence.corpus.cluster import connect

    rows = events.drop("root")
    monkeypatch.setattr("cascadence.popularity.model.MOST_TO_FIT", 600)
    expected = answers(cc.read(rows))
    with connect("local") as client:
        on_cluster = answers(cc.read(rows, client=client))
    monkeypatch.setattr("cascadence.popularity.messages._CHUNK_BYTES", 50_000)
    monkeypatch.setattr("cascadence.corpus.workspace._WORKING_COPIES", 5000)
    partitioned = cc.read(rows.reverse(), memory="1GB")
    assert len(partitioned.partitions.pieces) > 2
    for found in (on_cluster, answers(partitioned)):
        for one, other in zip(found, expected, strict=True):
            assert_frame_equal(one, other, check_exact=True)
