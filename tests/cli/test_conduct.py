"""What every command does: help, refusals, and printing."""

import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from rich.cells import cell_len

from cascadence.base.display import Summary

FITS = ["parents", "rate", "forecast", "popularity"]


@pytest.mark.parametrize("group", [[], *([name] for name in FITS)])
def test_help_cuts_no_summary_short(run, group):
    listed = run(*group, "--help").out.partition("Commands:")[2]
    assert listed.strip()
    assert "..." not in listed


@pytest.mark.parametrize("group", FITS)
def test_a_model_with_nowhere_to_go_is_refused_before_reading(run, group):
    outcome = run(group, "fit", "absent.csv", "-o", "nowhere/model.json")
    assert outcome.code == 1
    assert "Cannot write nowhere/model.json" in outcome.err


@pytest.mark.parametrize(
    "line",
    [
        "shape events.csv -o events.csv",
        "simulate events.csv --followers 9 --trees events.csv",
        "simulate --follows f.csv --seeds u1 --rates events.csv -o events.csv",
        "forecast predict events.csv --curves events.csv",
        "forecast predict . --curves events.csv",
    ],
)
def test_no_result_replaces_an_input(run, folder, line):
    before = (folder / "events.csv").read_bytes()
    assert "would overwrite an input" in run(*line.split()).err
    assert (folder / "events.csv").read_bytes() == before


def test_two_results_cannot_share_a_file(run):
    outcome = run("forecast", "predict", "events.csv", "--curves", "a.csv", "-o", "./a.csv")
    assert "same file" in outcome.err


@pytest.mark.parametrize(
    "line",
    [
        "inspect",
        "convert",
        "trees",
        "shape --ignore-recorded",
        "shape --by label --ignore-recorded",
        "spreaders --ignore-recorded",
        "remove --top 2 --ignore-recorded",
        "forecast predict",
    ],
)
def test_tables_fit_the_terminal(run, line):
    events = pl.read_csv("events.csv", infer_schema=False)
    address = "at://did:plc:abcdefghijklmnopqrstuvwx/app.bsky.feed.post/3kabcdefghij"
    events.with_columns((address + pl.col("id", "root", "parent")).name.keep()).write_csv("b.csv")
    for name in ("events.csv", "b.csv"):
        tables = run(*line.split(), name)
        assert tables.code == 0, tables.err
        assert max(map(cell_len, tables.out.partition("\n\n")[2].splitlines())) <= 80


def shown(**columns):
    return str(Summary(tables={"": pl.DataFrame(columns)})).splitlines()


def test_an_interval_stands_beside_its_estimate():
    lines = shown(a=[2.5, 4.0], b=[7, 8], empty=None, a_low=[1, 4], a_high=[3, 4])
    assert lines == ["  a  (80%)     b", "2.5  (1 to 3)  7", "  4            8"]


def test_columns_that_do_not_fit_are_named(monkeypatch):
    wide = {letter * 12: [1] for letter in "abcdef"}
    assert shown(**wide)[-1] == "No room here for: ffffffffffff."
    monkeypatch.setenv("COLUMNS", "200")
    assert len(shown(**wide)) == 2


def test_long_cells_give_way():
    words = " ".join(["because"] * 15)
    assert " ".join(shown(why=[words])[1:]) == words
    _, post = shown(n=[1], text=["转发" * 60])
    assert cell_len(post) <= 80
    assert post.endswith("…")
    _, address = shown(root=["x" * 90 + "end"], n=[1])
    assert address.endswith("xend  1")


def inspect_into(stream):
    command = [sys.executable, "-c", "from cascadence.cli import main; main()"]
    return subprocess.run(
        [*command, "inspect", "events.csv"], stdout=stream, stderr=subprocess.PIPE, text=True
    )


def test_a_closed_pipe_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe:
        assert inspect_into(pipe).stderr == ""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no full device here")
def test_a_full_disk_is_a_message():
    with Path("/dev/full").open("w") as full:
        ended = inspect_into(full)
    assert ended.returncode == 1
    assert ended.stderr == "Error: Cannot print the result: No space left on device.\n"
