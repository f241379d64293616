from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import cascadence as cc
from cascadence.base.errors import InputError, InsufficientDataError
from cascadence.trees.learned import fitting
from cascadence.trees.learned.clues import find_clues
from cascadence.trees.learned.model import Learned, shipped
from cascadence.trees.learned.training import Lesson, loss_and_gradient
from cascadence.trees.links import Links
from cascadence.trees.truth import ABSENT
from tests.trees.awkward import awkward, cascade

INDIRECT = pl.col("parent") != pl.col("root")


@pytest.fixture(scope="module")
def generated():
    return cc.generate(8000, recorded=1.0, reshares_per_post=20, text=False)


def indirect_share(trees):
    return trees.table(draws=10).select(INDIRECT.mean()).item()


def lesson_of(seed):
    events, follows = awkward(seed, recorded=0.7)
    ((batch, truth),) = fitting.answered_batches(cc.read(events, follows=follows), 1000)
    history = np.random.default_rng(0).uniform(0, 2, (len(batch), 3))
    return batch, Lesson(find_clues(batch, history), truth, np.zeros(len(batch), bool))


def test_training_loss_is_the_log_loss_of_the_probabilities():
    batch, lesson = lesson_of(4)
    truth = np.maximum(lesson.truth, -1)
    plain = Lesson(find_clues(batch, np.zeros((len(batch), 3))), truth, lesson.one_sided)
    chances = Links(batch, shipped().weigh(batch), 0).probability(truth)[truth >= 0]
    assert loss_and_gradient(shipped().coefficients, plain)[0] == pytest.approx(
        -np.log(chances).sum(), rel=1e-4
    )


def test_gradient_equals_finite_differences():
    batch, lesson = lesson_of(1)
    rows = np.arange(len(batch))
    truth = np.where((rows % 7 == 0) & (batch.position > 1), ABSENT, lesson.truth)
    lesson = replace(lesson, truth=truth, one_sided=(rows % 2 == 0) & (batch.position > 0))
    start = shipped().coefficients
    for name, slopes in loss_and_gradient(start, lesson)[1].items():
        step = np.zeros_like(start[name])
        step.flat[np.abs(slopes).argmax()] = 1e-3
        up, down = (
            loss_and_gradient({**start, name: start[name] + s}, lesson)[0] for s in (step, -step)
        )
        assert (up - down) / 2e-3 == pytest.approx(
            slopes.flat[np.abs(slopes).argmax()], rel=0.03
        ), name


def test_shipped_model_beats_the_published_ones_on_generated_cascades(generated):
    table = cc.parents.score(cc.read(generated.events, follows=generated.follows), draws=0)
    loss, accuracy = (dict(table.select("model", c).rows()) for c in ("log_loss", "accuracy"))
    assert loss["learned"] < loss["learned-shipped"] < min(loss["pdi"], loss["exponential"]) / 2
    assert accuracy["learned-shipped"] > max(accuracy["latest"], accuracy["star"])


def test_partly_recorded_parents_teach_the_rest(generated):
    events = generated.events
    truth = events.select(INDIRECT.mean()).item()
    half = events.with_columns(
        parent=pl.when(
            pl.col("root").str.ends_with("0").not_() & (pl.int_range(pl.len()) % 2 == 0)
        ).then("parent")
    )
    assert indirect_share(cc.reconstruct(half)) == pytest.approx(truth, abs=0.04)


def test_one_sided_silence_points_to_the_original_without_proving_it(generated):
    events = generated.events
    filled = INDIRECT & (pl.int_range(pl.len()) % 10 < 8)
    trees = cc.reconstruct(
        cc.read(
            events.with_columns(parent=pl.when(filled).then("parent")), follows=generated.follows
        )
    )
    assert trees.model.summary().facts["fill_rate"] == pytest.approx(0.8, abs=0.1)
    assert indirect_share(trees) == pytest.approx(events.select(INDIRECT.mean()).item(), abs=0.04)
    assert trees.table().filter(basis="inferred")["probability"].min() < 1


def test_a_fitted_model_is_stored_whole_and_never_scored_on_its_own_cascades(generated, tmp_path):
    corpus, path = cc.read(generated.events), tmp_path / "parents.json"
    middle = generated.events["time"].median()
    model = cc.parents.fit(corpus.between(until=middle))
    model.save(path)
    stored, live = (cc.reconstruct(corpus, m, ignore_recorded=True).table() for m in (path, model))
    assert stored.equals(live)
    scored = cc.parents.score(corpus, [path], draws=0)["reshares"].item()
    assert corpus.between(since=middle).census.reshares <= scored < 0.7 * corpus.census.reshares
    with pytest.raises(InsufficientDataError, match="never scored"):
        cc.parents.score(corpus, [cc.parents.fit(corpus)])
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="parents fit"):
        Learned.load(path)


def test_ignored_parents_leave_no_trace():
    events = awkward(6, recorded=0.8)[0]
    events = events.filter((pl.int_range(pl.len()) % 5 > 0) | (pl.col("id") == pl.col("root")))
    ignored = cc.reconstruct(events, ignore_recorded=True).table()
    assert ignored.equals(cc.reconstruct(events.drop("parent")).table())


def test_fitting_needs_recorded_parents():
    with pytest.raises(InsufficientDataError, match="`parent` column"):
        cc.parents.fit(cascade([0, 0]).drop("parent"))


def test_weibo_2025_without_follow_edges(shared):
    table = cc.parents.score(shared / "data/weibo-2025/events.parquet", ["learned", "pdi"], draws=0)
    pdi, learned = (
        table.filter(model=name).row(0, named=True) for name in ("pdi", "learned-shipped")
    )
    assert (round(pdi["log_loss"], 2), round(pdi["indirect_share"], 2), pdi["reshares"]) == (
        3.18,
        0.79,
        8847,
    )
    assert learned["log_loss"] <= 1.75
    assert abs(learned["indirect_share"] - learned["true_indirect_share"]) <= 0.06
    assert learned["capture"] >= 0.63


def test_weibo_2025_with_follow_edges(shared):
    folder = shared / "data/weibo-2025"
    corpus = cc.read(folder / "events.parquet", follows=folder / "follows.parquet")
    (learned,) = cc.parents.score(corpus, ["learned"], draws=0).to_dicts()
    assert learned["capture"] >= 0.82
    assert learned["log_loss"] < 1.6


def test_folded_quotes_teach_nothing_of_reposts():
    events = cc.generate(3000, seed=2).events
    quote = (pl.col("true_parent") == pl.col("root")) & (pl.int_range(pl.len()) % 3 == 0)
    quoting = events.with_columns(
        quoted=pl.when(quote).then("root"), root=pl.when(quote).then("id").otherwise("root")
    )
    trees = cc.reconstruct(cc.read(quoting, fold_quotes=True))
    assert trees.corpus.census.recorded > 100
    assert (trees.model.fitted_on, trees.model.recording) == (0, "two-sided")
