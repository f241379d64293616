import pytest
from polars.testing import assert_frame_equal

import cascadence as cc


def answers(corpus):
    model = cc.rate.fit(corpus, sample=4000)
    assert any("sample" in note for note in model.notes)
    return [
        model.coefficients,
        cc.rate.fit(corpus, "paper").coefficients,
        cc.rate.predict(corpus, model),
        cc.simulate(corpus, followers=100, runs=50).runs,
        cc.simulate(corpus, seeds="u1", rates=0.05, runs=50).runs,
        *cc.rate.study(corpus).tables.values(),
        *cc.rate.study(corpus, by="topic", sets=3).tables.values(),
    ]


@pytest.fixture(scope="module")
def in_memory(generated):
    return answers(cc.read(generated.events, follows=generated.follows))


def assert_same(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert_frame_equal(one, other, rel_tol=1e-9, abs_tol=1e-12)


def test_partitions_and_row_order_change_nothing(generated, in_memory, monkeypatch):
    monkeypatch.setattr("cascadence.corpus.workspace._WORKING_COPIES", 800)
    corpus = cc.read(generated.events.reverse(), follows=generated.follows.reverse(), memory="1GB")
    assert len(corpus.partitions.pieces) > 2
    assert_same(answers(corpus), in_memory)


def test_a_cluster_changes_nothing(generated, in_memory):
    from cascadence.corpus.cluster import connect

    with connect("local") as client:
        corpus = cc.read(generated.events, follows=generated.follows, client=client)
        assert_same(answers(corpus), in_memory)
