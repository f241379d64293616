"""`watch` on one core and its memory; the requests that `collect` needs. All on loopback."""

import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from tests.collect import loopback
from tests.collect.bluesky_server import BlueskyServer
from tests.collect.world import CID, POST, REPOST, START, World, did, microseconds, tid
from tests.collect.x_server import TOKEN, XServer

_EVENTS_A_SECOND = 200
_TARGET = 20_000
_LATENCY = 0.05


def messages(count):
    """A stream of 35% posts, 60% reposts with a heavy tail, and 5% undone reposts."""
    draw, start = random.Random(0), microseconds(START)
    # Keys come from few values, and accounts from many, so that making messages stays cheap.
    keys = [tid(START + timedelta(seconds=second)) for second in range(count // 200 + 1)]
    posts = [f"at://{did(n)}/{POST}/{tid(START - timedelta(hours=1))}" for n in range(50_000)]
    popular, latest = posts[:500], None
    text = "Words of an ordinary length, about the river and the bridge, and little else. " * 2
    for number in range(count):
        user, key, kind = f"did:plc:{number:024}", keys[number // _EVENTS_A_SECOND], draw.random()
        created = '"createdAt":"2025-09-01T12:00:00.000Z"'
        if kind < 0.35:
            uri = posts[number % len(posts)] = f"at://{user}/{POST}/{key}"
            if kind < 0.002:
                popular[draw.randrange(len(popular))] = uri
            collection, record = POST, f'{created},"langs":["en"],"text":"{text}{number}"'
        elif kind < 0.95 or not latest:
            pool = popular if kind < 0.7 else posts
            root, latest = pool[int(len(pool) * draw.random() ** 3)], (user, key)
            collection, record = REPOST, f'{created},"subject":{{"cid":"{CID}","uri":"{root}"}}'
        else:
            (user, key), latest, collection, record = latest, None, REPOST, None
        change = '"delete"'
        if record:
            change = f'"create","record":{{"$type":"{collection}",{record}}},"cid":"{CID}"'
        yield (
            f'{{"did":"{user}","time_us":{start + number * 10**6 // _EVENTS_A_SECOND},'
            f'"kind":"commit","commit":{{"rev":"{key}","collection":"{collection}",'
            f'"rkey":"{key}","operation":{change}}}}}'
        )


@contextmanager
def _jetstream(count):
    from websockets.exceptions import ConnectionClosed
    from websockets.sync.server import serve

    def stream(connection):
        with suppress(ConnectionClosed):
            for message in messages(count + 1):
                connection.send(message)
            connection.recv()

    with serve(stream, "127.0.0.1", 0, compression=None, ping_interval=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}/subscribe"


def _watch(address, count):
    """Runs in a process of its own, on one core, and prints its figures."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    loopback.confine([])
    import psutil

    from cascadence.collecting.services import Services
    from cascadence.collecting.watch import watch

    memory, process = [], psutil.Process()
    start, cpu_start = time.perf_counter(), time.process_time()
    watched = watch(
        services=Services(jetstream=address),
        until=START + timedelta(seconds=count / _EVENTS_A_SECOND),
        alert=1000,
        on_update=lambda so_far: memory.append((so_far.events, process.memory_info().rss)),
    )
    assert watched.events == count
    print(json.dumps([time.perf_counter() - start, time.process_time() - cpu_start, memory]))


def _live(bench):
    count = bench.scaled(10_000_000)
    with _jetstream(count) as address:
        line = [sys.executable, "-m", __name__, address, str(count)]
        printed = subprocess.check_output(line, cwd=Path(__file__).parents[2])
    seconds, cpu_seconds, memory = json.loads(printed)
    bench.record(
        f"`watch`, {count:,} events over a WebSocket, one core, with table and alerts",
        f"{count / seconds:,.0f} a second ({count / cpu_seconds:,.0f} a CPU second)",
        f"{_TARGET:,} a second",
        count / seconds >= _TARGET,
    )
    peaks = [
        max((size for events, size in memory if events <= count * share), default=0)
        for share in (0.25, 0.5, 0.75, 1)
    ]
    bench.record(
        "its peak memory after each quarter of the events",
        ", ".join(f"{peak / 1e6:.0f}" for peak in peaks) + " MB",
        "flat (5% over the second half), 500 MB",
        peaks[3] <= min(1.05 * peaks[1], 500e6),
    )


def _replay(bench):
    count = bench.scaled(1_000_000)

    def write(path):
        with path.open("w") as file:
            file.writelines(f"{message}\n" for message in messages(count))

    file = bench.input("recording.jsonl", write)
    options = ["--alert", 1000, "--record", "recording", "-o", "risers.parquet"]
    timing = bench.command("watch", "--replay", file, *options)
    bench.record(
        f"`watch --replay --record --alert`, {count:,} events, whole process",
        f"{timing}; {count / timing.cpu_seconds:,.0f} a CPU second",
        f"{_TARGET:,} a second",
        count / max(timing.cpu_seconds, timing.seconds) >= _TARGET,
    )


def _collect(bench):
    from cascadence.collecting.collect import collect
    from cascadence.collecting.services import Services

    size = bench.scaled(1000)
    world = World(size, typical_friends=300)

    def measure(job, server, services, **options):
        with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
            start = time.perf_counter()
            collected = collect(server.url, folder, services=services, **options)
            seconds = time.perf_counter() - start
        assert collected.obtained == size
        measured = f"{collected.requests:,} requests"
        if server.latency:
            serial = collected.requests * server.latency
            measured += f", {seconds:.1f} s (one at a time: {serial:.0f} s or more)"
        if collected.spent:
            measured += f", ${collected.spent:,.2f}"
        bench.record(f"`collect`, {size:,} reposts, {job}", measured)

    with BlueskyServer(world) as server:
        services = Services(**server.settings)
        measure("Bluesky with follows (the median account follows 300)", server, services)
        server.latency = _LATENCY
        measure("Bluesky without follows, 50 ms a request", server, services, following=False)
        server.latency, server.unindexed = 0, set(world.reposts)
        measure("the same by the official route", server, services, following=False)
    os.environ["X_BEARER_TOKEN"] = TOKEN
    with XServer(world) as server:
        measure("X", server, Services(x_api=server.address), budget=100)


def run(bench):
    from unittest.mock import patch

    loopback.confine([])
    try:
        with patch.dict(os.environ, loopback.unset_addresses()):
            _collect(bench)
            _replay(bench)
            _live(bench)
    finally:
        loopback.confine(None)


if __name__ == "__main__":
    _watch(sys.argv[1], int(sys.argv[2]))
