"""The tables that every reader produces."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

import polars as pl

TIME = pl.Datetime("us", "UTC")
KIND = pl.Enum(["post", "repost", "quote"])
# How an event is known: by its own record, by a copy inside another, or only by its id.
ORIGIN = pl.Enum(["observed", "embedded", "placeholder"])

EVENTS = pl.Schema(
    {
        "id": pl.String(),
        "user": pl.String(),
        "time": TIME,
        "root": pl.String(),
        "parent": pl.String(),
        "kind": KIND,
        "quoted": pl.String(),
        "text": pl.String(),
        "name": pl.String(),
        "followers": pl.Int64(),
        "friends": pl.Int64(),
        "posts": pl.Int64(),
        "reshares": pl.Int64(),
        "origin": ORIGIN,
    }
)
FOLLOWS = pl.Schema({"follower": pl.String(), "followee": pl.String(), "since": TIME})
COUNTS = ("followers", "friends", "posts")

# In the metadata of each Parquet file written here.
FORMAT_KEY, FORMAT_VERSION = "cascadence_format", 1
# And of collected events: the moment up to which their cascades were seen.
COLLECTED_KEY = "cascadence_collected"


@dataclass
class Tally:
    """What was read, and what was left out and why."""

    formats: Counter[str] = field(default_factory=Counter)
    """Records read, by the name of their format."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Records that could not be used, by reason."""
    ignored: Counter[str] = field(default_factory=Counter)
    """Sound records of no use here (likes, notices, empty rows), by what they are."""
    places: dict[str, list[str]] = field(default_factory=dict)
    """The first few places where each reason to skip was met."""
    collected: Counter[datetime] = field(default_factory=Counter)
    """Records of the files that say when they were collected, by that time."""
    columns: set[tuple[str, str]] = field(default_factory=set)
    """Each standard column that a user's table has under another title, with that title."""

    def skip(self, reason: str, places: list[str], count: int | None = None) -> None:
        self.skipped[reason] += len(places) if count is None else count
        self.places[reason] = [*self.places.get(reason, []), *places][:5]

    def __iadd__(self, other: "Tally") -> Self:
        self.formats += other.formats
        self.ignored += other.ignored
        self.collected += other.collected
        self.columns |= other.columns
        for reason, count in other.skipped.items():
            self.skip(reason, other.places[reason], count)
        return self


@dataclass(frozen=True)
class Batch:
    """A bounded piece of input, with standard names and types, but not yet reconciled."""

    events: pl.DataFrame | None = None
    """``id`` and any other columns of ``EVENTS``; further columns are carried along.

    ``root`` equals ``id`` on an original, and is null where the source does not say: the corpus
    then follows ``parent``, or else the text. ``time`` is null only on an embedded post.
    """
    follows: pl.DataFrame | None = None
    """Columns of ``FOLLOWS``, ``since`` optional; and ``id`` where the follow can be undone."""
    accounts: pl.DataFrame | None = None
    """``user``, with ``name`` and any of ``COUNTS``, to fill what the account's events lack."""
    deleted: pl.Series | None = None
    """Ids of deleted posts, undone reposts and undone follows."""
    edits: pl.DataFrame | None = None
    """``id`` of a later version of a post, and ``first``, the id of its first version."""
    tally: Tally = field(default_factory=Tally)
