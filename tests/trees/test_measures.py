from collections import Counter

import networkx as nx
import numpy as np
import polars as pl
import pytest

import cascadence as cc
from cascadence.base.errors import InsufficientDataError
from cascadence.trees import credit, removal
from tests.trees import oracles
from tests.trees.awkward import awkward, cascade


def enumerated(seed, model):
    events, follows = awkward(seed, cascades=3, longest=7, recorded=0.15, accounts=4)
    trees = cc.reconstruct(cc.read(events, follows=follows), model)
    pairs = zip(oracles.cascades_of(trees.corpus), oracles.matrices(trees), strict=True)
    return trees, [
        (events, *tree) for events, matrix in pairs for tree in oracles.every_tree(matrix)
    ]


@pytest.mark.parametrize("seed", range(6))
def test_shapes_equal_networkx(seed):
    trees = cc.reconstruct(awkward(seed)[0], "pdi")
    drawn = trees.table(draws=1)
    for row in cc.shape(trees, draws=0).to_dicts():
        graph = nx.DiGraph(drawn.filter(root=row["root"]).select("parent", "id").rows())
        graph.add_node(row["root"])
        expected = oracles.shape(graph, row["root"])
        assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_stars_and_chains_have_their_closed_forms():
    star, chain = (cc.shape(cascade(p)).row(0, named=True) for p in ([0] * 9, range(9)))
    assert (star["depth"], star["breadth"], star["virality"]) == (1, 9, pytest.approx(2 * 9 / 10))
    assert (chain["depth"], chain["breadth"], chain["virality"]) == (9, 1, pytest.approx(11 / 3))
    assert chain["depth_low"] == chain["depth_high"] == 9


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("model", ["learned", "pdi", "latest"])
def test_spreaders_equal_full_enumeration(seed, model):
    trees, worlds = enumerated(seed, model)
    direct, downstream = Counter(), Counter()
    for events, graph, chance in worlds:
        for total, counts in zip((direct, downstream), oracles.credit(events, graph), strict=True):
            total.update({user: count * chance for user, count in counts.items()})
    table = cc.spreaders(trees, draws=0)
    assert dict(table.select("user", "direct").rows()) == pytest.approx(direct, abs=1e-7)
    assert dict(table.select("user", "downstream").rows()) == pytest.approx(downstream, abs=1e-7)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("keep_originals", [False, True])
def test_removal_and_greedy_picks_equal_full_enumeration(seed, keep_originals, monkeypatch):
    monkeypatch.setattr(removal, "_SPARE_CANDIDATES", seed % 2)
    trees, worlds = enumerated(seed, "learned" if seed < 2 else "pdi")

    def lost(users):
        return sum(
            p * oracles.lost(events, graph, users, keep_originals) for events, graph, p in worlds
        )

    picked = []
    for user, total in (
        cc.remove(trees, top=3, keep_originals=keep_originals).select("user", "lost").rows()
    ):
        assert total == pytest.approx(max(lost([*picked, f"u{n}"]) for n in range(4)), abs=1e-5)
        picked.append(user)
        assert total == pytest.approx(lost(picked), abs=1e-6)
    listed = cc.remove(trees, picked, keep_originals=keep_originals)
    assert listed["lost"].item() == pytest.approx(lost(picked), abs=1e-6)


def test_an_account_is_not_credited_twice_or_for_itself():
    events = cascade([0, 1, 2, 3, 3, 1], ["author", "a", "b", "a", "c", "d", "a"])
    row = cc.spreaders(events).filter(user="a").row(0, named=True)
    assert (row["direct"], row["downstream"], row["reshares"]) == (3, 3, 3)
    assert (row["direct_low"], row["downstream_low"], row["downstream_high"]) == (3, 3, 3)


def test_drawn_correction_for_huge_cascades_is_close_to_the_exact_one(monkeypatch):
    trees = cc.reconstruct(awkward(2, cascades=6, longest=200, accounts=10)[0], "pdi")
    exact = cc.spreaders(trees, draws=0).sort("user")["downstream"].to_numpy()
    monkeypatch.setattr(credit, "_MOST_PASSES", 0)
    monkeypatch.setattr(credit, "_ALWAYS_AFFORDABLE", 0)
    drawn = cc.spreaders(trees, draws=0).sort("user")["downstream"].to_numpy()
    assert drawn == pytest.approx(exact, rel=0.08)
    assert not np.array_equal(drawn, exact)


def test_certainty_columns_agree_with_the_drawn_trees():
    trees = cc.reconstruct(awkward(5, longest=40)[0], "pdi")
    table = cc.spreaders(trees, draws=9, top=3)
    drawn, totals = trees.table(draws=9), [Counter() for _ in range(9)]
    for events in oracles.cascades_of(trees.corpus):
        place = {event["id"]: number for number, event in enumerate(events)}
        for draw, total in enumerate(totals):
            links = drawn.filter(root=events[0]["id"], draw=draw).select("parent", "id").rows()
            total.update(
                oracles.credit(events, nx.DiGraph((place[a], place[b]) for a, b in links))[1]
            )
    for user, low, high in table.select("user", "downstream_low", "downstream_high").rows():
        counts = [total[user] for total in totals]
        assert (low, high) == pytest.approx((min(counts), max(counts)))
    assert table["p_top"].sum() == pytest.approx(3)
    assert table.select(pl.col("rank").is_between("rank_best", "rank_worst").all()).item()
    assert (table["rank_best"] < table["rank_worst"]).any()


def test_originated_and_h_index():
    sizes = [5, 3, 3, 1, 0]
    events = pl.concat(
        cascade([0] * size).with_columns(pl.col("id", "root", "parent") + f"-{number}")
        for number, size in enumerate(sizes)
    )
    row = cc.spreaders(events).filter(user="u0").row(0, named=True)
    assert (row["originated"], row["h_index"], row["originals"], row["direct"]) == (12, 3, 5, 0)


def test_both_removal_scenarios_and_handles():
    events = cascade([0, 1, 1, 0]).with_columns(name="Name_" + pl.col("user"))
    columns = ("lost", "lost_if_rerouted", "own_reshares", "own_originals")
    assert cc.remove(events, ["@name_U1", "stranger"]).select(columns).row(0) == (3, 1, 1, 0)
    assert cc.remove(events, ["u0"]).select(columns).row(0) == (4, 4, 0, 1)
    assert cc.remove(events, top=5)["user"].to_list() == ["u0"]
    with pytest.raises(InsufficientDataError, match="stranger"):
        cc.remove(events, ["stranger"])


def test_matching_sizes_removes_a_difference_that_size_alone_makes():
    def chains(label, sizes):
        return [
            cascade(range(size)).with_columns(
                pl.col("id", "root", "parent") + f"{label}{n}", label=pl.lit(label)
            )
            for n, size in enumerate(sizes)
        ]

    events = pl.concat(chains("long", [3] * 5 + [20] * 15) + chains("short", [3] * 15 + [20] * 5))
    row = cc.compare(events, "label").table.filter(group="long", measure="depth").row(0, named=True)
    assert row["difference"] == pytest.approx(8.5)
    assert 0 < row["difference_low"] < 8.5 < row["difference_high"]
    assert row["matched_difference"] == pytest.approx(0, abs=1e-9)


def test_a_post_with_no_reshares_and_no_accounts():
    events = cascade([]).drop("user")
    assert cc.reconstruct(events).table().is_empty()
    assert cc.shape(events).select("size", "depth", "virality", "root_pagerank").row(0) == (
        1,
        0,
        0,
        1,
    )
    assert cc.spreaders(events).is_empty()


@pytest.mark.parametrize("seed", range(4))
def test_greedy_removal_ends_when_all_candidates_tie_but_for_rounding(seed, monkeypatch):
    monkeypatch.setattr(removal, "_SPARE_CANDIDATES", 1)
    random = np.random.default_rng(seed)
    events = pl.concat(
        cascade([0] * 6, ["author", *[f"fan{number:02}"] * 6])
        .drop("parent")
        .with_columns(pl.col("id", "root") + f"-{number}", followers=random.integers(9999, size=7))
        for number in range(20)
    )
    picks = cc.remove(events, top=10, keep_originals=True, draws=0)
    assert picks["lost"].to_list() == pytest.approx(range(6, 61, 6))


def test_remembering_a_giant_cascade_changes_no_pick(monkeypatch):
    trees = cc.reconstruct(cc.generate(1500, seed=3).events)
    expected = cc.remove(trees, top=5, keep_originals=True)
    monkeypatch.setattr("cascadence.trees.model._GIANT", 1)
    assert cc.remove(trees, top=5, keep_originals=True).equals(expected)
