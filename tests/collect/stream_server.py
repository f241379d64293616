"""A Jetstream server on loopback, which speaks both wire formats."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.collect.world import CID, microseconds, tid

_V2 = "network.bsky.jetstream.subscribeEvents"
PATHS = {1: "/subscribe", 2: f"/xrpc/{_V2}"}


@dataclass(frozen=True)
class Commit:
    time: datetime
    uri: str
    record: dict | None
    """None for a deletion."""

    def frame(self, version, seq):
        did, collection, rkey = self.uri.removeprefix("at://").split("/")
        commit = {"rev": tid(self.time), "collection": collection, "rkey": rkey}
        commit["operation"] = "create" if self.record else "delete"
        if self.record:
            commit |= {"record": self.record, "cid": CID}
        if version == 1:
            time = microseconds(self.time)
            return {"did": did, "time_us": time, "kind": "commit", "commit": commit}
        time = f"{self.time:%Y-%m-%dT%H:%M:%S.%fZ}"
        return message("commit", seq=seq, did=did, time=time, **commit)


def message(kind, **payload):
    return {"$type": "message", "payload": {"$type": f"{_V2}#{kind}", **payload}}


def commits_of(*worlds):
    events = [event for world in worlds for event in world.events]
    return sorted((Commit(e.time, e.uri, e.record) for e in events), key=lambda c: c.time)


def write_stream(path, commits, version=1):
    frames = (commit.frame(version, seq) for seq, commit in enumerate(commits, 1))
    path.write_text("".join(json.dumps(frame) + "\n" for frame in frames))
    return path


class StreamServer:
    """Sends its commits from the cursor on, and then stays connected in silence.

    ``mishaps`` maps a commit's index to what happens, once, in place of sending it.
    """

    def __init__(self, commits, version, first_seq=1):
        self.commits, self.version, self._first_seq = commits, version, first_seq
        self.mishaps = {}
        self.oldest = 0
        """The index of the oldest commit that is still kept."""
        self.refusals = []
        """HTTP statuses for the next connections."""
        self.queries = []

    def __enter__(self):
        self._server = serve(
            self._stream, "127.0.0.1", 0, process_request=self._admit, compression=None
        )
        port = self._server.socket.getsockname()[1]
        self.address = f"ws://127.0.0.1:{port}{PATHS[self.version]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def _admit(self, connection, request):
        query = parse_qs(urlsplit(request.path).query)
        self.queries.append(query)
        if self.refusals:
            return connection.respond(self.refusals.pop(0), "{}")
        if ("collections" if self.version == 1 else "wantedCollections") in query:
            return connection.respond(400, '{"error": "InvalidRequest"}')
        cursor = int(query.get("cursor", [10**15])[0])
        if cursor < self._first_seq + self.oldest:
            return connection.respond(400, '{"error": "CursorTooOld"}')
        return None

    def _start(self, connection):
        cursor = int(parse_qs(urlsplit(connection.request.path).query).get("cursor", [0])[0])
        if 0 < cursor < 10**15:
            return cursor - self._first_seq
        start = sum(microseconds(commit.time) < cursor for commit in self.commits)
        if start < self.oldest and self.version == 2:
            connection.send(json.dumps(message("info", name="OutdatedCursor")))
        return max(start, self.oldest)

    def _stream(self, connection):
        with suppress(ConnectionClosed):
            for index in range(self._start(connection), len(self.commits)):
                if (mishap := self.mishaps.pop(index, None)) and mishap(connection):
                    return
                frame = self.commits[index].frame(self.version, self._first_seq + index)
                connection.send(json.dumps(frame))
            connection.recv()


def drop(connection):
    connection.socket.shutdown(2)
    return True


def hang_up(connection):
    connection.send(json.dumps({"$type": "error", "error": "ConsumerTooSlow"}))
    return True


def stall(connection):
    connection.recv()


def garble(connection):
    connection.send('{"did": "did:plc:cut-sho')
