"""What a watch makes of its events, through replays."""

import gzip
import json
import random
import tracemalloc
from collections import Counter
from datetime import timedelta

import polars as pl
import pytest

import cascadence as cc
from cascadence.collecting import tracker
from cascadence.collecting.filters import Filter
from tests.collect.stream_server import Commit, commits_of, write_stream
from tests.collect.world import START, Account, Event, World

_accounts = map(Account, range(1000, 10**9))


def post(text, minute=0):
    return Event(next(_accounts), START + timedelta(minutes=minute), text=text)


def reposts(original, count, first, last):
    minutes = (first + (last - first) * number / count for number in range(count))
    return [Event(next(_accounts), START + timedelta(minutes=m), root=original) for m in minutes]


def commits(*events):
    return sorted((Commit(e.time, e.uri, e.record) for e in events), key=lambda c: c.time)


def sizes(watched):
    return dict(watched.risers["root", "observed"].rows())


@pytest.fixture
def scene(tmp_path):
    """A large cascade that is over, a rising one, and an old one whose post is not in the file."""
    over, rising, old = post("Old NEWS"), post("A #flood\x1b[2J", 100), post("unseen", -3000)
    spread = [*reposts(over, 90, 1, 20), *reposts(rising, 60, 101, 110), *reposts(old, 40, 95, 110)]
    return write_stream(tmp_path / "scene", commits(over, rising, *spread)), over, rising, old


def test_risers_are_ranked_by_their_pace_and_forecast(scene):
    file, over, rising, old = scene
    risers = cc.watch(file).risers
    assert risers.columns[:5] == ["root", "observed", "predicted", "low", "high"]
    assert risers["root", "observed", "original_seen"].rows() == [
        (rising.uri, 60, True),
        (old.uri, 40, False),
        (over.uri, 90, True),
    ]
    assert all(o <= low <= p <= high for _, o, p, low, high in risers[:, :5].rows())
    growth = (risers["predicted"] / risers["observed"]).to_list()
    assert min(growth[:2]) > 1.5 > growth[2]
    assert risers["posted"][1] == old.time + timedelta(seconds=0.4)


@pytest.mark.parametrize("fitted", [False, True])
def test_the_forecast_is_that_of_the_forecast_command(tmp_path, fitted):
    world = World(reposts=100)
    file = write_stream(tmp_path / "stream", commits_of(world))
    model = cc.forecast.fit(cc.generate(8000)[0]) if fitted else None
    expected = cc.forecast.predict(file, model=model)
    columns = "observed", "predicted", "low", "high"
    found = cc.watch(file, model=model).risers[columns].row(0)
    assert found == pytest.approx(expected[columns].row(0), rel=0.25 if fitted else 0.01)


def test_nothing_from_until_on_is_seen(scene, tmp_path):
    file, until = scene[0], START + timedelta(minutes=105)
    lines = [line for line in file.open() if json.loads(line)["time_us"] < until.timestamp() * 1e6]
    (tmp_path / "cut").write_text("".join(lines))
    expected = cc.watch(tmp_path / "cut", until=until).risers
    assert cc.watch(file, until=until).risers.equals(expected)
    assert cc.watch(file, duration="105m").risers.equals(expected)


@pytest.mark.parametrize("version", [1, 2])
def test_repeats_reordering_and_undoing_leave_the_true_counts(tmp_path, version):
    world, draw = World(reposts=80, quotes=2), random.Random(1)
    undone = [Commit(r.time + timedelta(seconds=1), r.uri, None) for r in world.reposts[:20]]
    deleted = Commit(START + timedelta(hours=1), world.quotes_of(world.post)[0].uri, None)
    stream = (commits_of(world) + undone + [deleted]) * 2
    draw.shuffle(stream)
    watched = cc.watch(write_stream(tmp_path / "stream", stream, version))
    assert sizes(watched)[world.post.uri] == 60
    assert deleted.uri not in sizes(watched)


def test_an_alert_comes_once_and_before_the_size_is_reached(scene, run):
    file, _, rising, _ = scene
    outcome = run("watch", "--replay", file, "--alert", 150, "--word", "flood")
    (alert,) = map(json.loads, outcome.out.splitlines())
    assert alert["root"] == rising.uri
    assert alert["observed"] < alert["size"] == 150 <= alert["predicted"]
    assert alert["url"] == f"https://bsky.app/profile/{rising.account.did}/post/{rising.rkey}"
    assert "\x1b" not in outcome.out + outcome.err
    assert run("watch", "--replay", file, "--alert", 10**6).out == ""
    assert run("watch", "--replay", file, "--alert", 150, "--word", "flood", "--json").json[
        "alerts"
    ] == [alert]


def test_filters_choose_what_is_shown_and_recorded(scene, run, tmp_path):
    file, over, rising, old = scene
    assert sizes(cc.watch(file, words=["news", "floo"])) == {over.uri: 90}
    assert sizes(cc.watch(file, accounts=old.account.did)) == {old.uri: 40}
    assert sizes(cc.watch(file, accounts=old.account.did, words="news")) == {}
    folder, table = tmp_path / "recording", tmp_path / "risers.csv"
    run("watch", "--replay", file, "--words", "flood,rain", "--record", folder, "-o", table)
    assert pl.read_csv(table)["root"].to_list() == [rising.uri]
    assert cc.read(folder).events["root"].to_list() == [rising.uri] * 61


def test_a_repost_that_comes_before_its_post_passes_the_word_filter(tmp_path):
    world = World(reposts=10)
    file = write_stream(tmp_path / "stream", commits_of(world)[::-1])
    assert sizes(cc.watch(file, words="the  river", record=tmp_path / "kept")) == {
        world.post.uri: 10
    }
    assert cc.read(tmp_path / "kept").events.height == 11


def test_files_as_people_keep_them_replay_alike(scene, tmp_path):
    file = scene[0]
    expected, raw = sizes(cc.watch(file)), file.read_bytes()
    junk = b'\n{"did":"cut\n[1]\n{"time_us":1,"commit":{"collection":"app.bsky.feed.repost"}}\n'
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"\xef\xbb\xbf" + raw.replace(b"\n", b"\r\n")))
    (tmp_path / "b").write_bytes(raw + junk)
    cc.convert(file, tmp_path / "events.parquet")
    for name in ("a.gz", "b", "events.parquet"):
        assert sizes(cc.watch(tmp_path / name)) == expected
    both = cc.watch([tmp_path / "a.gz", tmp_path / "b"])
    assert (sizes(both), both.duplicates, both.broken) == (expected, 192, 3)


def test_the_real_capture(shared):
    file = shared / "samples" / "jetstream" / "expected_v1.jsonl"
    watched = cc.watch(file)
    assert watched.risers["observed"].to_list() == [1] * 15
    assert watched.broken == 0
    assert watched.risers["predicted"].is_finite().all()


def test_memory_stays_flat_and_large_cascades_are_kept():
    cascades, draw, truth = tracker.Tracker(Filter([], []), 1_000_000), random.Random(0), Counter()
    tracemalloc.start()
    for number in range(20_000):
        root = f"at://did:plc:{draw.randrange(5) if number % 10 == 0 else number + 5:024}/post/key"
        cascades.repost(f"repost {number}", number / 10, root)
        if number % 10 == 0:
            truth[root] += 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_500_000
    assert cascades.forgotten > 15_000
    assert {root: cascades.cascades[root].observed for root in truth} == truth


def test_a_huge_cascade_keeps_its_count_when_old_times_are_dropped(scene, monkeypatch):
    whole = cc.watch(scene[0])
    monkeypatch.setattr(tracker, "_MOST_TIMES", 40)
    assert sizes(cc.watch(scene[0])) == sizes(whole)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--alert", 0], "--alert cannot be 0"),
        (["--horizon", "3"], "--horizon cannot be"),
        (["--memory", "10MB"], "needs 300MB"),
        (["--word", "a,"], "--word cannot be empty"),
        (["--account", "ann"], "whole handle"),
        (["--account", "ann.test"], "stays offline"),
        (["--since", "2030-01-01"], "no post or repost"),
        (["--jetstream", "ws://127.0.0.1"], "one of the two"),
        (["--replay", "missing.jsonl"], "no file or folder"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(scene, run, options, cause):
    outcome = run("watch", "--replay", scene[0], *options)
    assert outcome.code == 1
    assert cause in outcome.err


def test_a_terminal_shows_the_live_table(scene, run, monkeypatch):
    monkeypatch.setattr("cascadence.collecting.watch._TICK_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "xterm")
    outcome = run("watch", "--replay", scene[0])
    assert "recent  observed  predicted" in outcome.err
    assert "A #flood\\x1b[2J" in outcome.out
    assert "\x1b[2J" not in outcome.out + outcome.err


def test_a_thin_stream_still_gets_its_alert_in_time(tmp_path):
    slow = [post("slow", minute) for minute in range(0, 80_000, 2000)]
    trickles = [
        r
        for at, each in enumerate(slow)
        for r in reposts(each, 20, at * 2000 + 9, at * 2000 + 1900)
    ]
    fast = post("fast", 90_000)
    events = commits(*slow, *trickles, fast, *reposts(fast, 400, 90_001, 90_060))
    (alert,) = cc.watch(write_stream(tmp_path / "thin", events), alert=300).alerts
    assert alert["root"] == fast.uri
    assert alert["observed"] < 100
