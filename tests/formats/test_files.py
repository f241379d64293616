"""Folders, compression, limits and damage."""

import bz2
import gzip
import io
import lzma
import tempfile
import zipfile
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cascadence as cc
from cascadence.formats import inputs
from cascadence.formats.inputs import read_batches
from cascadence.formats.opening import zstd
from cascadence.formats.options import ReadOptions
from cascadence.formats.outputs import write_table
from cascadence.formats.schema import Tally
from tests.formats import invented as fake
from tests.formats.invented import CASCADES, DUMPS, cascades


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.md", "Posts, by time and id")
        archive.writestr("inner/dump", data)
    return buffer.getvalue()


def gathered(path, size=10**7, **options):
    tally, frames = Tally(), []
    for batch in read_batches(path, ReadOptions(**options), size):
        tally += batch.tally
        frames += [] if batch.events is None else [batch.events]
    events = pl.concat(frames, how="diagonal_relaxed")
    if "origin" in events:
        events = events.filter(pl.col("origin").fill_null("observed") == "observed")
    return events, tally


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, zstd.compress, zipped]
)
@pytest.mark.parametrize("name", ["v1-array", "v2", "plain"])
def test_compression_is_told_by_content(save, pack, name):
    assert cascades(cc.read(save(pack(DUMPS[name].encode())), strict=True)) == CASCADES


def test_a_folder_may_hold_other_things(save, monkeypatch):
    folder = save(DUMPS["v1"], "a [copy]/day 1/posts.jsonl").parents[1]
    save("follower,followee\n1,2\n", "a [copy]/edges.csv")
    save("root,size\n1,2\n", "a [copy]/shape.csv")
    for name, content in {
        ".state": "x",
        "README": "Hello",
        "r.html": "<!doctype html>",
        "e": "",
    }.items():
        save(content, f"a [copy]/{name}")
    audit = cc.inspect(folder)
    assert (audit.reshares, audit.follows) == (3, 1)
    assert audit.ignored == {"files that hold no data": 3}
    assert "shape.csv" in audit.places["a file in no known format"][0]
    monkeypatch.chdir(folder)
    assert cascades(cc.read("**/*.jsonl")) == CASCADES


@pytest.mark.parametrize(
    ("content", "what"),
    [
        ("", "empty"),
        ("<!DOCTYPE html><html>", "web page"),
        ("Too many requests\n", "plain text"),
        ('{"colour": "red"}', "no column 'id'"),
        ('{"id_str": "1", "user": {', "broken or cut off"),
        ("id,user,time\n", "no rows"),
        ("id,user,time\n1,2,yesterday\n", "line 2: 'yesterday'"),
        ("follower,followee\n1,2\n", "--follows"),
        (b"\x07\x00\xff\x12", "binary"),
        (b"PAR1\0\0\0", "damaged"),
    ],
)
def test_nothing_read_is_an_error_that_says_what_the_file_is(save, run, content, what):
    path = save(content)
    outcome = run("convert", path, "-o", path.with_name("events.csv"))
    assert outcome.code == 1
    assert what in outcome.err and str(path) in outcome.err
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(("name", "line"), [("v1", 2), ("jsonl", 2), ("plain", 4), ("casflow", 2)])
def test_a_broken_line_is_counted_unless_strict(save, run, name, line):
    rows = DUMPS[name].splitlines(keepends=True)
    path = save("".join([*rows[: line - 1], rows[line - 1][:9] + "\n", *rows[line - 1 :]]))
    outcome = run("inspect", path, "--json")
    assert (outcome.json["reshares"], sum(outcome.json["skipped"].values())) == (3, 1)
    assert f"line {line}" in outcome.err
    stopped = run("inspect", path, "--strict")
    assert stopped.code == 1 and f"line {line}" in stopped.err


MANY = [fake.Post(second, "bo", "two\nlines", reposted=fake.ANN) for second in range(1, 301)]


@pytest.mark.parametrize("make", [fake.v1, fake.plain])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_batches_and_workers_change_neither_rows_nor_line_numbers(save, monkeypatch, make, pack):
    content = fake.lines(map(make, MANY[:250])) + "\n{\n" + fake.lines(map(make, MANY[250:]))
    path = save(pack(content.encode()))
    whole, tally = gathered(path)
    assert whole.height == 300 and "line 252" in str(tally.places)
    monkeypatch.setattr(inputs, "_WORTH_WORKERS", 0)
    monkeypatch.setattr(inputs, "_BYTES_A_WORKER", 1)
    pieces, pieces_tally = gathered(path, 9000)
    assert pieces.equals(whole) and pieces_tally == tally


@pytest.mark.parametrize("size", [700, 5000])
def test_arrays_and_tables_are_cut_between_records(save, size):
    array = fake.json.dumps([*map(fake.v1, MANY[:40])], indent=1)
    for content in (array, fake.table([*map(fake.plain, MANY[:40])])):
        events, tally = gathered(save(content), size)
        assert events["id"].to_list() == [post.id for post in MANY[:40]] and not tally.skipped


def test_a_compressed_file_that_ends_early_gives_its_whole_lines(save):
    packed = gzip.compress(fake.lines(map(fake.v1, MANY)).encode())
    events, tally = gathered(save(packed[: len(packed) // 2]))
    assert 100 < events.height < 200
    assert tally.skipped["the compressed file ends too early"] == 1


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (lambda: b'{"id_str": "' + b"1" * 130_000_000, "64 MB"),
        (lambda: b"id,time\n1," + b"1" * 130_000_000, "64 MB"),
        (lambda: DUMPS["v1"] + '{"a":' * 100_000, "500 levels"),
        (lambda: '[{"id": 1, "time": 1, "a":' + "[" * 100_000, "500 levels"),
        (lambda: zstd.compress(b"id,time\n" + b"1,1\n" * 10**5 + b" " * 10**8), "500 times"),
    ],
)
def test_input_past_a_limit_is_refused(save, content, limit):
    with pytest.raises(cc.CascadenceError, match=limit):
        gathered(save(content()), 10**8)


def test_nesting_within_the_limit_is_read(save):
    assert (
        cc.read(save('{"id": 1, "time": 1, "a":' + "[" * 499 + "]" * 499 + "}")).census.events == 1
    )


def stored(extension):
    with tempfile.TemporaryDirectory() as folder:
        write_table(pl.DataFrame(fake.each(fake.plain)), path := Path(folder, f"a.{extension}"))
        return path.read_bytes()


SOUND = {name: content.encode() for name, content in DUMPS.items()}
SOUND |= {"gzip": gzip.compress(SOUND["v1"], mtime=0), "parquet": stored("parquet")}
SOUND |= {"xlsx": stored("xlsx"), "zstd": zstd.compress(SOUND["plain"]), "zip": zipped(SOUND["v2"])}


def outcome(content):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "dump").write_bytes(content)
        try:
            return gathered(Path(folder, "dump"))
        except cc.CascadenceError as error:
            assert "dump" in str(error)
            return None


@pytest.mark.parametrize("name", SOUND)
@settings(max_examples=10)
@given(share=st.floats(0.02, 0.99))
def test_a_truncated_file_gives_true_rows_and_a_count_or_an_error(name, share):
    whole = SOUND[name]
    kept = whole[: int(len(whole) * share)]
    if result := outcome(kept):
        events, tally = result
        # A cut between records, or within a row's last cell, leaves no trace.
        in_last_cell = (
            not kept.endswith(b"\n") and b"," not in whole[len(kept) :].partition(b"\n")[0]
        )
        assert tally.skipped or in_last_cell or kept.rstrip(b" ,").endswith((b"}", b"]", b"\n"))
        true_rows = set(outcome(whole)[0].select("id", "time").rows())
        false_rows = set(events.select("id", "time").rows()) - true_rows
        assert len(false_rows) <= (2 if in_last_cell else 0)


@pytest.mark.parametrize("name", SOUND)
@settings(max_examples=10)
@given(
    share=st.floats(0, 1),
    length=st.integers(0, 30),
    junk=st.binary(max_size=4) | st.sampled_from([b'"', b"\n", b",", b"null", b"[]", b"{}", b"-1"]),
)
def test_a_damaged_file_gives_valid_rows_or_an_error(name, share, length, junk):
    at = int(len(SOUND[name]) * share)
    if result := outcome(SOUND[name][:at] + junk + SOUND[name][at + length :]):
        events, _ = result
        assert not events["id"].has_nulls() and not events["time"].has_nulls()
