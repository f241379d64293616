import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cascadence as cc
from cascadence.base.errors import InsufficientDataError, SettingError
from tests.forecast.invented import DAY, HOUR, at, cascade

STEADY = range(45, HOUR + 1, 45)


def test_now_is_the_last_event_or_until():
    events = cascade(STEADY)
    rows = cc.forecast.predict(events)
    assert rows.columns[:5] == ["root", "observed", "predicted", "low", "high"]
    assert rows.select("observed", "age", "horizon").row(0) == (80, HOUR, DAY)
    later = cc.forecast.predict(events, until=at(5 * HOUR))
    assert later["age"].item() == 5 * HOUR
    assert later["predicted"].item() < rows["predicted"].item()


def test_a_cascade_past_the_horizon_keeps_its_count_and_comes_last(caplog):
    events = pl.concat([cascade([5, 30 * HOUR], "old"), cascade(STEADY, "young", 2 * DAY)])
    rows = cc.forecast.predict(events, size=2)
    assert rows["root"].to_list() == ["young", "old"]
    assert rows.row(1)[1:7] == (2, 2, 2, 2, 0, 1)
    assert "Past the horizon of 24 hours" in caplog.text


def test_a_young_cascade_in_a_live_corpus_is_forecast_from_its_own_age(caplog):
    posts = [cascade(range(10, 2 * HOUR, 10), f"c{number}") for number in range(6)]
    events = pl.concat([*posts, cascade(range(10, 601, 10), "young", 2 * HOUR - 600)])
    rows = cc.forecast.predict(events, observe="1h")
    assert rows.filter(root="c0")["age"].item() == HOUR
    assert_frame_equal(rows.filter(root="young"), cc.forecast.predict(events).filter(root="young"))
    assert "Younger than 1 hour" in caplog.text


def test_a_lone_cascade_is_watched_for_as_long_as_the_user_says(caplog):
    events = cascade(range(10, 601, 10))
    assert cc.forecast.predict(events, observe="1h")["age"].item() == HOUR
    assert "taken as silence" in caplog.text
    assert cc.forecast.predict(events, observe="1h", until=at(700))["age"].item() == 700


def test_says_when_the_data_is_a_sample(caplog):
    cc.forecast.predict(cascade([10, 20], reshares=[900, None, None]))
    assert "holds 2 reshares, and the platform reports 900" in caplog.text


def test_placeholders_are_not_reshares():
    events = cascade([10, 20, 30], parent=[None, "r", "gone", "lost"])
    assert cc.forecast.predict(events)["observed"].item() == 3


def test_a_post_older_than_the_data_gets_the_model_free_forecast(model, caplog):
    events = cascade(range(HOUR, 2 * HOUR, 60), origin=["embedded"] + ["observed"] * 60)
    assert_frame_equal(cc.forecast.predict(events, model), cc.forecast.predict(events))
    assert "Posted before the data begins" in caplog.text


@pytest.mark.parametrize("modelled", [False, True])
def test_curves_rise_from_the_count_to_the_forecast(past, model, modelled):
    settings = {"model": model if modelled else None, "observe": "30m", "since": at(30 * DAY)}
    curves, forecasts = cc.forecast.curves(past, **settings), cc.forecast.predict(past, **settings)
    band = pl.col("low", "predicted", "high")
    assert curves.select(band.diff().over("root")).min().min_horizontal().item() >= 0
    assert curves.select(pl.col("predicted").is_between("low", "high").all()).item()
    first, last = (curves.unique("root", keep=end).sort("root") for end in ("first", "last"))
    assert (first["high"] == first["observed"]).all()
    assert_frame_equal(last, forecasts.select(last.columns).sort("root"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"observe": "2d"}, "longer --horizon"),
        ({"observe": "60"}, "with its unit"),
        ({"method": "magic"}, "Choose from"),
        ({"method": "seismic", "size": 5}, "no chances"),
        ({"method": "seismic", "model": "model.json"}, "uses no model"),
        ({"size": 0}, "1 or more"),
    ],
)
def test_settings_that_cannot_be_honoured(settings, message):
    with pytest.raises(SettingError, match=message):
        cc.forecast.predict(cascade(STEADY), **settings)


def test_an_empty_period(model):
    for given in (None, model):
        with pytest.raises(InsufficientDataError, match="--since"):
            cc.forecast.predict(cascade(STEADY), given, since="2030-01-01")


def test_dates_without_a_time_of_day_give_no_forecast():
    events = cascade(range(60, 3 * DAY, HOUR)).with_columns(pl.col("time").dt.truncate("1d"))
    for forecast in (cc.forecast.predict, cc.watch):
        with pytest.raises(InsufficientDataError, match="same time of day"):
            forecast(events)
    assert "times of day" in str(cc.inspect(events))


def test_a_post_of_unknown_age_is_pointed_out(caplog):
    cc.forecast.predict(cascade(STEADY).filter(pl.col("id") != pl.col("root")))
    assert "time of posting is unknown for 1 cascade" in caplog.text


def test_a_replayed_table_ends_where_a_forecast_does():
    events, until = cascade(STEADY), at(5 * HOUR)
    watched, forecast = cc.watch(events, until=until), cc.forecast.predict(events, until=until)
    assert watched.risers["predicted"].item() == pytest.approx(forecast["predicted"].item())


@pytest.mark.parametrize("until", [None, at(9 * DAY)])
def test_choosing_cascades_does_not_move_the_end_of_the_data(until):
    corpus = cc.read(pl.concat([cascade(STEADY, "old"), cascade(STEADY, "new", 20 * DAY)]))
    rows = cc.forecast.predict(corpus.labelled("id", "old"), until=until)
    assert rows["root", "observed", "predicted"].rows() == [("old", 80, 80)]
