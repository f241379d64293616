"""The live stream, against WebSocket servers on loopback."""

import json
import signal
import time
from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest

import cascadence as cc
from cascadence.collecting.services import ServiceError, Services
from tests.collect.lexicons import validator
from tests.collect.stream_server import (
    Commit,
    StreamServer,
    commits_of,
    drop,
    garble,
    hang_up,
    stall,
    write_stream,
)
from tests.collect.test_bluesky import start_command
from tests.collect.world import START, World

WORLD = World(reposts=200, quotes=2)
END = START + timedelta(hours=1)
# The last commit lies at the watch's end, and so stops it.
COMMITS = [*commits_of(WORLD), Commit(END, WORLD.post.uri + "x", None)]
SIZES = {e.uri: len(WORLD.reposts_of(e)) for e in WORLD.events if not e.root}

versions = pytest.mark.parametrize("version", [1, 2])


def watch(*servers, until=END, timeout="5s", **options):
    services = Services(jetstream=[server.address for server in servers], timeout=timeout)
    return cc.watch(services=services, until=until, duration="30s", **options)


def sizes(watched):
    return dict(watched.risers["root", "observed"].rows())


def recorded_lines(folder):
    return [line for file in sorted(folder.glob("*.jsonl")) for line in file.open()]


def test_the_test_servers_frames_are_valid_by_the_lexicons(shared):
    lexicons = validator(shared)
    for seq, commit in enumerate(COMMITS, 1):
        payload = commit.frame(2, seq)["payload"]
        lexicons.validate("network.bsky.jetstream.subscribeEvents", "message", payload)


@versions
def test_reconnecting_loses_nothing_and_counts_nothing_twice(version, tmp_path):
    with StreamServer(COMMITS, version) as server:
        server.refusals = [503, 429]
        server.mishaps = {30: drop, 60: hang_up, 90: garble, 120: stall, 150: drop}
        watched = watch(server, record=tmp_path, timeout="1s", since=COMMITS[0].time)
    assert sizes(watched) == SIZES
    assert (watched.events, watched.gaps, watched.broken) == (len(WORLD.events), [], 1)
    assert watched.duplicates >= 2
    assert len(server.queries) >= 7
    assert (int(server.queries[-1]["cursor"][0]) < 10**15) == (version == 2)
    assert len(recorded_lines(tmp_path)) == len(WORLD.events)
    events = cc.read(tmp_path).events["id", "time", "parent"]
    assert set(events.rows()) == {(e.uri, e.time, e.via and e.via.uri) for e in WORLD.events}
    assert cc.watch(tmp_path).risers.equals(watched.risers)


@versions
def test_what_the_server_no_longer_has_is_reported_as_a_gap(version, tmp_path):
    def expire(connection):
        server.oldest = 100
        return True

    with StreamServer(COMMITS, version) as server:
        server.mishaps = {50: expire}
        watched = watch(server, record=tmp_path)
    assert [(gap.start, gap.end) for gap in watched.gaps] == [(COMMITS[49].time, COMMITS[100].time)]
    assert sizes(watched)[WORLD.post.uri] == 150
    assert "Gap: no events from 2025-09-01" in str(watched)
    assert cc.watch(tmp_path).gaps == watched.gaps


def test_a_start_that_the_server_no_longer_has_is_a_gap():
    with StreamServer(COMMITS, 1) as server:
        (gap,) = watch(server, since=START - timedelta(days=3)).gaps
    assert (gap.start, gap.end) == (START - timedelta(days=3), COMMITS[0].time)


@versions
def test_another_server_takes_over_by_time_and_not_by_number(version):
    def die(connection):
        first.refusals = [503] * 100
        return True

    with StreamServer(COMMITS, 2) as first, StreamServer(COMMITS, version, 9000) as second:
        first.mishaps = {80: die}
        watched = watch(first, second)
    assert (sizes(watched), watched.gaps) == (SIZES, [])
    assert len(second.queries) == 1


@versions
def test_a_recording_resumes_after_a_crash(version, tmp_path):
    with StreamServer(COMMITS, version) as server:
        watch(server, record=tmp_path, until=COMMITS[100].time)
        (file,) = tmp_path.glob("*.jsonl")
        file.write_bytes(file.read_bytes()[:-40])
        watched = watch(server, record=tmp_path)
    assert (sizes(watched), watched.gaps) == (SIZES, [])
    assert len(recorded_lines(tmp_path)) == len(WORLD.events) + 1
    assert cc.read(tmp_path).events.height == len(WORLD.events)


def test_accounts_are_given_by_handle_and_alerts_are_those_of_a_replay(bluesky, tmp_path):
    author = WORLD.post.account
    with StreamServer(COMMITS, 2) as server:
        watched = watch(server, accounts=f"@{author.handle}", alert=150)
    assert sizes(watched) == {WORLD.post.uri: 200}
    replayed = cc.watch(write_stream(tmp_path / "stream", COMMITS), alert=150)
    assert [alert["root"] for alert in replayed.alerts] == [WORLD.post.uri]
    assert watched.alerts == replayed.alerts


def test_a_silent_stream_is_shown_until_the_duration_ends():
    updates = []
    with StreamServer(COMMITS[:-1], 1) as server:
        services = Services(jetstream=server.address.removesuffix("/subscribe"))
        watched = cc.watch(services=services, duration="2.5s", on_update=updates.append)
    assert sizes(updates[-1]) == sizes(watched) == SIZES


def test_a_stop_signal_keeps_the_table_and_the_recording(tmp_path):
    folder, table = tmp_path / "recording", tmp_path / "risers.csv"
    commits = [replace(commit, time=START) for commit in COMMITS[:-1]]
    options = ["--record", folder, "-o", table, "--alert", 200, "--duration", "60s"]
    with (
        StreamServer(commits, 2) as server,
        start_command("watch", "--jetstream", server.address, *options) as process,
    ):
        assert json.loads(process.stdout.readline())["root"] == WORLD.post.uri
        while len(recorded_lines(folder)) < len(commits) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        out, err = process.communicate()
    assert (process.returncode, out) == (0, ""), err
    assert dict(pl.read_csv(table)["root", "observed"].rows()) == SIZES


def test_a_stream_that_cannot_be_reached_is_an_error():
    with pytest.raises(ServiceError, match="Cannot reach Jetstream"):
        cc.watch()
