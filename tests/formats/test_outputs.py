import csv
import tempfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import networkx as nx
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import cascadence as cc
from cascadence.base.errors import OutputError
from cascadence.formats import outputs
from cascadence.formats.inputs import check_overwrite
from cascadence.formats.outputs import check_output, write_table
from tests.formats.invented import ANN, BO, CASCADES, DUMPS, cascades

HOSTILE = [
    "=1+1",
    "+SUM(A1)",
    "-2+3",
    "@ann",
    "\t=x",
    " =x",
    "'=x",
    "''@",
    "NA",
    "'NA",
    "null",
    "007",
]
HOSTILE += ['<b a="1">&amp;</b>', "a\x1b[2Jb", "two\r\nlines\r", '"', "_x0041_", "🙂 \u202e", "$1"]


def corpus_with(texts):
    count = len(texts)
    return cc.read(
        pl.DataFrame(
            {
                "id": [str(1_723_456_789_012_345_671 + 7 * at) for at in range(count)],
                "user": ["@ann", "null", None, *["=bo"] * count][:count],
                "time": [datetime(2024, 3, 1, 0, 0, 0, 1001 * at, UTC) for at in range(count)],
                "root": ["1723456789012345671"] + ["missing"] * (count - 1),
                "text": texts,
                "name": texts,
                "followers": [0, None, *range(count)][:count],
                "label": texts,
            }
        )
    )


@pytest.mark.parametrize("extension", ["parquet", "csv", "TSV.gz", "jsonl", "json", "xlsx"])
@settings(max_examples=8)
@given(texts=st.lists(st.text(min_size=1), min_size=1, max_size=6))
@example(texts=HOSTILE)
def test_what_is_written_is_read_back_unchanged(extension, texts):
    corpus = corpus_with(texts)
    with tempfile.TemporaryDirectory() as folder:
        cc.convert(corpus, path := Path(folder, f"events.{extension}"))
        assert cc.read(path, strict=True).events.rows() == corpus.events.rows()


@pytest.mark.parametrize("name", ["v1", "twarc_csv", "jetstream", "tags", "weibo"])
@pytest.mark.parametrize("fold", [False, True])
def test_converted_dumps_are_read_back_unchanged(save, tmp_path, name, fold):
    corpus = cc.read(save(DUMPS[name]), fold_quotes=fold)
    cc.convert(corpus, tmp_path / "events.csv")
    assert cc.read(tmp_path / "events.csv").events.rows() == corpus.events.rows()


def test_a_spreadsheet_finds_no_formula(tmp_path):
    frame = pl.DataFrame({"=head": HOSTILE, "number": -1})
    write_table(frame, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert not any(text.lstrip().startswith(tuple("=+-@")) for text, _ in rows)
    assert rows[1][1] == "-1"
    write_table(frame, tmp_path / "a.xlsx")
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml")


def test_text_cannot_drive_the_terminal(save, run):
    path = save('id,time,text,"\x1b[31m"\n1,1,"\x1b[2J",x\n2,"\x1b]0;title",,\n')
    for command in ("inspect", "convert"):
        outcome = run(command, path)
        assert outcome.code == 0 and "\x1b" not in outcome.out + outcome.err


@pytest.mark.parametrize(
    ("extension", "read"), [("graphml", nx.read_graphml), ("gexf", nx.read_gexf)]
)
class TestGraphs:
    def test_text_stays_text(self, tmp_path, extension, read):
        corpus = corpus_with(HOSTILE)
        cc.convert(corpus, path := tmp_path / f"a.{extension}")
        texts = {node.get("text") for node in read(path).nodes.values()}
        assert texts == {text.replace("\x1b", "\ufffd") for text in HOSTILE} | {None}

    def test_edges_carry_kind_and_never_type(self, save, run, extension, read):
        path = save(DUMPS["v1"])
        assert run("trees", path, "--parents", "star", "-o", f"{path}.{extension}").code == 0
        graph = read(f"{path}.{extension}")
        assert (len(graph), nx.is_branching(graph), len(graph.edges)) == (5, True, 3)
        edge = graph.edges[ANN.id, BO.id]
        assert (edge["kind"], edge["probability"]) == ("repost", 1) and "type" not in edge
        assert graph.nodes[BO.id]["label"] == "bo"

    def test_each_draw_is_a_tree_and_absent_parents_get_a_node(self, tmp_path, extension, read):
        frame = pl.DataFrame({"id": "b", "parent": "a", "draw": [0, 1], "type": "x"})
        write_table(frame, path := tmp_path / f"a.{extension}")
        assert sorted(read(path).edges) == [("a#0", "b#0"), ("a#1", "b#1")]
        assert '"type"' not in path.read_text()


def test_casflow_export_keeps_trees_and_accounts(save, tmp_path):
    corpus = cc.read(save(DUMPS["jetstream"]))
    cc.convert(corpus, path := tmp_path / "dataset.txt")
    assert all(entry.count(":") == 1 for entry in path.read_text().split("\t")[4].split()[:3])
    again = cc.read(path)
    assert cascades(again) == CASCADES
    assert again.events["user"].equals(corpus.events["user"])
    assert again.events["parent"][2] == again.events["id"][1]


@pytest.mark.parametrize("extension", ["parquet", "csv", "json", "xlsx"])
def test_a_stream_is_written_like_one_frame(tmp_path, monkeypatch, extension):
    monkeypatch.setattr(outputs, "_HELD_BYTES", 1)
    frame = pl.DataFrame({"id": list("abcde"), "time": 5, "tags": [["x"]] * 5})
    path = tmp_path / f"a.{extension}"
    assert write_table(iter([frame[:0], frame[:2], frame[2:3], frame[3:]]), path) == 5
    assert cc.read(path, strict=True).events["id"].to_list() == list("abcde")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("extension", ["parquet", "csv", "jsonl.gz", "xlsx", "gexf"])
def test_a_write_that_finds_no_room_harms_no_file(save, extension):
    resource = pytest.importorskip("resource")
    path = save("before", f"a.{extension}")
    frame = pl.select(id=pl.int_range(5000).hash().cast(str), parent=pl.lit("a"))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OutputError, match="free space"):
            write_table(frame, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_text() == "before" and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["a.docx", "a", "a.parquet.gz", "absent/a.csv"])
def test_an_output_that_cannot_be_written_is_refused_early(tmp_path, name):
    with pytest.raises(OutputError):
        check_output(tmp_path / name)


def test_an_input_is_never_overwritten(save, run):
    path, result = save(DUMPS["plain"], "in/a.csv"), save("root,size\n1,2\n", "in/shape.csv")
    for source in (path, path.parent):
        assert "overwrite an input" in run("convert", source, "-o", path).err
    assert path.read_text() == DUMPS["plain"]
    check_overwrite(result, [path.parent])


def test_trees_saved_beside_the_data_are_not_read_as_data(save, run):
    folder = save(DUMPS["plain"], "in/a.csv").parent
    for _ in range(2):
        assert run("trees", folder, "--parents", "star", "-o", folder / "trees.csv").code == 0
    audit = cc.inspect(folder)
    assert (audit.recorded_parents, audit.skipped) == (0, {})


def test_stored_tables_carry_a_version(tmp_path):
    frame, path = pl.DataFrame({"id": "a", "time": 5}), tmp_path / "a.parquet"
    write_table(frame, path)
    assert pl.read_parquet_metadata(path)["cascadence_format"] == "1"
    frame.write_parquet(path, metadata={"cascadence_format": "2"})
    with pytest.raises(cc.CascadenceError, match="later release"):
        cc.read(path)
