from xml.etree import ElementTree

import polars as pl
import pytest

import cascadence as cc
from cascadence.reporting.blocks import Table
from cascadence.reporting.plots import Axis, bars, lines, points

DATA = pl.DataFrame(
    {
        "x.y": [0, 10, 100],
        "v": [1.0, 2.0, float("nan")],
        "v_low": [0.0, 1.0, 9.0],
        "v_high": [2.0, float("inf"), 9.0],
        "who": ["<b>ann</b>", "bo\x00", "<b>ann</b>"],
    }
)


@pytest.mark.parametrize("kind", [lines, points])
def test_labels_stay_text_in_a_well_formed_drawing(kind):
    chart = kind("T", DATA, Axis("x.y", "X"), Axis("v", "V", log=True), series="who")
    texts = set(ElementTree.fromstring(chart.svg()).itertext())
    assert {"T", "X", "V", "<b>ann</b>", r"bo\x00"} <= texts


@pytest.mark.parametrize(
    ("name", "start"), [("a.svg", b"<svg"), ("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")]
)
def test_the_name_sets_the_format(tmp_path, name, start):
    bars("T", DATA, "who", Axis("v", "V")).save(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_another_format_is_refused(tmp_path):
    with pytest.raises(cc.CascadenceError, match=r"\.svg, \.png or \.pdf"):
        bars("T", DATA, "who", Axis("v", "V")).save(tmp_path / "a.gif")
    assert not list(tmp_path.iterdir())


def test_a_table_folds_intervals_into_their_estimate():
    table = Table("T", DATA.select("^v.*$"), headers={"v": "Value"})
    assert [cell.text for cell in table.headings()] == ["Value"]
    first, _, missing = (row[0] for row in table.rows())
    assert (first.text, first.interval, missing.text) == ("1", "0 to 2", "")
