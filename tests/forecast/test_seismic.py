import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cascadence as cc
from tests.forecast.invented import cascade, seismic_by_quadrature


def seismic(events, observe, **settings):
    rows = cc.forecast.predict(events, method="seismic", observe=f"{observe}s", **settings)
    return rows.row(0, named=True)


def test_equals_the_r_package(shared):
    corpus = cc.read(shared / "data/seismic/events.parquet")
    reference = pl.read_csv(
        shared / "data/seismic/reference.csv", schema_overrides={"predicted_final_size": pl.Float64}
    )
    for (age,), rows in reference.group_by("time"):
        ours = cc.forecast.predict(corpus, method="seismic", observe=f"{age}s").sort("root")
        theirs = rows.sort("cascade")
        assert ours["observed"].to_list() == theirs["observed"].to_list()
        np.testing.assert_allclose(ours["predicted"], theirs["predicted_final_size"], rtol=1e-9)
        np.testing.assert_allclose(ours["infectiousness"], theirs["infectiousness"], rtol=1e-9)


@given(
    st.lists(st.tuples(st.integers(0, 400), st.integers(1, 90_000)), max_size=25),
    st.sampled_from([60, 600, 3600, 21_600]),
)
def test_equals_numerical_integration(reshares, age):
    reshares.sort(key=lambda reshare: reshare[0])
    seconds = [minute * 60 for minute, _ in reshares]
    followers = [50_000, *(count for _, count in reshares)]
    found = seismic(cascade(seconds, followers=followers), age)
    expected = seismic_by_quadrature([0, *seconds], followers, age)
    assert (found["infectiousness"], found["predicted"]) == pytest.approx(expected, rel=1e-7)


def test_a_missing_count_is_the_median_of_the_resharers_so_far():
    seconds = [10, 50, 200, 400, 5000]
    gaps = cascade(seconds, followers=[None, 900, None, 3000, 8000, 10**7])
    filled = cascade(seconds, followers=[3000, 900, 3000, 3000, 8000, 1])
    assert seismic(gaps, 600) == seismic(filled, 600)


@pytest.mark.parametrize("count", [None, 0])
def test_without_counts_all_have_the_mean_degree(count):
    seconds = [5, 10, 20, 30, 60, 90, 2000]
    expected = seismic(cascade(seconds, followers=[100] * 8), 3600)
    assert np.isfinite(expected["predicted"])
    assert seismic(cascade(seconds, followers=[count] * 8), 3600) == expected


def test_a_horizon_gives_part_of_the_final_growth():
    events = cascade(range(10, 600, 10), followers=[10**6] + [100] * 59)
    sizes = [seismic(events, 600, horizon=end)["predicted"] for end in ("11m", "1h", "30d", None)]
    assert 59 < sizes[0] < sizes[1] < sizes[2] < sizes[3] < np.inf
