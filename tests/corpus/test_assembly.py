from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import cascadence as cc
from cascadence.base.errors import InputError, InsufficientDataError
from tests.trees.awkward import START, awkward


def table(*rows, columns=("id", "time", "root", "parent")):
    frame = pl.DataFrame(rows, columns, orient="row", infer_schema_length=None)
    return frame.with_columns(time=START + pl.duration(seconds="time"))


def column(corpus, name):
    return dict(corpus.events.select("id", name).rows())


def test_order_is_original_then_time_then_id_and_a_child_follows_its_parent():
    events = table(
        ("early", 0, "o", None), ("o", 5, "o", None), ("b", 9, "o", None), ("a", 9, "o", None),
        ("child", 6, "o", "a"), ("grandchild", 7, "o", "child"),
    )  # fmt: skip
    corpus = cc.read(events)
    assert corpus.events["id"].to_list() == ["o", "early", "a", "child", "grandchild", "b"]
    assert column(corpus, "time") == dict(events.select("id", "time").rows())
    assert next(corpus.map(lambda batch: batch.seconds.tolist(), "")) == [0, 0, 4, 4, 4, 4]


def test_a_loop_of_parents_is_cut_at_its_earliest_event():
    corpus = cc.read(
        table(("o", 0, "o", None), ("a", 1, "o", "c"), ("b", 2, "o", "a"), ("c", 3, "o", "b"))
    )
    assert column(corpus, "parent") == {"o": None, "a": None, "b": "a", "c": "b"}


def test_missing_originals_and_parents_become_placeholders():
    corpus = cc.read(table(("a", 10, "o", "gone"), ("b", 20, "o", "gone")))
    events = corpus.events
    assert events.select("id", "origin", "user").rows()[:2] == [
        ("o", "placeholder", None),
        ("gone", "placeholder", None),
    ]
    assert START + timedelta(seconds=9) < events["time"][0] <= events["time"][1] < events["time"][2]
    assert (corpus.census.events, corpus.census.reshares) == (2, 2)
    assert cc.shape(corpus).select("depth", "reshares").row(0) == (2, 2)


@pytest.mark.parametrize("trusted", [True, False])
def test_a_placeholder_is_dated_by_its_id_where_ids_tell_the_time(trusted):
    def snowflake(moment):
        return str((round(moment.timestamp() * 1000) - 1_288_834_974_657) << 22)

    posted = datetime(2024, 2, 1, tzinfo=UTC)
    child = snowflake(START + timedelta(days=0 if trusted else 9))
    time = cc.read(table((child, 0, snowflake(posted), None))).events["time"][0]
    assert time == (posted if trusted else START - timedelta(milliseconds=1))


def test_roots_come_from_parents_and_from_roots_that_are_reshares():
    only_parents = table(
        ("o", 0, None), ("a", 1, "o"), ("b", 2, "a"), columns=("id", "time", "parent")
    )
    chained = only_parents.rename({"parent": "root"})
    for events in (only_parents, chained):
        corpus = cc.read(events)
        assert set(column(corpus, "root").values()) == {"o"}
        assert column(corpus, "parent")["b"] == "a"


def test_quotes_start_their_own_cascades_unless_folded():
    events = table(
        ("o", 0, "o", None, "post"), ("q", 1, "o", "o", "quote"), ("a", 2, "o", "q", "repost"),
        ("b", 3, "o", "a", "repost"), ("c", 4, "o", "o", "repost"), ("d", 5, "q", None, "repost"),
        columns=("id", "time", "root", "parent", "kind"),
    )  # fmt: skip
    assert column(cc.read(events), "root") == {"o": "o", "c": "o", **dict.fromkeys("qabd", "q")}
    folded = cc.read(events, fold_quotes=True)
    assert set(column(folded, "root").values()) == {"o"}
    assert column(folded, "parent") == {"o": None, "q": "o", "a": "q", "b": "a", "c": "o", "d": "q"}
    assert cc.read(folded.events).events.equals(folded.events)


def test_overlapping_and_shuffled_input_gives_the_same_corpus():
    events = awkward(0, recorded=0.5)[0]
    again = cc.read([events.reverse(), events.head(10).drop("friends")])
    assert again.events.equals(cc.read(events).events)
    assert again.provenance.duplicates == 10


def test_different_events_with_one_id_are_refused():
    events = table(
        ("1", 0, "1", "ann"),
        ("2", 1, "1", "bo"),
        ("2", 5, "1", "cy"),
        columns=("id", "time", "root", "user"),
    )
    with pytest.raises(InputError, match="share the id '2'"):
        cc.read(events)


def test_until_equals_never_having_had_the_later_rows():
    events = awkward(3, recorded=0.6)[0]
    cut = events["time"].sort()[len(events) // 2]
    assert (
        cc.read(events)
        .between(until=cut)
        .events.equals(cc.read(events.filter(pl.col("time") < cut)).events)
    )
    with pytest.raises(InsufficientDataError, match="The data runs from"):
        cc.read(events).between(since="2100-01-01")


def test_trees_stand_for_their_corpus():
    events = awkward(1)[0]
    trees = cc.reconstruct(events, "pdi")
    assert cc.inspect(trees) == cc.inspect(events)
    assert cc.forecast.predict(trees).equals(cc.forecast.predict(events))


def test_a_cascade_cut_by_until_is_not_called_a_sample():
    events = table(*[(f"e{n}", n, "e0", None) for n in range(10)])
    corpus = cc.read(events.with_columns(reshares=pl.when(pl.col("id") == "e0").then(9)))
    said = str(cc.inspect(corpus.between(until=START + timedelta(seconds=3))))
    assert "after --until" in said
    assert "sample" not in said
