"""What decoding gathers from records, as plain Python values."""

import html
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Struct


class Record(Struct, gc=False, omit_defaults=True):
    """The base of all records. Only declared fields are decoded; the rest is passed over."""


class Event(Record):
    """A row of the events table, with its time as the platform spelled it."""

    id: str
    time: str | None = None
    root: str | None = None
    user: str | None = None
    name: str | None = None
    followers: int | None = None
    friends: int | None = None
    posts: int | None = None
    text: str | None = None
    reshares: int | None = None
    parent: str | None = None
    quoted: str | None = None
    kind: str | None = None
    origin: str | None = None
    seen: int | str | None = None
    """When a Bluesky server received the record."""
    file: str | None = None
    """Set on Weibo posts, which are linked once their whole folder is read."""
    via_name: str | None = None
    """The nickname of a Weibo repost's parent."""


class Follow(Record):
    follower: str
    followee: str
    id: str | None = None
    time: str | None = None
    seen: int | str | None = None


class Account(Record):
    user: str
    name: str | None = None
    followers: int | None = None
    friends: int | None = None
    posts: int | None = None


class ForeignError(Exception):
    """The record fits the format's types, but is not one of its records."""


class UnusableError(Exception):
    """The record lacks something essential; the message says what."""


class Harvest:
    def __init__(self, with_quoted: bool) -> None:
        self.with_quoted = with_quoted
        self.file = ""
        self.events: list[Event] = []
        self.follows: list[Follow] = []
        self.accounts: list[Account] = []
        self.deleted: list[str] = []
        self.edits: dict[str, str] = {}
        self.ignored: Counter[str] = Counter()
        self._copies: list[Event] = []
        self._lowest: dict[str, Event] = {}
        self._highest: dict[str, Event] = {}

    def embed(self, post: Event) -> None:
        """Note a post found inside another. Only its earliest and its latest copies matter."""
        post.origin = "embedded"
        lowest = self._lowest.get(post.id)
        if post == lowest:
            return
        total = post.reshares
        if lowest is None or total is None or lowest.reshares is None or total <= lowest.reshares:
            self._copies.append(post)
            self._lowest[post.id] = post
        elif total > (self._highest.get(post.id, lowest).reshares or 0):
            self._highest[post.id] = post

    def embedded(self) -> list[Event]:
        return [*self._copies, *self._highest.values()]

    def note_versions(self, post: str, versions: list[str] | None) -> None:
        if versions and len(versions) > 1:
            self.edits.update(dict.fromkeys([*versions[1:], post], versions[0]))


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[dict[str, Any]], bool]
    """Tests a record's keys."""
    record: Any
    take: Callable[[Any, Harvest], None]


class Chunk(NamedTuple):
    """Whole lines of one file: their bytes, or where they lie in the file of that name."""

    name: str
    format: str
    content: bytes | range
    unit: str = "line"
    first: bool = True


def unescaped(text: str | None) -> str | None:
    """Twitter escapes these three signs and no others."""
    if text and "&" in text:
        return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return text


@lru_cache(maxsize=512)
def without_markup(text: str | None) -> str | None:
    """The text of a post that comes as HTML. Each reshare of it brings the same HTML again."""
    if not text:
        return None
    return html.unescape(_TAG.sub("", _BREAK.sub("\n", text)) if "<" in text else text)


_BREAK = re.compile(r"<br\s*/?>|</p>\s*<p>")
_TAG = re.compile(r"<[^<>]*>")
