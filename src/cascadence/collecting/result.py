"""What a collection obtained, and what it did not."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from cascadence.base.display import Summarised, Summary
from cascadence.base.units import counted

if TYPE_CHECKING:
    from cascadence.corpus.corpus import Corpus

EVENTS_FILE, FOLLOWS_FILE = "events.parquet", "follows.parquet"

SHORTFALLS = {
    "deleted": "Reposts that were undone, or whose account is gone",
    "hidden": "Accounts that hide from logged-out viewers, kept without handle or text",
    "protected": "Accounts whose follows cannot be seen",
    "without_profile": "Accounts without a visible profile, and so without counts",
    "unsafe": "Reposts left out because their server is not public HTTPS",
    "unreadable": "Records that could not be read",
    "unanswered": "Look-ups that a server did not answer",
}


@dataclass(frozen=True)
class Haul:
    """A platform's events, before they are written."""

    root: str
    events: pl.DataFrame
    reported: int | None


@dataclass
class Ledger:
    """A running account of what could not be had. Threads only append to it."""

    shortfalls: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unfinished: bool = False

    @property
    def is_complete(self) -> bool:
        return not self.unfinished and "unanswered" not in self.shortfalls


@dataclass(frozen=True, repr=False)
class Collected(Summarised):
    platform: str
    root: str
    folder: Path
    time: datetime
    """When the collection began. Reposts made before then are in it."""
    obtained: int
    """Reposts of the post itself."""
    reported: int | None
    """The platform's own count of them."""
    with_parent: int
    quotes: int
    follow_edges: int | None
    shortfalls: Counter[str]
    requests: int
    reused: int
    """Replies that an earlier run had saved."""
    spent: float | None
    """US dollars, over all runs into this folder."""
    complete: bool
    """Whether nothing is left that another run could get."""
    notes: list[str]

    @property
    def events(self) -> Path:
        return self.folder / EVENTS_FILE

    @property
    def follows(self) -> Path | None:
        path = self.folder / FOLLOWS_FILE
        return path if path.exists() else None

    def read(self, **options: Any) -> "Corpus":
        """The collection as a corpus. Takes the options of :func:`cascadence.read`."""
        from cascadence.corpus.reading import read

        return read(self.events, **{"follows": self.follows, **options})

    def summary(self) -> Summary:
        if self.reported is None:
            share = counted(self.obtained, "repost")
        elif self.obtained > self.reported:
            share = f"{counted(self.obtained, 'repost')}; {self.platform} reports {self.reported:,}"
        else:
            reported = counted(self.reported, "repost")
            share = f"{self.obtained:,} of the {reported} that {self.platform} reports"
        sentences = [f"Obtained {share}."]
        if self.with_parent:
            sentences.append(
                f"Reposts that name the repost they came through: {self.with_parent:,}."
            )
        if self.quotes:
            sentences.append(f"Quotes: {self.quotes:,}.")
        if self.follow_edges is not None:
            sentences.append(f"Follows among the participants: {self.follow_edges:,}.")
        sentences += [f"{SHORTFALLS[why]}: {n:,}." for why, n in sorted(self.shortfalls.items())]
        files = " and ".join(path.name for path in (self.events, self.follows) if path)
        ending = f"{self.folder} holds {files}, after {counted(self.requests, 'request')}."
        facts = {**vars(self), "folder": str(self.folder)}
        facts["shortfalls"] = {why: self.shortfalls[why] for why in SHORTFALLS}
        return Summary([*sentences, *self.notes, ending], facts=facts)
