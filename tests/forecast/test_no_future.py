"""Nothing after the observation time changes a forecast."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import cascadence as cc
from tests.forecast.invented import DAY, HOUR, at, cascade

# Age, parent (any row, even a later one, or one that is absent), account and follower count.
RESHARES = st.tuples(
    st.integers(0, 120),
    st.none() | st.integers(0, 25),
    st.none() | st.integers(0, 8),
    st.none() | st.integers(0, 10**6),
)


@given(st.lists(RESHARES, min_size=2, max_size=20), st.booleans())
def test_later_rows_of_the_cascade(model, reshares, has_original):
    minutes, parents, users, followers = zip((5, None, 0, None), *reshares, strict=True)
    events = cascade([60 * minute for minute in minutes], followers=[900, *followers])
    ids = ["r", *(f"r-{number:05}" for number in range(30))]
    links = [None if parent is None else ids[parent] for parent in (None, *parents)]
    events = events.with_columns(
        parent=pl.Series(links, dtype=pl.String),
        user=pl.Series([0, *users], dtype=pl.Int64).cast(pl.String),
    )[0 if has_original else 1 :]
    end = cc.read(events).events["time"][0] + (at(HOUR) - at(0))
    whole, early = cc.read(events), cc.read(events.filter(pl.col("time") <= end))
    for settings in ({}, {"model": model}, {"method": "seismic"}):
        assert_frame_equal(
            cc.forecast.predict(whole, observe="1h", **settings),
            cc.forecast.predict(early, observe="1h", **settings),
            rel_tol=1e-12,
        )


@pytest.mark.parametrize("number", [100, 330, 450])
def test_later_rows_of_any_cascade(past, model, number):
    root = f"c{number:04}"
    end = past.filter(id=root)["time"].item() + (at(HOUR) - at(0))
    whole, early = (
        cc.forecast.predict(events, model, observe="1h").filter(root=root)
        for events in (past, past.filter(pl.col("time") <= end))
    )
    assert_frame_equal(whole, early, check_exact=True)


def test_until_hides_later_rows_from_a_fit(past, model, tmp_path):
    model.save(tmp_path / "until.json")
    cc.forecast.fit(past.filter(pl.col("time") < at(25 * DAY))).save(tmp_path / "cut.json")
    assert (tmp_path / "until.json").read_bytes() == (tmp_path / "cut.json").read_bytes()


@pytest.mark.parametrize("origin", ["observed", "embedded"])
def test_totals_and_the_counts_of_embedded_copies(model, origin):
    def predict(total, followers):
        rest = [None] * 30
        events = cascade(
            range(60, 1860, 60),
            followers=[followers if origin == "embedded" else 500] + [200] * 30,
            reshares=[total, *rest],
            origin=[origin, *rest],
        )
        return [cc.forecast.predict(events, given, observe="1h").row(0) for given in (None, model)]

    assert predict(30, 10) == predict(90_000, 10**7)


def test_a_post_known_only_from_later_reshares_is_not_forecast():
    hidden = cascade([2 * HOUR], "hidden", origin=["embedded", "observed"])
    events = pl.concat([hidden, cascade([60], "seen", origin="observed")])
    assert cc.forecast.predict(events, observe="1h")["root"].to_list() == ["seen"]
