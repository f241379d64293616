"""The command, the fan chart and the report's section."""

from xml.etree import ElementTree

import polars as pl
import pytest

import cascadence as cc
from cascadence.base.errors import InsufficientDataError
from cascadence.reporting.charts import Chart
from cascadence.reporting.context import Context
from cascadence.reporting.sections.forecast import section
from tests.forecast.invented import DAY, HOUR, at, cascade

STEADY = range(45, HOUR + 1, 45)


def test_fit_predict_and_evaluate_by_command(run, past, tmp_path):
    events, model = tmp_path / "events.parquet", tmp_path / "model.json"
    past.write_parquet(events)
    split = at(30 * DAY).isoformat()
    fitted = run("forecast", "fit", events, "--until", split, "-o", model, "--json").json
    assert fitted["cascades"] > 300
    assert not fitted["large_only"]

    sizes, curves = tmp_path / "sizes.csv", tmp_path / "curves.csv"
    options = ("--model", model, "--observe", "1h", "--since", split, "--size", 100)
    written = run(
        "forecast", "predict", events, *options, "-o", sizes, "--curves", curves, "--json"
    )
    expected = cc.forecast.predict(past, model, observe="1h", since=split, size=100)
    assert written.json["rows"] == expected.height == pl.read_csv(curves).height / 13
    assert pl.read_csv(sizes)["p_size"].to_list() == pytest.approx(expected["p_size"].to_list())

    scored = run("forecast", "evaluate", events, "--model", model, "--observe", "10m,1h", "--json")
    assert (scored.json["method"], scored.json["observe"]) == ("model", HOUR)
    assert len(scored.json["scores"]) == 10


def test_one_cascade_by_command(run, tmp_path):
    events = tmp_path / "post.csv"
    cascade(STEADY).write_csv(events)
    printed = run("forecast", "predict", events, "--chart", tmp_path / "fan.pdf")
    assert "24 hours after a post" in printed.out
    assert (tmp_path / "fan.pdf").read_bytes().startswith(b"%PDF")
    explosive = run("forecast", "predict", events, "--method", "seismic", "--json").json
    assert explosive["first_rows"][0]["predicted"] is None
    assert "no finite size" in explosive["notes"][1]
    for verb in ("fit", "evaluate"):
        refused = run("forecast", verb, events)
        assert (refused.code, refused.out) == (1, "")
        assert "--horizon" in refused.err


def test_a_fan_joins_the_counts_to_the_forecast():
    events = cascade(STEADY)
    rows = cc.fan_chart(events.to_pandas(), observe="30m").data
    ends = {name: (part["y"][0], part["y"][-1]) for (name,), part in rows.group_by("series")}
    predicted = cc.forecast.predict(events, observe="30m")["predicted"].item()
    assert ends == {
        "Observed": (0, 40),
        "Forecast, with 80% interval": (40, predicted),
        "What then happened": (40, 80),
    }


def test_ids_stay_text_in_a_fan():
    svg = cc.fan_chart(cascade(STEADY, "<b>x</b> & 'y'")).svg()
    assert "1. <b>x</b> & 'y'" in list(ElementTree.fromstring(svg).itertext())


def test_no_fan_for_a_finished_or_unknown_cascade():
    with pytest.raises(InsufficientDataError, match="--observe 1h"):
        cc.fan_chart(cascade([5, 2 * DAY]))
    with pytest.raises(InsufficientDataError, match="'other' is not in the data"):
        cc.fan_chart(cascade(STEADY), roots="other")


def section_of(*cascades):
    corpus = cc.read(pl.concat(cascades))
    return section(Context(corpus, None, corpus))


def test_the_section_lists_what_is_growing():
    found = section_of(cascade([5, 9], "old"), cascade(STEADY, "young", 3 * DAY))
    assert found.findings[0].startswith("1 cascade was still growing")
    assert found.facts["leading"]["root"].to_list() == ["young"]
    assert isinstance(found.blocks[0], Chart)


def test_the_section_looks_back_when_nothing_is_growing():
    found = section_of(cascade([*STEADY, 3 * DAY]))
    assert found.facts == {"growing": 0}
    assert "What then happened" in found.blocks[1].data["series"]
    with pytest.raises(InsufficientDataError, match="needs the reshares"):
        section_of(cascade([]))


def test_the_section_leaves_out_sampled_cascades():
    def post(root, total):
        rest = [None] * 80
        return cascade(STEADY, root, reshares=[total, *rest], text=["Big\nnews", *rest])

    found = section_of(post("a", 80), post("b", 80), post("c", 80), post("sampled", 300))
    assert found.facts["growing"] == 3
    assert found.blocks[1].data["post"].to_list() == ["1. Big news", "2. Big news", "3. Big news"]
    with pytest.raises(InsufficientDataError, match="most of each cascade"):
        section_of(post("sampled", 9000))
