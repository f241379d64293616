from functools import partial

import numpy as np
import polars as pl
import pytest

import cascadence as cc
from cascadence.base.errors import InsufficientDataError, SettingError
from cascadence.trees.decay_models import PDI, _power_law
from tests.trees import oracles
from tests.trees.awkward import awkward, cascade

SEEDS = range(8)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("model", "oracle"),
    [
        ("pdi", oracles.pdi),
        (PDI(0.25, 3), partial(oracles.pdi, gamma=0.25, alpha=3)),
        ("exponential", oracles.exponential),
    ],
)
def test_decay_models_equal_their_formulas(seed, model, oracle):
    trees = cc.reconstruct(awkward(seed, recorded=0.3)[0], model)
    for events, matrix in zip(
        oracles.cascades_of(trees.corpus), oracles.matrices(trees), strict=True
    ):
        ids = [event["id"] for event in events]
        for j, event in list(enumerate(events))[1:]:
            known = event["parent"] and np.eye(j)[ids.index(event["parent"])]
            assert matrix[j, :j] == pytest.approx(
                oracle(events, j) if known is None else known, abs=1e-6
            )


@pytest.mark.parametrize("exponent", [0.5, 1.1, 1.5, 2, 3, 5])
def test_power_law_is_within_its_stated_error_at_every_delay(exponent):
    rates, mix = _power_law(exponent)
    delays = np.append(0, np.geomspace(1e-3, 3e9, 3000))
    ratio = np.exp(-np.outer(delays, rates)) @ mix * (delays + 0.1) ** exponent
    assert ratio.max() / ratio.min() < 1 + 1e-6


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("name", "window", "column"),
    [
        ("latest", None, None),
        ("earliest", None, None),
        ("most-followed", 900, "followers"),
        ("least-followed", 3600, "followers"),
        ("least-followed", 60, "friends"),
    ],
)
def test_rules_equal_the_obvious_version(seed, name, window, column):
    events, follows = awkward(seed, accounts=12 if seed % 2 else 80, longest=40)
    corpus = cc.read(events, follows=follows)
    table = cc.reconstruct(corpus, name, window=window and f"{window}s", rank_by=column).table()
    edges = {(a, b): since for a, b, since in follows.rows()}
    expected = []
    for events in oracles.cascades_of(corpus):
        for j in range(1, len(events)):
            place = oracles.rule(events, j, edges, name, window or 0, column)
            basis = "fallback" if place is None else "inferred"
            expected.append((events[j]["id"], events[place or 0]["id"], 1.0, basis))
    assert table.select("id", "parent", "probability", "basis").rows() == expected


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("model", ["learned", "pdi", "exponential", "star"])
def test_likeliest_parent_has_the_highest_of_probabilities_that_sum_to_one(seed, model):
    events, follows = awkward(seed, longest=70, recorded=0.2 * (seed % 2))
    trees = cc.reconstruct(cc.read(events, follows=follows), model)
    rows = [row for matrix in oracles.matrices(trees) for row in matrix[1:]]
    assert [row.sum() for row in rows] == pytest.approx([1] * len(rows), abs=1e-9)
    assert trees.table()["probability"].to_list() == pytest.approx([row.max() for row in rows])


@pytest.mark.parametrize("cohesive", [False, True])
@pytest.mark.parametrize("model", ["learned", "pdi", "exponential"])
def test_draws_follow_the_probabilities(model, cohesive):
    events, follows = awkward(3, cascades=5, longest=14)
    trees, draws = cc.reconstruct(cc.read(events, follows=follows), model), 20_000

    def frequencies(batch, links):
        drawn = np.array(list(links.draw(draws, cohesive))) - batch.spread(batch.roots)
        return [
            np.bincount(drawn[:, j], minlength=p) / draws for j, p in enumerate(batch.position) if p
        ]

    seen = np.concatenate([row for batch in trees.map(frequencies, "") for row in batch])
    chance = np.concatenate([m[j, :j] for m in oracles.matrices(trees) for j in range(1, len(m))])
    assert (abs(seen - chance) <= 5 * np.sqrt(chance * (1 - chance) / draws) + 2e-4).all()


def test_draws_depend_only_on_the_seed_and_the_cascade():
    events = awkward(1)[0]
    root = events["root"][-1]

    def drawn(table, seed=0, draws=5):
        rows = cc.reconstruct(table, seed=seed).table(draws)
        return rows.filter(pl.col("root") == root, pl.col("draw") < 5)

    assert drawn(events).equals(drawn(events.filter(pl.col("root") == root).reverse(), draws=9))
    assert not drawn(events).equals(drawn(events, seed=1))


def test_recorded_parents_win_unless_ignored():
    chain = cascade([0, 1, 2])
    kept = cc.reconstruct(chain, "star").table()
    assert kept["parent"].to_list() == ["e00000", "e00001", "e00002"]
    assert set(kept["basis"]) == {"recorded"}
    assert set(cc.reconstruct(chain, "star", ignore_recorded=True).table()["parent"]) == {"e00000"}


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"parents": "latest"}, InsufficientDataError, "--follows"),
        ({"parents": "pdi", "window": "5m"}, SettingError, "--window"),
        ({"parents": "nearest"}, SettingError, "least-followed"),
    ],
)
def test_settings_that_cannot_be_honoured_are_refused(options, error, words):
    with pytest.raises(error, match=words):
        cc.reconstruct(awkward(0)[0], **options)
