import gzip
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import cascadence as cc
from cascadence.base.errors import InsufficientDataError, SettingError
from cascadence.learning.metrics import auc
from cascadence.popularity.folds import period_starts
from cascadence.reporting.context import Context
from cascadence.reporting.page import Page
from cascadence.reporting.sections import popularity as section
from tests.popularity.invented import HAN, WORDS, day, planted, with_totals

CLASSES = [f"p_class_{number}" for number in range(4)]


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("unspaced", [False, True])
def test_both_methods_learn_words_and_their_two_tasks_agree(method, unspaced):
    events = planted(by_account=0, by_word=4, unspaced=unspaced)
    model = cc.popularity.fit(events, method, until=day(14), classes="1,3,1000")
    scores = cc.popularity.predict(events, model, since=day(14))
    assert scores.columns == ["id", "p_reshared", *CLASSES]
    assert scores.height == events.filter(pl.col("time") >= day(14)).height
    assert scores.select(CLASSES).sum_horizontal().to_numpy() == pytest.approx(1)
    assert (scores["p_reshared"] + scores["p_class_0"]).to_numpy() == pytest.approx(1)
    assert scores["p_class_2"].min() > 0 == scores["p_class_3"].max()
    posts = with_totals(events).join(scores, on="id")
    assert auc(posts["reshares"].to_numpy() > 0, posts["p_reshared"].to_numpy()) > 0.75

    words, space = (HAN, "") if unspaced else (WORDS, " ")
    lucky, plain = (
        cc.popularity.predict(model=model, text=space.join(words[start : start + 7]), user="a20")
        for start in (0, 1)
    )
    assert lucky["p_reshared"][0] > plain["p_reshared"][0] + 0.1
    assert lucky["reasons"][0].startswith("its words")


def test_a_draft_scores_as_the_same_post_would_and_changes_nothing(events, model):
    text, end = " ".join(WORDS[:7]), events.filter(pl.col("time") < day(14))["time"].max()
    time = end.replace(microsecond=1)
    post = pl.DataFrame({"id": "new", "user": "a3", "time": time, "text": text})
    expected = cc.popularity.predict(post, model, reasons=True).drop("id")
    for user in ("a3", "@A3", "a3"):
        assert (
            cc.popularity.predict(model=model, text=text, user=user, at=time)
            .drop("id")
            .equals(expected)
        )
    stranger = cc.popularity.predict(model=model, text=text, user="nobody")["p_reshared"][0]
    assert 0.05 < stranger < expected["p_reshared"][0]


@pytest.mark.parametrize("cause", ["text", "account"])
def test_the_comparison_finds_the_planted_cause(cause):
    events = planted(2000, by_word=3 * (cause == "text"), by_account=3 * (cause == "account"))
    compared = cc.popularity.compare(events)
    assert compared.verdict.startswith(
        "The message helps" if cause == "text" else "Who posts helps"
    )
    gains = compared.gains
    assert gains.filter(pl.col("gain_low") > 0.02)["added"].to_list() == [cause]
    assert (gains["gain_low"] < gains["gain_high"]).all()


def test_the_report_names_promising_posts(events, monkeypatch):
    corpus = cc.read(events.with_columns(text="<b>" + pl.col("text")))
    found = section.section(Context(corpus, None, corpus))
    promising = found.blocks[1].data
    assert promising["time"].min() > day(19.9)
    assert promising["p_reshared"].is_sorted(descending=True)
    assert "<b>" not in Page("Report", [found]).html.partition("Main reasons")[2]
    monkeypatch.setattr(section, "_MOST_EVENTS", 1200)
    assert section.section(Context(corpus, None, corpus)).facts["posts"] < found.facts["posts"]


@pytest.mark.parametrize(
    ("change", "method", "message"),
    [
        (lambda rows: rows.head(30), "default", "at least 50"),
        (lambda rows: rows.drop("root", "text"), "default", "none got a reshare.*text"),
        (lambda rows: with_totals(rows).with_columns(reshares=2), "default", "nobody reshared"),
        (lambda rows: rows.drop("text"), "paper", "text column"),
    ],
)
def test_a_refusal_says_what_is_needed(events, change, method, message):
    with pytest.raises(InsufficientDataError, match=message):
        cc.popularity.fit(change(events), method)


def test_without_text_the_default_method_goes_on_and_says_so(events):
    assert "text column" in str(cc.popularity.fit(events.drop("text")))
    done = cc.popularity.evaluate(events.drop("text"))
    assert done.binary["method"].to_list() == ["Retweet Before", "Default"]
    assert "text column" in str(done)


def test_a_history_past_the_memory_bound_is_refused(events):
    corpus = cc.read(events)
    corpus.partitions.workspace.memory = 10_000
    with pytest.raises(SettingError, match="--memory"):
        cc.popularity.fit(corpus)


@pytest.mark.parametrize(("method", "chance"), [("default", 0.449429), ("paper", 0.312980)])
def test_a_model_of_the_first_format_scores_as_it_did(method, chance, tmp_path):
    stored = Path(__file__).with_name(f"{method}-v1.json.gz")
    (tmp_path / "model.json").write_bytes(gzip.decompress(stored.read_bytes()))
    draft = cc.popularity.predict(model=tmp_path / "model.json", text="bal kon mix", user="a3")
    assert draft["p_reshared"][0] == pytest.approx(chance, abs=1e-5)


def test_periods_follow_since_and_until():
    def starts(folds=None, since=None, until=None):
        return period_starts(0, 99.99, 10, folds, since, until)

    assert starts(since=20) == [20, 30, 40, 50]
    assert starts(2, until=100) == starts(2, until=500) == [80, 90]
    assert starts(since=75) == [75, 85]
    with pytest.raises(InsufficientDataError, match="which gives 2"):
        starts(4, since=75)


def test_the_commands(run, events, tmp_path):
    data, model = tmp_path / "events.parquet", tmp_path / "model.json"
    events.write_parquet(data)
    fitted = run("popularity", "fit", data, "--until", "2024-03-18", "-o", model, "--json").json
    assert 0.1 < fitted["threshold"] < 0.5
    assert json.loads(model.read_text())["version"] == 1
    run("popularity", "predict", data, "--model", model, "-o", tmp_path / "scores.parquet")
    assert pl.read_parquet(tmp_path / "scores.parquet").equals(cc.popularity.predict(data, model))
    draft = ("popularity", "predict", "--model", model, "--text", "bal kon", "--user", "a1")
    assert "odds x" in run(*draft).out
    assert 0 < run(*draft, "--json").json["p_reshared"] < 1

    done = run("popularity", "evaluate", data, "-o", tmp_path / "study", "--json").json
    assert len(done["binary"]) == 8
    assert done["classes"][3] == dict.fromkeys(done["classes"][3]) | {
        "class": 3,
        "reshares": "10,000+",
        "messages": 0,
    }
    assert done["top"][0]["reshares"] == max(row["reshares"] for row in done["top"]) > 5
    assert "The class 10,000+ is empty" in (tmp_path / "study" / "index.html").read_text()
    assert "(empty)" in run("popularity", "evaluate", data, "--method", "paper").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "DATA", "--classes", "5,2"], "rising"),
        (["fit", "DATA", "--method", "magic"], "default, paper"),
        (["fit", "DATA", "--horizon", "5"], "unit"),
        (["fit", "DATA", "-o", "no/such/folder/model.json"], "Cannot write"),
        (["predict", "DATA"], "--model"),
        (["predict", "DATA", "--model", "DATA"], "not a whole model"),
        (["predict", "--model", "MODEL"], "Nothing to score"),
        (["predict", "--model", "MODEL", "--user", "a1"], "--text"),
        (["predict", "--model", "MODEL", "--text", "hi", "--at", "2020-01-01"], "future"),
        (["predict", "DATA", "--model", "MODEL", "--since", "2030-01-01"], "as late as"),
        (["evaluate", "DATA", "--folds", "9"], "fewer --folds"),
        (["evaluate", "DATA", "--period", "12h"], "longer --period"),
    ],
)
def test_a_bad_setting_is_explained(run, events, model, tmp_path, arguments, message):
    files = {"DATA": tmp_path / "events.parquet", "MODEL": tmp_path / "model.json"}
    events.write_parquet(files["DATA"])
    model.save(files["MODEL"])
    outcome = run("popularity", *(files.get(argument, argument) for argument in arguments))
    assert outcome.code == 1
    assert message in outcome.err


def test_the_twitter_stream(shared):
    corpus = cc.read(shared / "data/twitter-stream/events.parquet", chains="exact")
    held = corpus.events.filter(pl.col("origin") == "observed")
    later = held.group_by("root").len()["len"] - 1
    assert ((later > 0).sum(), later.sum()) == (8148, 20_689)

    done = cc.popularity.evaluate(corpus, horizon=None)
    assert done.folds["fold"][0] == "2013-07-01 00:00"
    scores = done.binary.select("f1", "average_precision", "first_average_precision").to_numpy()
    independent = [
        [0.610, 0.492, 0.173],
        [0.079, 0.452, 0.280],
        [0.192, 0.576, 0.364],
        [0.467, 0.684, 0.394],
    ]
    assert scores[[0, 1, 2, 6]] == pytest.approx(np.array(independent), abs=0.04)
    assert (scores[-1] >= [0.68, 0.76, 0.47]).all()
    assert done.binary["calibration_error"][-1] < 0.03


@pytest.mark.parametrize(("held", "totals"), [(0.1, True), (0.2, True), (0.9, False)])
def test_totals_are_the_label_where_rows_miss_most_reshared_posts(held, totals):
    events = planted(300)
    retweets = events.filter(pl.col("id") != pl.col("root")).sample(fraction=held, seed=0)
    posts = with_totals(events).with_columns(root="id")
    assert cc.popularity.fit(pl.concat([posts, retweets], how="diagonal")).target.totals == totals


def test_sides_of_equal_weight_are_not_ranked():
    assert (
        "neither clearly adds more" in cc.popularity.compare(planted(3000, by_account=2.1)).verdict
    )
