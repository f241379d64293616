"""The manual's examples run, and every command's help has one that its own options accept."""

import re
import shlex
from pathlib import Path

import pytest
import typer

import cascadence as cc
from cascadence.cli import build_app

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def generated():
    return cc.generate(12_000)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, generated, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generated.events.write_parquet("events.parquet")
    generated.follows.write_parquet("follows.parquet")
    names = {}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if words := shlex.split(line, comments=True):
                assert words[0] == "cascadence"
                done = run(*words[1:])
                assert done.code == 0, f"{line}\n{done.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def leaves(command, path=()):
    if not hasattr(command, "commands"):
        yield path, command
    for name, child in getattr(command, "commands", {}).items():
        yield from leaves(child, (*path, name))


COMMANDS = dict(leaves(typer.main.get_command(build_app())))


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_help_has_an_example_that_parses(path, run):
    lines = run(*path, "--help").out.partition("Example:")[2].strip().splitlines()
    examples = [shlex.split(line) for line in lines]
    assert examples
    for words in examples:
        assert tuple(words[: len(path) + 1]) == ("cascadence", *path)
        COMMANDS[path].make_context("example", words[len(path) + 1 :])


def test_every_public_name_loads_and_is_in_the_reference():
    reference = (PROJECT / "docs/api.md").read_text()
    assert [
        name for name in dir(cc) if not getattr(cc, name).__doc__ or f"cc.{name}" not in reference
    ] == []
