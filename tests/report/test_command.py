import polars as pl
import pytest

import cascadence as cc
from cascadence.synthetic import generate
from tests.report.tables import branching, cascade, together


@pytest.fixture
def events(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    together(branching(), cascade("b", [None, None], 48)).write_parquet("events.parquet")
    return "events.parquet"


def test_writes_the_page_and_prints_its_findings(run, events, tmp_path):
    outcome = run("report", events, "--title", "Ferries")
    assert "Posts by ann drew the most reshares" in outcome.out
    assert "<h1>Ferries</h1>" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_options_reach_the_sections(run, events):
    summary = run("report", events, "--json", "--parents", "star", "--since", "2024-03-02").json
    assert summary["output"] == "report.html"
    assert (summary["sections"][1]["parents"], summary["sections"][1]["indirect_share"]) == (
        "star",
        0,
    )
    assert "1 post and 2 reshares" in summary["findings"][0]
    cut = run("report", events, "--json", "--until", "2024-03-01T00:02:30", "--draws", 0).json
    assert "1 post and 2 reshares" in cut["findings"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "report.csv"], "ends in .html"),
        (["-o", "nowhere/report.html"], "folder does not exist"),
        (["--by", "colour"], "no values in a column 'colour'"),
        (["--by", "kind"], "different values"),
        (["--draws", "-1"], "--draws cannot be -1"),
        (["--window", "5m"], "--window"),
    ],
)
def test_a_refusal_harms_no_file(run, events, tmp_path, options, message):
    (tmp_path / "report.html").write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    outcome = run("report", events, *options)
    assert outcome.code == 1
    assert message in outcome.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_single_post_says_what_would_unlock_each_section():
    page = cc.report(cascade("a", []))
    assert all("reshare" in section.needs.lower() for section in page.sections[1:7])
    assert all(section.needs for section in page.sections[1:])


@pytest.mark.parametrize(
    "events",
    [
        cascade("a", [None]),
        cascade("a", [None, None]).tail(2),
        cascade("a", [None, 0, None]).with_columns(user=pl.lit(None, pl.String)),
        cascade("a", [None, None], users=["ann", None, None]),
        cascade("a", [None, None], users=["ann"] * 3).with_columns(pl.col("time").first()),
        together(cascade("a", [], reshares=0), cascade("b", [], 1, reshares=7)),
        cascade("a", [], reshares=0),
    ],
)
def test_the_smallest_corpora_get_a_page(events):
    text = " ".join(cc.report(events).findings)
    assert "The data holds" in text
    assert "nan" not in text.split()
    assert "None" not in text


def test_trees_keep_their_own_model(tmp_path):
    trees = cc.reconstruct(generate(300).events, parents="exponential")
    assert cc.report(trees).sections[1].facts["parents"] == "exponential"
    with pytest.raises(cc.CascadenceError, match="already have"):
        cc.report(trees, parents="star")


def test_the_demo_is_labelled_complete_and_repeatable(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    summary = run("demo", "--events", 5000, "--json").json
    assert [section["title"] for section in summary["sections"] if section["needs"]] == []
    folder = tmp_path / "cascadence-demo"
    assert "This data is generated" in (folder / "report.html").read_text(encoding="utf-8")
    assert run("demo", "--events", 50).code == 0
    assert pl.read_parquet(folder / "events.parquet").height == 50


def test_the_demo_overwrites_nobody_elses_data(run, events, tmp_path):
    before = (tmp_path / events).read_bytes()
    assert "would overwrite" in run("demo", "-o", ".").err
    assert (tmp_path / events).read_bytes() == before
