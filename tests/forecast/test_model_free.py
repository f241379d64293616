from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cascadence as cc
from cascadence.forecast import forecast_running
from cascadence.forecast.hawkes import Past, Process, estimate
from cascadence.forecast.outlook import LEVELS, Outlook
from cascadence.forecast.timelines import Questions, Timelines
from tests.forecast.invented import DAY, HOUR, cascade

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

STEADY = np.arange(1, 81) * 45.0


def forecast(seconds, age=HOUR, horizon=DAY, **settings):
    return forecast_running(seconds, [0, len(seconds)], [age], horizon, **settings).row(
        0, named=True
    )


@given(
    st.lists(st.floats(0, 1), max_size=40),
    st.sampled_from([1, 5000]),
    st.sampled_from([0, 0.001, 1, 60, HOUR, 400 * DAY]),
    st.sampled_from([0.001, 1, HOUR, 3000 * DAY]),
    st.sampled_from([0, 0.5, 1, 2]),
)
def test_every_answer_is_finite_and_ordered(shares, copies, age, ahead, missed):
    seconds = np.repeat(shares, copies) * age
    row = forecast(seconds, age, age + ahead, watched_from=np.array([missed * age]), size=100)
    assert len(seconds) == row["observed"] <= row["low"] <= row["predicted"] <= row["high"] < 1e12
    assert 0 <= row["p_double"] <= 1
    assert 0 <= row["p_size"] <= 1


def test_recovers_the_growth_of_a_simulated_process():
    """Pooling in bins, the estimate and the run forward, against a branching simulation."""
    process = replace(
        Process(),
        delay=200,
        delay_exponent=0.6,
        author_mark=20_000,
        onset=60,
        recency=0,
        fading=0,
        fading_by_age=0,
        later_fading=0,
        later_fading_by_age=0,
    )
    random, offspring = np.random.default_rng(0), 0.7
    generation, born = np.zeros(int(process.author_mark)), []
    while len(generation):
        parents = np.repeat(generation, random.poisson(offspring, len(generation)))
        generation = parents + process.delay * random.pareto(process.delay_exponent, len(parents))
        born.append(generation)
    seconds = np.sort(np.concatenate(born))
    originals = pl.DataFrame({"watched_from": [0.0]})
    timelines = Timelines(np.array([0, len(seconds)]), seconds, seconds * np.nan, originals)
    question = Questions(np.array([0]), np.array([1800.0]), np.array([6.0 * HOUR]))
    fitted = estimate(Past.of(timelines, question), question.horizon, process)
    assert fitted.infectiousness[0] == pytest.approx(offspring, rel=0.06)
    assert fitted.growth[0] == pytest.approx(
        np.sum((seconds > 1800) & (seconds <= 6 * HOUR)), rel=0.15
    )


def test_timing_tells_a_rising_cascade_from_a_spent_one():
    spent, steady, rising = (forecast(HOUR * (STEADY / HOUR) ** power) for power in (5, 1, 0.4))
    assert spent["predicted"] < steady["predicted"] < rising["predicted"]
    assert spent["p_double"] < 0.2 < 0.6 < rising["p_double"]


def test_a_large_account_that_has_just_reshared_raises_the_forecast():
    def predicted(place):
        followers = [100] * 81
        followers[place] = 5_000_000
        events = cascade(STEADY, followers=followers)
        return cc.forecast.predict(events, horizon="2h")["predicted"].item()

    assert predicted(78) > predicted(2)


def test_a_post_without_reshares_is_expected_to_get_few():
    for age in (0, 60, HOUR):
        assert forecast([], age)["predicted"] < 1


def test_a_missed_start_is_allowed_for():
    seconds = np.geomspace(60, 2 * HOUR, 2000)
    seen = seconds[seconds > 6900]

    def growth(seconds, **settings):
        row = forecast(seconds, 2 * HOUR, **settings)
        return row["predicted"] - row["observed"]

    whole, joined = growth(seconds), growth(seen, watched_from=np.array([6900]))
    assert 0.5 < joined / whole < 2
    assert growth(seen) < whole / 4


def test_one_reshare_in_a_glance_at_a_stream_is_no_boom():
    age = 11 * HOUR
    glance = forecast([age - 1], age, watched_from=np.array([age - 2]))
    # At that pace, the rest of the day would bring 23,400.
    assert glance["predicted"] < 200
    burst = forecast(np.linspace(age - 2, age, 20), age, watched_from=np.array([age - 2]))
    assert burst["predicted"] > 100 * glance["predicted"]


def test_the_only_reshare_of_a_missing_post_is_no_boom():
    lone = pl.select(id=pl.lit("b"), user=None, root=pl.lit("a"), time=pl.datetime(2024, 3, 1))
    assert cc.forecast.predict(lone)["predicted"].item() < 5


def test_chances_agree_with_the_interval():
    row = forecast(STEADY)
    chances = [forecast(STEADY, size=size)["p_size"] for size in (80, 81, 160, 10**6)]
    assert chances[0] == 1 > chances[1] > chances[2] == row["p_double"] > chances[3] >= 0
    assert forecast(STEADY, size=round(row["low"]))["p_size"] == pytest.approx(0.9, abs=0.01)
    assert forecast(STEADY, size=round(row["high"]))["p_size"] == pytest.approx(0.1, abs=0.01)


def test_chances_of_a_log_logistic_growth_are_exact():
    growth = np.array([1, 20, 5000])
    quantiles = np.tile(3 + np.log(LEVELS / (1 - LEVELS)) / 2, (3, 1))
    chances = Outlook(np.zeros(3, int), np.full(3, 3.0), quantiles).chance(growth)
    np.testing.assert_allclose(chances, 1 / (1 + ((growth + 0.5) / np.exp(3)) ** 2))


@pytest.mark.parametrize("modelled", [False, True])
def test_flat_arrays_give_each_cascade_its_own_answer(modelled, model):
    given = {"model": model if modelled else None, "size": 90}
    lists = [STEADY[::-1], [], STEADY[:9], STEADY[40:]]
    ages, missed = [HOUR, 50, 2 * DAY, 3000], np.array([0, 0, 0, 1800.0])
    offsets = np.cumsum([0, *map(len, lists)])
    rows = forecast_running(np.concatenate(lists), offsets, ages, DAY, watched_from=missed, **given)
    assert rows["observed"].to_list() == [80, 0, 9, 26]
    for index, row in enumerate(rows.iter_rows(named=True)):
        start = missed[index : index + 1]
        assert row == forecast(np.sort(lists[index]), ages[index], watched_from=start, **given)
    assert forecast_running([], [0], [], DAY, **given).is_empty()


def test_beats_seismic_and_no_growth_on_later_pheme_stories(shared):
    events = shared / "data/pheme/events.parquet"
    scores = cc.forecast.evaluate(events, observe=["10m", "1h"], since="2014-12-01").scores
    for _, rows in scores.group_by("observe"):
        error = dict(rows["method", "median_error"].iter_rows())
        assert error["hawkes"] < min(error["seismic"], error["no-growth"])
