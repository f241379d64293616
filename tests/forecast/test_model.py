from contextlib import nullcontext
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import cascadence as cc
from cascadence.base.errors import InsufficientDataError, SettingError
from cascadence.corpus import workspace
from cascadence.corpus.cluster import connect
from cascadence.forecast import evaluation, fitting
from tests.forecast import invented
from tests.forecast.invented import DAY, HOUR, at, cascade

EARLY = np.round(-900 * np.log1p(-np.arange(1, 41) / 41)).tolist()


@pytest.fixture(scope="module")
def backtest(past, model):
    return cc.forecast.evaluate(past, model, observe="1h")


def test_learns_what_only_the_authors_history_tells(backtest):
    scores = {row["method"]: row for row in backtest.scores.iter_rows(named=True)}
    assert scores["model"]["msle"] < min(scores["size-only"]["msle"], scores["hawkes"]["msle"]) / 3
    assert scores["model"]["auc"] > 0.95
    assert 0.7 < scores["model"]["coverage"] < 0.93


def test_scores_follow_their_definitions(past, model, backtest):
    posts = past.filter(pl.col("id") == pl.col("root")).select("root", posted="time")
    age = (pl.col("time") - pl.col("posted")).dt.total_seconds()
    rows = (
        past.join(posts, on="root")
        .filter(pl.col("posted") > model.training.last, pl.col("id") != pl.col("root"))
        .filter(pl.col("posted") + pl.duration(days=1) <= past["time"].max())
        .group_by("root")
        .agg(actual=(age <= DAY).sum())
        .join(cc.forecast.predict(past, model, observe="1h"), on="root")
        .filter(pl.col("observed") >= 10)
    )
    seen, actual, guess = (rows[name].to_numpy() for name in ("observed", "actual", "predicted"))
    logs = np.log2(np.maximum([guess - seen, actual - seen], 1))
    found = backtest.scores.row(0, named=True)
    assert found["cascades"] == rows.height
    assert found["msle"] == pytest.approx(np.mean((logs[0] - logs[1]) ** 2))
    assert found["median_error"] == pytest.approx(np.median(abs(guess - actual) / actual))
    assert found["coverage"] == pytest.approx(
        rows["actual"].is_between(rows["low"], rows["high"]).mean()
    )
    assert found["auc"] == pytest.approx(roc_auc_score(actual >= 2 * seen, rows["p_double"]))


def test_history_comes_from_the_model_and_from_earlier_rows(past, model):
    def growth(user, *earlier):
        events = pl.concat([*earlier, cascade(EARLY, "new", 60 * DAY, user, [150] * 41)])
        rows = cc.forecast.predict(events, model, observe="1h", since=at(60 * DAY))
        return rows["predicted"].item() - len(EARLY)

    assert growth("a1") > 4 * growth("a0")
    late = list(range(2 * HOUR, DAY, 900))
    lasting = [cascade(EARLY + late, f"p{day}", day * DAY, "newcomer") for day in (50, 52)]
    brief = [cascade(EARLY + late[:3], f"p{day}", day * DAY, "newcomer") for day in (50, 52)]
    assert growth("newcomer", *lasting) > 2 * growth("newcomer", *brief)


def test_rows_that_the_model_has_summed_are_not_counted_again(past, model):
    whole, recent = (
        cc.forecast.predict(events, model, observe="1h", since=at(30 * DAY))
        for events in (past, cc.read(past).between(since=at(20 * DAY)))
    )
    assert_frame_equal(whole, recent)


def test_only_finished_cascades_are_learned_from(past, model):
    times = past.filter(pl.col("id") == pl.col("root"), pl.col("time") < at(25 * DAY))["time"]
    finished = (
        times <= past.filter(pl.col("time") < at(25 * DAY))["time"].max() - (at(DAY) - at(0))
    ).sum()
    assert (model.training.cascades, model.training.unfinished) == (finished, len(times) - finished)
    with pytest.raises(InsufficientDataError, match="shorter --horizon"):
        cc.forecast.fit(past, horizon="60d")


def test_says_when_the_cascades_are_all_large(past, model):
    assert "large cascades only" not in repr(model)
    assert "large cascades only" in repr(cc.forecast.fit(past.filter(pl.len().over("root") > 50)))


def test_a_model_serves_no_time_beyond_its_horizon(model):
    with pytest.raises(SettingError, match="up to 24 hours"):
        cc.forecast.predict(cascade(EARLY), model, horizon="2d")


def test_a_saved_model_predicts_the_same(past, model, tmp_path):
    model.save(tmp_path / "model.json")
    assert_frame_equal(
        cc.forecast.predict(past, tmp_path / "model.json", observe="1h"),
        cc.forecast.predict(past, model, observe="1h"),
        check_exact=True,
    )


def test_a_model_of_format_1_keeps_its_forecasts():
    events = invented.corpus(4, seed=5).with_columns(pl.col("time") + pl.duration(days=50))
    rows = cc.forecast.predict(events, Path(__file__).with_name("format-1.json"), observe="1h")
    assert rows.sort("root")["predicted"].to_list() == pytest.approx(
        [12.6859, 9.2348, 41.753, 10.5296], rel=1e-4
    )


def test_a_backtest_without_a_past_scores_what_needs_no_fitting(past):
    backtest = cc.forecast.evaluate(past, since="2000-01-01", observe="1h")
    assert backtest.scores["method"].to_list() == ["hawkes", "seismic", "no-growth"]
    assert "Too few cascades" in repr(backtest)


def results(corpus):
    model = cc.forecast.fit(corpus)
    assert model.training.sampled
    return [
        cc.forecast.predict(corpus, observe="1h"),
        cc.forecast.predict(corpus, model, observe="1h", size=50),
        cc.forecast.curves(corpus, model),
        cc.forecast.evaluate(corpus, observe="1h").scores,
    ]


@pytest.mark.parametrize("clustered", [False, True])
def test_partitions_and_workers_change_nothing(monkeypatch, clustered):
    monkeypatch.setattr(fitting, "_EXAMPLES_OF_A_SIZE", 25)
    monkeypatch.setattr(evaluation, "_MOST_CASES", 25)
    events = invented.corpus(150, seed=1, days=10)
    expected = results(cc.read(events))
    monkeypatch.setattr(workspace, "_WORKING_COPIES", 2000)
    shuffled = events.sample(fraction=1, shuffle=True, seed=0)
    with connect("local") if clustered else nullcontext() as client:
        corpus = cc.read(shuffled, memory="1GB", client=client)
        assert len(corpus.partitions.pieces) > 2
        for found, wanted in zip(results(corpus), expected, strict=True):
            assert_frame_equal(found, wanted, check_exact=True)


def test_accuracy_and_coverage_on_weibo(shared):
    scores = cc.forecast.evaluate(shared / "data/weibo-ced/events.parquet").scores
    hour = {row["method"]: row for row in scores.filter(observe=HOUR).iter_rows(named=True)}
    assert hour["model"]["cascades"] == 436
    assert hour["size-only"]["msle"] == pytest.approx(1.23, abs=0.02)
    assert hour["model"]["msle"] <= 1.05
    assert scores.filter(method="model")["coverage"].is_between(0.75, 0.85).to_list() == [True] * 3
