import csv
from datetime import timedelta
from itertools import permutations

import numpy as np
import polars as pl
import pytest

import cascadence as cc
from cascadence.base.errors import InsufficientDataError, SettingError
from cascadence.reporting.study import write_study
from cascadence.spread import published
from cascadence.spread.experiments import pick
from tests.spread.planted import START, graph

ALL = ["time", "friends", "followers", "posts"]


@pytest.fixture(scope="module")
def corpus(generated):
    return cc.read(generated.events, follows=generated.follows)


@pytest.fixture(scope="module")
def study(corpus):
    return cc.rate.study(corpus, by="topic", sets=4)


def slow_rows(corpus, topic, **rule):
    """A data set's measured events, from the public table of trees."""
    part = corpus.where(pl.col("topic") == topic)
    links = cc.reconstruct(part, **rule).table().filter(basis="inferred")
    seconds = (pl.col("time") - pl.col("time").min().over("root")).dt.total_seconds()
    return (
        part.events.with_columns(time=seconds + 1)
        .join(links["parent"].rename("id").value_counts(), "id")
        .filter(pl.all_horizontal(pl.col(ALL) > 0))
        .with_columns(beta=pl.col("count") / pl.col("followers"))
    )


def slow_scores(train, test, features):
    from sklearn import metrics
    from sklearn.linear_model import LinearRegression

    fitted = LinearRegression(fit_intercept=False)
    fitted.fit(np.log(train[features].to_numpy()), np.log(train["beta"].to_numpy()))
    guesses = np.exp(fitted.predict(np.log(test[features].to_numpy()))), 1 / test["followers"]
    measures = metrics.r2_score, metrics.mean_absolute_error, metrics.mean_squared_error
    return [measure(test["beta"], guess) for guess in guesses for measure in measures]


def test_tables_equal_a_slow_version(corpus, study):
    names = study.tables["I"]["set"]
    sets = {name: slow_rows(corpus, name, parents="most-followed", window="30m") for name in names}
    pairs = [slow_scores(sets[a], sets[b], ALL) for a, b in permutations(names, 2)]
    assert study.tables["II"].filter(rule="R2_30").row(0)[1:7] == pytest.approx(np.mean(pairs, 0))

    sets = {name: slow_rows(corpus, name, parents=study.trees.model) for name in names}
    for name, *scores, _ in study.tables["III"].rows():
        others = [slow_scores(sets[name], sets[other], ALL) for other in names if other != name]
        assert scores == pytest.approx(np.mean(others, 0))
    train = sets[study.training_set]
    assert study.tables["IV"].height == 15
    for row in study.tables["IV"].rows():
        each = [slow_scores(train, test, row[0].split(", ")) for test in sets.values()]
        assert row[1:7] == pytest.approx(np.mean(each, 0))
    for name, *scores in study.tables["V"].rows():
        assert scores == pytest.approx(slow_scores(train, sets[name], study.features))


def test_the_way_of_picking_makes_the_paper_s_choices():
    tables = (published.TABLES[name] for name in ("II", "III", "IV"))
    picks = [pick(table.rename(lambda name: name.removeprefix("published_"))) for table in tables]
    assert picks == ["R3_60", "RT2", "friends, followers"]


def test_the_default_sets_are_the_five_largest_cascades(corpus):
    study = cc.rate.study(corpus)
    largest = cc.shape(cc.reconstruct(corpus, study.trees.model), draws=0).head(5)
    assert study.tables["I"]["root"].to_list() == largest["root"].to_list()
    for column in ("depth", "mean_depth", "virality", "root_pagerank"):
        assert study.tables["VI"][column].to_list() == pytest.approx(largest[column].to_list())
    assert (study.tables["VI"]["edges"] == largest["size"] - 1).all()


def test_an_account_counts_once_and_fallback_links_not_at_all():
    users = ["a", "b", "b", "c", "d", "stranger"]
    events = pl.DataFrame({"user": users, "followers": [100, 10, 10, 5, 5, 5]}).with_columns(
        id=pl.int_range(6).cast(pl.String),
        root=pl.lit("0"),
        time=pl.Series([START + timedelta(minutes=n) for n in range(6)]),
    )
    corpus = cc.read(events, follows=graph([("a", "b"), ("b", "c"), ("b", "d")]))
    logs, betas = np.log([100, 10]), np.log([1 / 100, 2 / 10])
    recorded = events.head(5).with_columns(parent=pl.Series([None, "0", "0", "1", "2"]))
    for data in (corpus, recorded):
        exponent = cc.rate.fit(data, "paper").coefficients["coefficient"].item()
        assert exponent == pytest.approx(logs @ betas / (logs @ logs))


def test_the_published_equation(generated):
    rows = generated.events.join(cc.rate.predict(generated.events, "published"), "id")
    rows = rows.filter(pl.col("followers") > 0, pl.col("friends") > 0)
    beta = rows["followers"].to_numpy() ** -0.77 * rows["friends"].to_numpy() ** -0.12
    assert rows["rate"].to_numpy() == pytest.approx(beta)
    with pytest.raises(InsufficientDataError, match="`friends`"):
        cc.rate.predict(generated.events.drop("friends"), "published")


def test_what_the_study_lacks_is_named(generated):
    events, follows = generated
    with pytest.raises(InsufficientDataError, match="--follows"):
        cc.rate.study(events)
    with pytest.raises(InsufficientDataError, match="needs two"):
        cc.rate.study(cc.read(events, follows=follows.head(3)))
    with pytest.raises(SettingError, match="have no true_parent"):
        cc.rate.study(cc.read(events, follows=follows), by="true_parent")
    study = cc.rate.study(cc.read(events.drop("posts"), follows=follows))
    assert study.tables["IV"].height == 7
    assert any("no posts" in note for note in study.notes)


def test_the_page_tables_and_figures_keep_names_as_text(generated, tmp_path):
    hostile = "=<script>alert(1)</script>"
    events = generated.events.with_columns(
        side=pl.when(pl.col("root").str.contains("[0-4]$"))
        .then(pl.lit(hostile))
        .otherwise(pl.lit("b"))
    )
    study = cc.rate.study(cc.read(events, follows=generated.follows), by="side")
    page = write_study(study, tmp_path / "out", "svg,pdf").read_text(encoding="utf-8")
    assert "<script>alert" not in page
    assert "&lt;script&gt;alert" in page
    for number in range(1, 10):
        assert f"Figure {number}." in page
        assert "<script" not in (tmp_path / f"out/figure_{number}.svg").read_text(encoding="utf-8")
        assert (tmp_path / f"out/figure_{number}.pdf").read_bytes().startswith(b"%PDF")
    with (tmp_path / "out/table_2.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["r2"]) for row in rows] == pytest.approx(study.tables["II"]["r2"].to_list())
    assert float(rows[-1]["published_r2"]) == 0.863555
