import polars as pl
import pytest

import cascadence as cc
from benchmarks.topics.spread_accuracy import RULE_3, coverage, folds, read_pheme, score
from cascadence.base.errors import InsufficientDataError


@pytest.fixture(scope="module")
def pheme(shared):
    return read_pheme(shared / "data/pheme")


def test_the_paper_s_result_repeats_and_a_constant_beats_it(pheme):
    pooled = cc.rate.study(pheme[0]).tables["pooled"]
    reference = {
        "R1": (7384, -0.673, -0.289, 0.788, 0.930),
        "R2_15": (6603, -0.670, -0.293, 0.811, 0.915),
        "R3_60": (7484, -0.679, -0.281, 0.509, 0.680),
    }
    for rule, figures in reference.items():
        row = pooled.filter(rule=rule).select("rows", "followers", "friends", "r2", "baseline_r2")
        assert row.row(0) == pytest.approx(figures, abs=0.0006)
    assert cc.rate.fit(pheme[0], "paper").scores["r2"] == pytest.approx(0.509, abs=0.0006)


def test_held_out_stories(pheme):
    corpus, events = pheme
    fitted = list(folds(corpus, "story", **RULE_3))
    deviance, *totals = score(events, fitted)
    assert deviance <= 1.2
    assert totals == pytest.approx([1, 1], abs=0.1)
    assert 0.7 <= coverage(fitted, runs=200) <= 0.9


def test_its_graph_joins_participants_only(pheme):
    corpus, events = pheme
    with pytest.raises(InsufficientDataError, match="participants only"):
        cc.simulate(corpus, "published", seeds=events["user"][0])
    rows = cc.rate.predict(corpus, "published").join(events, "id", how="semi")
    resharers = rows.filter(pl.col("id") != pl.col("root"))
    assert resharers["expected"].mean() == pytest.approx(1.97, abs=0.01)
