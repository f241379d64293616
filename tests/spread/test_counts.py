from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import cascadence as cc
from cascadence.base.errors import InsufficientDataError, SettingError
from cascadence.spread.dispersion import count_quantile, fit_dispersion
from cascadence.spread.regression import fit_law
from tests.spread.planted import START, TRUTH, planted

ORIGINAL = pl.col("id") == pl.col("root")


def against_truth(model):
    rows = model.coefficients
    truth = [TRUTH.get(key, 0.0) for key in rows.select("role", "term").rows()]
    return rows.with_columns(truth=pl.Series(truth))


def with_predictions(events, model):
    return events.join(cc.rate.predict(events, model).drop("root", "user"), "id")


def test_the_fit_recovers_coefficients_and_dispersion(model):
    rows = against_truth(model)
    assert set(TRUTH) <= set(rows.select("role", "term").rows())
    assert ((rows["coefficient"] - rows["truth"]).abs() < 3.5 * rows["standard_error"]).all()
    assert (rows.filter(term="followers")["standard_error"] < 0.03).all()
    for laws in model.laws.values():
        assert laws[-1].dispersion == pytest.approx(0.8, rel=0.2)


def test_intervals_cover_the_coefficients():
    rows = pl.concat(against_truth(cc.rate.fit(planted(400, seed))) for seed in range(40))
    covered = pl.col("truth").is_between("coefficient_low", "coefficient_high").mean()
    for share in rows.group_by("role").agg(covered)["truth"]:
        assert 0.72 <= share <= 0.92


def test_predictions_and_their_intervals_hold_on_new_events(model):
    fresh = planted(2000, seed=1)
    children = fresh["parent"].rename("id").value_counts()
    rows = with_predictions(fresh, model).join(children, "id", how="left").fill_null(0)
    assert (rows["expected"] / rows["mean"]).log().abs().mean() < 0.08
    busy = rows.filter(pl.col("expected") > 8)
    inside = busy.select(pl.col("count").is_between("expected_low", "expected_high").mean()).item()
    assert 0.76 < inside < 0.92


def test_recent_events_do_not_lower_the_rates():
    young = planted(6000, days=1, wait=4 * 3600)
    rows = with_predictions(young, cc.rate.fit(young))
    direct = young.filter(pl.col("parent") == pl.col("root")).height
    assert direct < 0.8 * young.filter(ORIGINAL)["mean"].sum()
    # Waits beyond the data's one day cannot be known: 4% of all.
    for part in (rows.filter(ORIGINAL), rows.filter(~ORIGINAL)):
        assert 0.88 < part["expected"].sum() / part["mean"].sum() < 1.1


def test_an_account_s_record_is_used_only_where_it_tells(model):
    assert all(records.is_empty() for records in model.records.values())
    events = planted(3000, talent=1.0)
    middle = START + timedelta(days=300)
    rows = with_predictions(events, cc.rate.fit(cc.read(events).between(until=middle)))
    later = rows.filter(ORIGINAL, pl.col("time") > middle)
    per_audience = later.select(pl.col("expected", "mean") / pl.col("followers") ** 0.6)
    assert per_audience.corr()[0, 1] > 0.85


def test_nothing_sees_the_future(events, model):
    cut = events.filter(~ORIGINAL)["time"].sort()[5000]
    early = events.filter(pl.col("time") < cut)
    assert_frame_equal(
        cc.rate.fit(cc.read(events).between(until=cut)).coefficients,
        cc.rate.fit(early).coefficients,
    )
    whole = cc.rate.predict(events, model).join(early, "id", how="semi")
    assert_frame_equal(whole, cc.rate.predict(early, model), check_row_order=False)


def test_whichever_counts_there_are_get_used(events, model):
    def terms(frame):
        return cc.rate.fit(frame).coefficients.filter(role="original")["term"].to_list()

    assert terms(events.drop("followers")) == ["intercept", "friends"]
    assert terms(events.with_columns(friends="followers")) == ["intercept", "followers"]
    assert terms(events.drop("followers", "friends")) == ["intercept"]
    for lacking in (["friends"], ["followers", "friends"]):
        rows = with_predictions(events.drop(lacking), model)
        assert rows["expected"].sum() == pytest.approx(rows["mean"].sum(), rel=0.06)


def test_placeholders_and_embedded_originals_do_not_raise_rates(events):
    reshared = events.filter(ORIGINAL, pl.col("id").is_in(events["parent"].implode()))["id"]
    extra = events.filter(pl.col("root").is_in(reshared.implode())).with_columns(
        pl.col("id", "root", "parent") + "x"
    )
    plain = cc.rate.fit(events).laws["original"][0]
    both = pl.concat([events, extra.filter(~ORIGINAL)])
    model = cc.rate.fit(both)
    assert model.laws["original"][0].base == pytest.approx(plain.base, rel=1e-3)
    assert cc.rate.predict(both, model).height == both.height
    origin = pl.when(ORIGINAL).then(pl.lit("embedded")).otherwise(pl.lit("observed"))
    both = pl.concat(
        [events.with_columns(origin=pl.lit("observed")), extra.with_columns(origin=origin)]
    )
    assert cc.rate.fit(both).laws["original"][0].base == pytest.approx(plain.base, rel=1e-3)


@pytest.mark.parametrize("parents", ["learned", "pdi", "exponential"])
@pytest.mark.parametrize("method", ["count", "paper"])
def test_a_circular_fit_is_refused(events, parents, method):
    with pytest.raises(InsufficientDataError, match=r"circular.*--follows"):
        cc.rate.fit(events, method, parents=parents, ignore_recorded=True)


def test_evidence_that_is_unused_or_slight_is_no_way_round(generated, events):
    with pytest.raises(InsufficientDataError, match="does not use the follow edges"):
        cc.rate.fit(cc.read(generated.events, follows=generated.follows), parents="pdi")
    with pytest.raises(InsufficientDataError, match="circular"):
        cc.rate.fit(cc.read(generated.events, follows=generated.follows.head(5)))
    with pytest.raises(InsufficientDataError, match="circular"):
        cc.rate.fit(
            events.with_columns(parent=pl.when(pl.col("id").str.ends_with("7")).then("parent"))
        )


def test_missing_reshares_are_pointed_out(events):
    held = pl.when(ORIGINAL).then(pl.len().over("root") - 1)
    for times, notes in ((1, 0), (10, 1)):
        model = cc.rate.fit(events.with_columns(reshares=times * held))
        assert sum("platform reports" in note for note in model.notes) == notes


def test_reshares_after_until_are_not_called_missing(events):
    whole = events.with_columns(reshares=pl.when(ORIGINAL).then(pl.len().over("root") - 1))
    # Every post at once, so that the cut falls early in all their lives.
    start = events["time"].min()
    young = whole.with_columns(time=start + (pl.col("time") - pl.col("time").min().over("root")))
    model = cc.rate.fit(cc.read(young).between(until=young.filter(~ORIGINAL)["time"].median()))
    assert not any("platform reports" in note for note in model.notes)


def test_stars_give_originals_everything(events):
    model = cc.rate.fit(events.drop("parent"), parents="star")
    rows = with_predictions(events, model)
    assert rows.filter(~ORIGINAL)["expected"].max() == 0
    assert rows["expected"].sum() == pytest.approx(events.filter(~ORIGINAL).height, rel=0.02)


def test_tiny_corpora_and_bad_settings(events):
    pair = events.filter(pl.col("root") == events.filter(~ORIGINAL)["root"][0]).head(2)
    assert cc.rate.predict(pair, cc.rate.fit(pair))["expected"].to_list() == pytest.approx(
        [1, 0], abs=0.2
    )
    with pytest.raises(InsufficientDataError, match="no reshares"):
        cc.rate.fit(events.filter(ORIGINAL))
    with pytest.raises(SettingError, match="--method paper"):
        cc.rate.fit(events, features="followers")


def test_a_saved_model_predicts_and_reads_the_same(tmp_path):
    events = planted(800, talent=1.0)
    for method in ("count", "paper"):
        model = cc.rate.fit(events, method)
        model.save(tmp_path / "model")
        assert_frame_equal(
            cc.rate.predict(events, tmp_path / "model"), cc.rate.predict(events, model)
        )
        assert repr(cc.rate.load(tmp_path / "model")) == repr(model)


def test_the_regression_equals_scikit_learn_s():
    from sklearn.linear_model import PoissonRegressor

    random = np.random.default_rng(0)
    counts = random.integers(1, 1000, (3000, 2))
    maturity = random.uniform(0.2, 1, 3000)
    children = random.poisson(maturity * 0.1 * counts[:, 0] ** 0.6 * counts[:, 1] ** -0.2)
    rows = pl.DataFrame(counts, ["followers", "friends"]).with_columns(
        children=children, drawn=children, maturity=maturity, cascade=np.arange(3000)
    )
    law = fit_law(rows, ["followers", "friends"])
    oracle = PoissonRegressor(alpha=0, tol=1e-9).fit(np.log(counts), children / maturity, maturity)
    assert list(law.exponents.values()) == pytest.approx(oracle.coef_, abs=1e-4)
    assert np.log(law.base) == pytest.approx(oracle.intercept_, abs=1e-3)


@pytest.mark.parametrize("dispersion", [1e-4, 0.3, 4.0, 60.0])
def test_negative_binomials_equal_scipy_s(dispersion):
    means = np.geomspace(1e-3, 1e5, 300)
    oracle = stats.nbinom(1 / dispersion, 1 / (1 + dispersion * means))
    for share in (0.1, 0.9):
        assert count_quantile(means, dispersion, share) == pytest.approx(
            oracle.ppf(share), rel=1e-3
        )
    counts = oracle.rvs(random_state=0)

    def likelihood(value):
        return stats.nbinom.logpmf(counts, 1 / value, 1 / (1 + value * means)).sum()

    best = max(map(likelihood, np.geomspace(1e-4, 1e3, 200)))
    assert likelihood(fit_dispersion(counts, means)) > best - 0.1


def test_one_cascade_says_little_of_other_originals(caplog):
    events = planted(300)
    model = cc.rate.fit(events.filter(pl.col("root") == pl.col("root").mode().min()))
    assert "audience" not in model.coefficients["term"]
    posts = with_predictions(events, model).filter(ORIGINAL)
    assert "Every original gets their average" in caplog.text
    assert (posts["expected_low"] < posts["expected"] / 4).all()
