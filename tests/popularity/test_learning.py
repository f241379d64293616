"""The shared learners and scores, against scikit-learn, LightGBM and plain Python."""

import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import metrics as reference
from sklearn.linear_model import LogisticRegression

from cascadence.learning import metrics
from cascadence.learning.boosting import boost
from cascadence.learning.forest import Forest
from cascadence.learning.ledger import Fading, Ledger
from cascadence.learning.logistic import fit_logistic

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(size=(600, 4)).astype(np.float32)
TRUTH = FEATURES[:, 0] + FEATURES[:, 1] * FEATURES[:, 2] + RANDOM.normal(size=600) > 0


def test_scores_match_scikit_learn_with_ties_and_weights():
    scores, weights = FEATURES[:, 0].round(1), np.arange(600.0) % 3
    assert metrics.auc(TRUTH, scores) == pytest.approx(reference.roc_auc_score(TRUTH, scores))
    assert metrics.Ranking(TRUTH, scores).average_precision(weights) == pytest.approx(
        reference.average_precision_score(TRUTH, scores, sample_weight=weights)
    )
    chosen = scores >= metrics.best_threshold(TRUTH, scores)
    expected = reference.precision_recall_fscore_support(TRUTH, chosen, average="binary")[:3]
    assert metrics.precision_recall_f1(TRUTH, chosen) == pytest.approx(expected)
    precision, recall, _ = reference.precision_recall_curve(TRUTH, scores)
    assert expected[2] == pytest.approx(np.max(2 * precision * recall / (precision + recall)))


def test_undefined_scores_are_nan():
    assert np.isnan(metrics.average_precision(np.zeros(0, bool), np.zeros(0)))
    assert np.isnan(metrics.auc(np.ones(3, bool), np.arange(3)))


def test_logistic_regression_matches_scikit_learn():
    dense = FEATURES.astype(np.float64)
    weights = fit_logistic([csr_array(dense[:, :2]), dense[:, 2:]], TRUTH.astype(int))
    expected = LogisticRegression(fit_intercept=False, tol=1e-8).fit(dense, TRUTH).coef_
    assert pytest.approx(expected, abs=2e-3) == weights.T


@pytest.mark.parametrize("least", [5, 1000])
def test_a_forest_gives_what_lightgbm_does(least):
    trees = boost(FEATURES, TRUTH, objective="binary", rounds=20, min_data_in_leaf=least)
    forest = Forest.of(pickle.loads(pickle.dumps(trees)))
    scores = forest.predict(FEATURES)
    assert scores == pytest.approx(trees.predict(FEATURES, raw=True))
    base = scores - forest.explain(FEATURES, np.array([0, 1, 1, 2])).sum(axis=1)
    assert np.ptp(base) < 1e-9


def test_trees_do_not_depend_on_threads():
    one, two = (boost(FEATURES, TRUTH, objective="binary", rounds=9, num_threads=n) for n in (1, 2))
    assert one == two


@pytest.mark.parametrize("size", [1, 37, 600])
def test_a_ledger_matches_plain_sums_however_it_is_fed(size):
    random = np.random.default_rng(1)
    keys = random.integers(0, 40, 600).astype(np.uint64) << np.uint64(30)
    times, values = np.sort(random.random(600)) * 1000, random.integers(0, 3, 600)
    fading = Fading(10, 100, memory=150)
    ledger, found = Ledger(fading), []
    for start in range(0, 600, size):
        part = slice(start, start + size)
        after = np.arange(len(keys[part])) + 1
        found += list(ledger.replay(keys[part], times[part], values[part], keys[part], after))
        if start == 10 * size:
            ledger = Ledger(fading, ledger.store(times[part][-1]))
    entries = {}
    for key, time, value, record in zip(keys, times, values, found, strict=True):
        before = entries.get(key, [])
        before = before if before and time - before[-1][0] <= 150 else []
        entries[key] = own = [*before, (time, value)] if key else []
        assert (record["count"], record["total"]) == (len(own), sum(value for _, value in own))
        assert record["slow"] == pytest.approx(sum(np.exp((t - time) / 100) for t, _ in own), 1e-5)
