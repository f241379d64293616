import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import cascadence as cc
from benchmarks.peers.cynetdiff_cascades import cynetdiff_model, cynetdiff_sizes
from cascadence.base.errors import CascadenceError, InsufficientDataError
from cascadence.spread.branching import Branching
from cascadence.spread.outcomes import Runs
from tests.spread.planted import graph

STAR = graph((0, leaf) for leaf in range(1, 41))
CHAIN = graph((link, link + 1) for link in range(12))


def assert_follows(values, cdf):
    """The Dvoretzky-Kiefer-Wolfowitz bound, which a right sampler passes 9,999 times in 10,000."""
    points = np.arange(values.max() + 1)
    found = np.bincount(values).cumsum() / len(values)
    assert np.abs(found - cdf(points)).max() < np.sqrt(np.log(2e4) / (2 * len(values)))


def assert_consistent(result):
    links = result.infections()
    sizes = links.group_by("run").agg(
        size=pl.len(), depth=pl.max("depth"), users=pl.n_unique("user")
    )
    assert (
        sizes.sort("run").rows() == result.runs.select("run", "size", "depth", users="size").rows()
    )
    both = links.join(links, left_on=["run", "source"], right_on=["run", "user"])
    assert both.height == links.filter(pl.col("depth") > 0).height > 0
    assert (both["depth"] == both["depth_right"] + 1).all()
    return both


@pytest.mark.parametrize("rate", [0, 0.01, 0.19, 0.5, 1])
def test_a_star_is_binomial(rate):
    runs = cc.simulate(follows=STAR, seeds=0, rates=rate, runs=40_000).runs
    assert_follows(runs["size"].to_numpy() - 1, stats.binom(40, rate).cdf)
    assert (runs["depth"] == (runs["size"] > 1)).all()
    assert (runs["reach"] == 40).all()


@pytest.mark.parametrize("rate", [0.15, 0.8])
def test_a_chain_is_geometric(rate):
    result = cc.simulate(follows=CHAIN, seeds="0", rates=rate, runs=40_000)
    depths = result.runs["depth"].to_numpy()
    assert_follows(depths, lambda depth: np.where(depth < 12, 1 - rate ** (depth + 1), 1))
    assert (result.runs["size"] == depths + 1).all()
    assert not result.supercritical


def test_rates_by_account_repeated_edges_and_several_seeds():
    edges = graph([("a", "x"), ("a", "x"), ("a", "a"), ("b", "x"), ("x", "y")])
    result = cc.simulate(
        follows=edges, seeds=["a", "b", "a"], rates={"a": 0.1, "b": 0.5}, runs=40_000
    )
    assert_follows(result.runs["size"].to_numpy() - 2, stats.bernoulli(1 - 0.9 * 0.5).cdf)
    assert "without a rate (1)" in repr(result)


@pytest.mark.parametrize(("mean", "supercritical"), [(0.015, False), (0.12, True), (0.3, True)])
def test_sizes_agree_with_cynetdiff(mean, supercritical):
    pytest.importorskip("cynetdiff")
    network = cc.rate.Network.read(cc.generate(1, 400, text=False).follows)
    rates = mean * np.random.default_rng(0).uniform(0.2, 1.8, len(network.users))
    author = int(np.argsort(np.diff(network.starts))[-60])
    table = pl.DataFrame({"user": network.users, "rate": rates})
    ours = cc.simulate(follows=network, seeds=network.users[author], rates=table, runs=5000)
    theirs = cynetdiff_sizes(cynetdiff_model(network, rates), [author], 5000)
    assert stats.ks_2samp(ours.runs["size"], theirs).pvalue > 0.001
    assert ours.supercritical == supercritical == ("is supercritical" in repr(ours))


@pytest.mark.parametrize(
    "content",
    [
        b"user,rate\n0,1\n1,0.0\n",
        b"\xef\xbb\xbfRate;User\r\n1,0;0\r\n0,0;1\r\n;\r\n",
        "user\trate\n0\t1\n".encode("utf-16"),
    ],
)
def test_rates_as_people_save_them(content, tmp_path):
    (tmp_path / "rates.csv").write_bytes(content)
    result = cc.simulate(follows=CHAIN, seeds="0", rates=tmp_path / "rates.csv", runs=5)
    assert result.runs["size"].to_list() == [2] * 5


def test_passing_a_post_back_is_not_growth():
    both_ways = pl.concat([CHAIN, CHAIN.select(follower="followee", followee="follower")])
    assert not cc.simulate(follows=both_ways, seeds="0", rates=0.9).supercritical


def test_who_infected_whom_matches_the_runs(generated, model):
    author = generated.events.sort("followers")["user"][-1]
    result = cc.simulate(follows=generated.follows, seeds=author, rates=0.03, runs=30)
    links = assert_consistent(result)
    strangers = links.join(
        generated.follows, left_on=["user", "source"], right_on=["follower", "followee"], how="anti"
    )
    assert strangers.is_empty()
    assert_consistent(cc.simulate(model, followers=5000, runs=50))


def test_a_model_on_a_star_gives_its_own_distribution(model):
    star = graph((0, leaf) for leaf in range(1, 3001))
    sizes = cc.simulate(model, follows=star, seeds="0", full_graph=True, runs=20_000).runs["size"]
    author = model.expect(pl.DataFrame({"original": True, "followers": 3000, "friends": 0}))
    mean, dispersion = author.select("expected", "dispersion").row(0)
    assert_follows(
        sizes.to_numpy() - 1, stats.nbinom(1 / dispersion, 1 / (1 + dispersion * mean)).cdf
    )


def test_branching_has_the_moments_and_the_extinction_of_theory():
    def outcomes(expected, dispersion):
        process = Branching(np.array([50, 10]), np.array(expected), dispersion)
        return Runs(process, 20_000 if expected[1] < 1 else 1500, 0).outcomes()

    size, _, reach, _ = outcomes([4, 0.5], np.array([0.5, 1.0]))
    assert size.mean() == pytest.approx(1 + 4 / 0.5, rel=0.03)
    assert size.var() == pytest.approx(4 * 0.75 / 0.5**3 + 12 / 0.5**2, rel=0.08)
    assert (reach == 50 + 10 * (size - 1)).all()
    assert_follows(outcomes([20, 0], None)[0] - 1, stats.binom(50, 0.4).cdf)
    # With geometric children of mean 2, half of all lines die out.
    size, _, _, stopped = outcomes([2, 2], np.array([1.0, 1.0]))
    assert stopped.mean() == pytest.approx(0.5, abs=0.045)
    assert (size[stopped > 0] == 10_000).all()


def test_simulated_sizes_are_those_of_the_corpus(events, model):
    posts = events.filter(pl.col("followers").is_between(800, 1250), id=pl.col("root"))
    sizes = events.join(posts.select("root"), "root")["root"].value_counts()["count"]
    simulated = cc.simulate(model, followers=1000, runs=5000).runs["size"]
    assert stats.ks_2samp(simulated, sizes).pvalue > 0.01


def test_the_published_equation_explodes(events):
    result = cc.simulate(events, "published", followers=5000, runs=20)
    assert result.supercritical
    assert "lower bounds" in repr(result)
    assert_consistent(result)


def test_the_seed_alone_decides(model, monkeypatch):
    first = cc.simulate(model, followers=300).runs
    assert not first.equals(cc.simulate(model, followers=300, seed=1).runs)
    monkeypatch.setattr("cascadence.base.threads.core_count", lambda: 1)
    assert_frame_equal(first, cc.simulate(model, followers=300).runs)


def test_a_graph_among_participants_is_not_taken_for_a_full_one(generated, model):
    events, follows = generated
    events = events.filter(pl.col("root") == events["root"].mode().min())
    author, users = events["user"][0], events["user"].implode()
    among = follows.filter(pl.col("follower").is_in(users), pl.col("followee").is_in(users))
    for table in (events, events.drop("followers")):
        with pytest.raises(InsufficientDataError, match="participants only"):
            cc.simulate(cc.read(table, follows=among), seeds=author, rates=0.1)
    with pytest.raises(InsufficientDataError, match="participants only"):
        cc.simulate(model, follows=among, seeds=author)
    assert "taken to be full" in repr(cc.simulate(follows=among, seeds=author, rates=0.1))
    assert not cc.simulate(cc.read(events, follows=follows), seeds=author, rates=0.1).notes
    forced = cc.simulate(cc.read(events, follows=among), seeds=author, rates=0.1, full_graph=True)
    assert forced.runs["size"].max() <= events.height


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rates": 0.1}, "where the post starts"),
        ({"seeds": "0"}, "needs rates"),
        ({"seeds": "0", "rates": 1.5}, "cannot be 1.5"),
        ({"seeds": "0", "rates": float("nan")}, "cannot be nan"),
        ({"seeds": "0", "rates": {"nobody": 0.5}}, "No account"),
        ({"seeds": "0", "rates": "absent.csv"}, "absent.csv"),
        ({"seeds": "nobody", "rates": 0.5}, "such as 'nobody'"),
        ({"seeds": [], "rates": 0.5}, "No seed account"),
        ({"seeds": "0", "rates": 0.5, "runs": 0}, "--runs"),
        ({"seeds": "0", "rates": 0.5, "model": "published"}, "not both"),
        ({"seeds": "0", "rates": 0.5, "follows": None}, "--follows FILE"),
        ({"followers": 5, "rates": 0.5}, "do not apply"),
        ({"followers": -5, "model": "published", "follows": None}, "cannot be -5"),
        ({"followers": 5, "model": "published", "follows": None}, "from a corpus"),
    ],
)
def test_what_cannot_be_simulated_is_explained(options, message):
    with pytest.raises(CascadenceError, match=message):
        cc.simulate(**{"follows": STAR} | options)
