"""From the stream's messages to events, each of which is passed on once."""

from datetime import datetime

import msgspec

from cascadence.formats.platforms.bluesky import POST, REPOST, Commit, Message, take_message
from cascadence.formats.platforms.harvest import ForeignError, Harvest, UnusableError

# Enough for the overlap after a reconnection, at a hundred times the network's usual pace.
_REMEMBERED = 150_000


class Change(msgspec.Struct, gc=False):
    """A post (whose ``root`` is its own address), a repost, or a deletion (with no ``root``)."""

    uri: str
    time: float
    """When the server received it, in Unix seconds."""
    root: str | None
    text: str | None = None
    revision: str | None = None
    seq: int | None = None


Item = tuple[Change, bytes]
"""A change, and the message that told of it."""


class _Commit(Commit):
    rev: str | None = None
    seq: int | None = None


class _Message(Message):
    commit: _Commit | None = None
    payload: _Commit | None = None
    error: str | None = None


class _Recent:
    """The last so many keys, and up to as many again."""

    def __init__(self) -> None:
        self._new: set[int] = set()
        self._old: set[int] = set()

    def __contains__(self, key: int) -> bool:
        return key in self._new or key in self._old

    def add(self, key: int) -> None:
        if len(self._new) >= _REMEMBERED:
            self._old, self._new = self._new, set()
        self._new.add(key)


class Feed:
    def __init__(self) -> None:
        self.last: Change | None = None
        self.duplicates = self.broken = 0
        self._decode = msgspec.json.Decoder(_Message, strict=False).decode
        self._harvest = Harvest(with_quoted=False)
        self._seen = _Recent()

    def decode(self, raw: bytes) -> Change | None:
        """None for what is no post or repost, such as a like, a notice or a broken message."""
        try:
            return self._change(self._decode(raw))
        except (ValueError, RecursionError, msgspec.DecodeError, ForeignError, UnusableError):
            self.broken += bool(raw.strip())
            return None

    def _change(self, message: _Message) -> Change | None:
        commit = message.commit or message.payload
        if commit is None and message.time_us is None and message.error is None:
            raise ForeignError
        if commit is None or commit.collection not in (REPOST, POST):
            return None
        if message.time_us:
            time = message.time_us / 1e6
        else:
            time = datetime.fromisoformat(commit.time or "").timestamp()
        if not 0 < time < 1e10:
            raise UnusableError
        take_message(message, self._harvest)
        if self._harvest.deleted:
            return Change(self._harvest.deleted.pop(), time, None, None, commit.rev, commit.seq)
        event = self._harvest.events.pop()
        return Change(event.id, time, event.root, event.text, commit.rev, commit.seq)

    def admit(self, change: Change) -> bool:
        """Whether the change is news."""
        # A deletion is known by its address alone, so that it also stops a creation that is late.
        deletion = hash(change.uri)
        key = hash((change.uri, change.revision)) if change.root else deletion
        if key in self._seen or deletion in self._seen:
            self.duplicates += 1
            return False
        self._seen.add(key)
        self.last = change
        return True
