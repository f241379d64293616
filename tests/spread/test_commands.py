import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cascadence as cc
from cascadence.reporting.context import Context
from cascadence.reporting.page import Page
from cascadence.reporting.sections.spread import section


def test_fit_predict_and_simulate(run, files, generated, tmp_path):
    model, table = tmp_path / "rate.json", tmp_path / "expected.parquet"
    fitted = run("rate", "fit", *files, "-o", model, "--json").json
    assert {row["role"] for row in fitted["coefficients"]} == {"original", "reshare"}
    assert run("rate", "predict", files[0], "--model", model, "-o", table).code == 0
    assert_frame_equal(pl.read_parquet(table), cc.rate.predict(generated.events, model))
    line = ("simulate", "--followers", 500, "--json")
    assert run(*line, "--model", model).json["size"] == run(*line, *files).json["size"]


def test_simulate_on_a_graph_by_handle_with_files(run, files, generated, tmp_path):
    user, name = generated.events.sort("followers").select("user", "name").row(-1)
    runs, trees, rates = (
        tmp_path / file for file in ("runs.parquet", "trees.parquet", "rates.csv")
    )
    done = run(
        "simulate",
        *files,
        "--seeds",
        f"@{name}",
        "--runs",
        20,
        "-o",
        runs,
        "--trees",
        trees,
        "--json",
    )
    assert done.json["size"]["mean"] * 20 == pytest.approx(pl.read_parquet(trees).height)
    assert pl.read_parquet(runs).height == 20
    rates.write_text(f"user,rate\n{user},1\n")
    size = run("simulate", *files[1:], "--seeds", user, "--rates", rates, "--json").json["size"]
    assert size["mean"] == 1 + generated.events["followers"].max()


def test_a_graph_alone_is_read_with_the_usual_options(run, tmp_path):
    (tmp_path / "graph.csv").write_text("star,fan,since\na,b,2020-01-01\na,c,2024-01-01\n")
    line = ("simulate", "--follows", tmp_path / "graph.csv", "--seeds", "a", "--rate", 1, "--json")
    line += ("--column", "follower=fan", "--column", "followee=star")
    assert run(*line).json["size"]["mean"] == 3
    assert run(*line, "--until", "2022-01-01").json["size"]["mean"] == 2


def test_study_writes_beside_a_named_page(run, files, tmp_path):
    done = run("rate", "study", *files, "-o", tmp_path / "mine.html", "--json").json
    assert len(done["tables"]["II"]) == 7
    assert done["equation"] in (tmp_path / "mine.html").read_text(encoding="utf-8")
    assert len(list((tmp_path / "mine_files").glob("figure_*.svg"))) == 9


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rate fit --method magic", "count, paper"),
        ("rate fit --method paper --features age", "--features cannot be 'age'"),
        ("rate predict", "--model"),
        ("rate study --figures gif -o out", "svg, png, pdf"),
        ("rate study --by nothing", "'nothing'"),
        ("simulate --followers 5 --model published --parents star", "--parents"),
    ],
)
def test_a_bad_setting_gets_a_message_and_no_files(
    run, files, line, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    done = run(*line.split(), *files)
    assert (done.code, done.out) == (1, "")
    assert message in done.err
    assert not list(tmp_path.iterdir())


def test_the_report_s_section(events):
    corpus = cc.read(events)
    part = section(Context(corpus, cc.reconstruct(corpus), corpus))
    assert part.facts["follower_exponents"]["original"] == pytest.approx(0.57, abs=0.04)
    bands = Page("", [part]).charts["Calibration"].data.filter(series="original")
    assert bands["y"].to_numpy() == pytest.approx(bands["x"].to_numpy(), rel=0.2)
