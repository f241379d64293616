import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

import cascadence as cc
from cascadence.base.errors import InputError, OutputError
from cascadence.collecting.services import ServiceError, Services
from tests.collect.lexicons import validator
from tests.collect.server import CUT, DROP, STALL, Reply
from tests.collect.world import World


def assert_tree(folder, world):
    expected = {
        (e.uri, e.account.did, e.time, (e.root or e).uri, e.via and e.via.uri)
        for e in world.events
        if e.exists
    }
    rows = pl.read_parquet(folder / "events.parquet")["id", "user", "time", "root", "parent"].rows()
    assert sorted(rows, key=str) == sorted(expected, key=str)


def assert_whole(folder, world):
    assert_tree(folder, world)
    follows = pl.read_parquet(folder / "follows.parquet").rows()
    assert {(one, other): since for one, other, since in follows} == world.edges()


def start_command(*arguments):
    line = [sys.executable, "-m", "tests.collect.loopback", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(line, cwd=Path(__file__).parents[2], text=True, **pipes)


def test_the_collected_cascade_is_the_generated_one(bluesky, run, tmp_path):
    world = bluesky.world = World(reposts=130)
    bluesky.latency = 0.002
    facts = run("collect", bluesky.url, "-o", tmp_path, "--json").json
    assert_whole(tmp_path, world)
    assert (facts["obtained"], facts["reported"], facts["complete"]) == (130, 130, True)
    assert facts["notes"][0] == "Obtained 130 of the 130 reposts that Bluesky reports."
    assert facts["requests"] == len(bluesky.requests) == len(set(bluesky.answered()))
    assert 1 < bluesky.most_at_once <= 8
    assert not bluesky.asked("getRepostedBy")
    profiles = pl.read_parquet(tmp_path / "events.parquet")["name", "followers", "friends", "posts"]
    assert set(profiles.rows()) == {
        (a.handle, a.followers, a.friends, a.number) for a in world.accounts
    }


def test_other_commands_read_the_folder_as_it_is(bluesky, run, tmp_path):
    world, folder = bluesky.world, tmp_path / "cascade"
    collected = cc.collect(world.post.uri, folder)
    for corpus in (cc.read(folder), collected.read()):
        assert f"40 reshares, {len(world.edges())} follows" in repr(corpus)
        assert not corpus.provenance.tally.skipped
    assert run("trees", folder, "--parents", "star", "-o", tmp_path / "trees.csv").code == 0
    parents = dict(pl.read_csv(tmp_path / "trees.csv")["id", "parent"].drop_nulls().rows())
    assert parents == {repost.uri: (repost.via or world.post).uri for repost in world.reposts}


def test_every_reply_of_the_test_server_is_valid_by_the_lexicons(bluesky, shared, tmp_path):
    bluesky.world = World(reposts=100, quotes=2, typical_friends=1)
    bluesky.world.accounts[3].hidden = True
    bluesky.unindexed = set(bluesky.world.reposts[:3])
    cc.collect(bluesky.url, tmp_path, quotes=True)
    lexicons = validator(shared)
    assert len({method for method, _ in bluesky.replies}) == 10
    for method, body in bluesky.replies:
        lexicons.validate(method, "output", body)
    for event in bluesky.world.events:
        lexicons.validate(event.collection, "record", event.record)
    with pytest.raises(ValueError, match="subject"):
        lexicons.validate("app.bsky.feed.repost", "record", {"createdAt": "2025-01-01T00:00:00Z"})


def test_short_and_empty_pages_are_not_the_end(bluesky, tmp_path):
    bluesky.world, bluesky.ragged = World(reposts=100, typical_friends=5), True
    bluesky.unindexed = set(bluesky.world.reposts[::9])
    cc.collect(bluesky.url, tmp_path)
    assert_whole(tmp_path, bluesky.world)
    assert bluesky.asked("getFollows")


def test_a_cursor_that_repeats_is_the_end(bluesky, tmp_path):
    def stuck(request):
        if request.method == "getBacklinks":
            return Reply(bluesky.answer(request).body | {"cursor": "0-0"})
        return None

    bluesky.fault = stuck
    cc.collect(bluesky.url, tmp_path, following=False)
    assert_tree(tmp_path, bluesky.world)
    assert len(bluesky.asked("getBacklinks")) == 2


@pytest.mark.parametrize("keys_are_cursors", [True, False])
def test_the_official_route_stands_in_for_an_index_that_is_down(
    bluesky, tmp_path, keys_are_cursors
):
    bluesky.keys_are_cursors = keys_are_cursors
    bluesky.fault = lambda request: Reply({}, 503) if request.method == "getBacklinks" else None
    collected = cc.collect(bluesky.url, tmp_path, following=False)
    assert_tree(tmp_path, bluesky.world)
    assert collected.complete
    assert len(bluesky.asked("listRecords")) == (40 if keys_are_cursors else 80)


def test_the_official_route_fetches_only_what_the_index_lacks(bluesky, tmp_path):
    bluesky.unindexed = set(bluesky.world.reposts[:7])
    cc.collect(bluesky.url, tmp_path, following=False)
    assert_tree(tmp_path, bluesky.world)
    assert len(bluesky.asked("listRecords")) == 7


@pytest.mark.parametrize("refusal", [Reply({"error": "RecordNotFound"}, 400), Reply({}, 501)])
def test_records_that_the_api_lacks_come_from_the_data_server(bluesky, tmp_path, refusal):
    bluesky.fault = lambda r: refusal if r.path.startswith("/api/xrpc/com.atproto.repo") else None
    collected = cc.collect(bluesky.url, tmp_path, following=False)
    assert_tree(tmp_path, bluesky.world)
    assert not collected.shortfalls


def test_passing_failures_lose_nothing(bluesky, tmp_path):
    mishaps = [Reply({}, 500), DROP, Reply({}, 429), CUT, Reply(b"<html>"), Reply({}, 502)]
    seen = set()

    def first_attempts_fail(request):
        if request.target in seen:
            return None
        seen.add(request.target)
        return STALL if len(seen) == 20 else mishaps[len(seen) % len(mishaps)]

    bluesky.fault = first_attempts_fail
    collected = cc.collect(bluesky.url, tmp_path, services=Services(timeout="1s"))
    assert_whole(tmp_path, bluesky.world)
    assert collected.complete


def test_it_keeps_within_the_rate_limit_that_the_headers_give(bluesky, tmp_path):
    used = Counter()

    def limit(request):
        if not request.path.startswith("/api"):
            return None
        window = int(time.time())
        used[window] += 1
        headers = {"RateLimit-Remaining": max(0, 20 - used[window]), "RateLimit-Reset": window + 1}
        return Reply(bluesky.answer(request).body, 200 if used[window] <= 20 else 429, headers)

    bluesky.fault = limit
    cc.collect(bluesky.url, tmp_path, following=False)
    assert_tree(tmp_path, bluesky.world)
    assert max(used.values()) <= 20 < used.total()


@pytest.mark.parametrize("header", ["Retry-After", "RateLimit-Reset"])
def test_it_waits_as_long_as_a_throttled_reply_says(bluesky, tmp_path, header):
    until = []

    def throttle_once(request):
        if until:
            return None
        until.append(int(request.time) + 2 if header == "RateLimit-Reset" else request.time + 1)
        return Reply({}, 429, {header: 1 if header == "Retry-After" else until[0]})

    bluesky.fault = throttle_once
    cc.collect(bluesky.url, tmp_path, following=False)
    assert bluesky.requests[1].time >= until[0]


def test_deleted_and_hidden_accounts_are_counted(bluesky, tmp_path):
    world = bluesky.world
    parent = next(repost.via for repost in world.reposts if repost.via)
    gone, hidden = [repost for repost in world.reposts if repost is not parent][:2]
    parent.undone = gone.account.deleted = hidden.account.hidden = True
    collected = cc.collect(bluesky.url, tmp_path)
    assert_tree(tmp_path, world)
    assert (collected.obtained, collected.reported, collected.complete) == (38, 40, True)
    assert collected.shortfalls == {"deleted": 2, "hidden": 1}
    assert pl.read_parquet(collected.events).filter(id=hidden.uri)["name"].item() is None
    assert collected.read().events.filter(id=parent.uri)["origin"].item() == "placeholder"


def test_a_server_that_is_not_public_https_is_not_asked(bluesky, tmp_path):
    bluesky.unindexed = set(bluesky.world.reposts[:3])
    collected = cc.collect(
        bluesky.url, tmp_path, following=False, services=Services(trusted_pds="")
    )
    assert (collected.obtained, collected.shortfalls) == (37, {"unsafe": 3})
    assert not bluesky.asked("listRecords")


def test_quotes_come_with_their_own_reposts_and_quotes(bluesky, tmp_path):
    world = bluesky.world = World(reposts=5, quotes=3)
    assert cc.collect(bluesky.url, tmp_path / "plain").quotes == 0
    collected = cc.collect(bluesky.url, tmp_path, quotes=True)
    assert_whole(tmp_path, world)
    assert (collected.obtained, collected.quotes) == (5, 3)
    quoted = pl.read_parquet(collected.events).filter(kind="quote")["id", "quoted"]
    assert dict(quoted.rows()) == {e.uri: e.quoted.uri for e in world.events if e.quoted}


@pytest.mark.parametrize("written", ["1999-01-01T00:00:00Z", "2999-01-01T00:00:00Z", "soon", 7])
def test_an_impossible_time_gives_way_to_the_record_key(bluesky, tmp_path, written):
    repost = bluesky.world.reposts[4]

    def backdate(request):
        if request.get("rkey") == repost.rkey:
            return Reply({"uri": repost.uri, "value": repost.record | {"createdAt": written}})
        return None

    bluesky.fault = backdate
    events = pl.read_parquet(cc.collect(bluesky.url, tmp_path, following=False).events)
    assert events.filter(id=repost.uri)["time"].item() == repost.time + timedelta(seconds=0.4)


def test_a_post_without_reposts_is_one_event(bluesky, tmp_path):
    bluesky.world = World(reposts=0)
    assert cc.collect(bluesky.url, tmp_path).obtained == 0
    assert "1 cascade, 0 reshares" in repr(cc.read(tmp_path))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_without_repeating_finished_requests(bluesky, tmp_path, stop):
    midway = threading.Event()

    def hang(request):
        if len(bluesky.requests) == 30:
            midway.set()
            return STALL
        return None

    bluesky.fault = hang
    with start_command(
        "collect", bluesky.url, "-o", tmp_path, "--concurrency", 1, "--timeout", "2s"
    ) as process:
        assert midway.wait(60)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    collected = cc.collect(bluesky.url, tmp_path)
    assert_whole(tmp_path, bluesky.world)
    assert collected.reused == 29
    assert max(Counter(bluesky.answered()).values()) == 1


def test_an_outage_stops_the_run_early_and_keeps_the_posts(bluesky, tmp_path):
    bluesky.fault = lambda request: Reply({}, 503) if "graph" in request.path else None
    with pytest.raises(ServiceError, match="same command again"):
        cc.collect(bluesky.url, tmp_path)
    assert_tree(tmp_path, bluesky.world)
    bluesky.fault = lambda request: None
    cc.collect(bluesky.url, tmp_path)
    assert_whole(tmp_path, bluesky.world)
    assert max(Counter(bluesky.answered()).values()) == 1


def test_one_failing_look_up_is_counted_and_asked_again_next_time(bluesky, tmp_path):
    did = bluesky.world.reposts[3].account.did
    bluesky.fault = lambda request: Reply({}, 500) if request.get("repo") == did else None
    first = cc.collect(bluesky.url, tmp_path, following=False)
    assert (first.obtained, first.complete, first.shortfalls) == (39, False, {"unanswered": 1})
    bluesky.fault = lambda request: None
    assert cc.collect(bluesky.url, tmp_path, following=False).complete
    assert_tree(tmp_path, bluesky.world)
    assert len([r for r in bluesky.asked("getRecord") if r.status == 200]) == 40


def test_a_finished_collection_is_brought_up_to_date_by_the_next_run(bluesky, tmp_path):
    cc.collect(bluesky.url, tmp_path, following=False)
    bluesky.world.reposts[-1].undone = True
    again = cc.collect(bluesky.url, tmp_path, following=False)
    assert (again.obtained, again.reused) == (39, 0)


def test_nothing_else_in_the_folder_is_replaced(bluesky, tmp_path):
    (tmp_path / "events.parquet").write_text("mine")
    with pytest.raises(OutputError, match="there already"):
        cc.collect(bluesky.url, tmp_path)
    folder = tmp_path / "new"
    with pytest.raises(InputError, match="has no post"):
        cc.collect(bluesky.url[:-1], folder)
    cc.collect(bluesky.url, folder, following=False)
    with pytest.raises(OutputError, match="another post"):
        cc.collect(bluesky.url[:-1], folder)
    assert_tree(folder, bluesky.world)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["https://example.test/post/1"], "not the address of a post"),
        (["https://bsky.app/profile/nobody.test/post/3k"], "no account nobody.test"),
        (["URL", "--budget", "5"], "--budget is for X"),
        (["URL", "--concurrency", "0"], "--concurrency cannot be 0"),
        (["URL", "--timeout", "5"], "--timeout cannot be"),
        (["URL", "--backlinks", "nowhere"], "--backlinks cannot be"),
    ],
)
def test_bad_input_gets_its_cause(bluesky, run, tmp_path, arguments, cause):
    outcome = run("collect", *(bluesky.url if a == "URL" else a for a in arguments), "-o", tmp_path)
    assert outcome.code == 1
    assert cause in outcome.err


def test_a_service_that_is_not_there_is_named(run, tmp_path):
    outcome = run("collect", World(0).post.uri, "-o", tmp_path)
    assert outcome.code == 1
    assert "Bluesky did not answer" in outcome.err
