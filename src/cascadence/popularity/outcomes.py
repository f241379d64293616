"""How earlier messages fared. An outcome enters history only once its horizon has passed."""

from collections import deque
from dataclasses import dataclass

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats, Integers, Keys
from cascadence.learning.ledger import NOBODY, Ledger
from cascadence.popularity.tokens import Words
from cascadence.popularity.word_effects import WordEffects

EVERYONE = np.uint64(1)
OUTCOME_LEDGERS = ("overall", "own", "own_kind", "host", "passed_on")

WAITING = np.dtype(
    [
        ("time", "f8"),
        ("chain", "u8"),
        ("account", "u8"),
        ("kind", "u8"),  # the account with the form of its message: the link's host, and a reply
        ("host", "u8"),
        ("rank", "f4"),  # earlier members of the chain
        ("total", "f4"),
        ("reshare", "?"),
    ]
)


@dataclass(frozen=True)
class StoredQueue:
    messages: pl.DataFrame
    tokens: pl.DataFrame


class Queue:
    """Messages whose horizon has not passed, oldest first."""

    def __init__(self, stored: StoredQueue | None = None) -> None:
        self._batches: deque[tuple[np.ndarray, Words]] = deque()
        if stored is None:
            self.push(np.zeros(0, WAITING), Words.none())
        else:
            starts = np.append(0, stored.messages["words"].to_numpy().cumsum())
            rows = stored.messages.drop("words").to_numpy(structured=True)
            self.push(rows, Words(stored.tokens.to_series().to_numpy(), starts))

    def push(self, rows: np.ndarray, words: Words) -> None:
        self._batches.append((rows, words))

    def pop_before(self, time: float) -> tuple[list[np.ndarray], Words]:
        """The rows come as views of what was pushed."""
        rows, words = [], []
        while True:
            batch, text = self._batches.popleft()
            count = int(np.searchsorted(batch["time"], time))
            rows.append(batch[:count])
            words.append(text.slice(0, count))
            if count < len(batch) or not self._batches:
                self._batches.appendleft((batch[count:], text.slice(count, len(batch))))
                return rows, Words.join(words)

    def merge(self, other: "Queue") -> None:
        self._batches += other._batches
        rows, words = self._joined()
        order = np.argsort(rows["time"], kind="stable")
        self._batches = deque([(rows[order], words.take(order))])

    def store(self) -> StoredQueue:
        rows, words = self._joined()
        messages = pl.from_numpy(rows).with_columns(words=np.diff(words.starts))
        return StoredQueue(messages, pl.DataFrame({"token": words.tokens}))

    def _joined(self) -> tuple[np.ndarray, Words]:
        rows, words = zip(*self._batches, strict=True)
        return np.concatenate(rows), Words.join(list(words))


@dataclass(frozen=True)
class Settled:
    """Messages whose horizon passes within a chunk."""

    rows: np.ndarray
    words: Words
    counts: Floats
    """Their reshares; NaN where a total is missing."""
    before: Integers
    """The first message of the chunk that may know each outcome."""


@dataclass(frozen=True)
class Asking:
    """Messages of the chunk for which to recall outcomes."""

    places: Integers
    rows: np.ndarray
    sources: Keys
    words: Words


def settle(
    ledgers: dict[str, Ledger], word_effects: WordEffects, settled: Settled, asking: Asking
) -> tuple[dict[str, np.ndarray], dict[str, Floats]]:
    """Enter outcomes. Give the records and word scores that stood at each asking message."""
    known = ~np.isnan(settled.counts)
    posts = np.flatnonzero(known & ~settled.rows["reshare"])
    reshares = np.flatnonzero(known & settled.rows["reshare"])
    volume = np.log1p(settled.counts)

    def known_by_then(rows: Integers) -> Integers:
        return np.searchsorted(settled.before[rows], asking.places, side="right")

    def replay(name: str, key: str, rows: Integers) -> np.ndarray:
        entries = settled.rows[rows]
        return ledgers[name].replay(
            entries[key], entries["time"], volume[rows], asking.rows[key], known_by_then(rows)
        )

    records = {
        "own_kind": replay("own_kind", "kind", posts),
        "host": replay("host", "host", posts),
        "passed_on": replay("passed_on", "account", reshares),
    }
    # Words learn what is left over from the expectation just before each outcome.
    authors, times, after = (
        settled.rows["account"][posts],
        settled.rows["time"][posts],
        known_by_then(posts),
    )
    turns, everyone = np.arange(len(posts)), np.full(len(posts), EVERYONE)
    overall = ledgers["overall"].replay(everyone, times, volume[posts], everyone, turns)
    found = ledgers["own"].replay(
        authors,
        times,
        volume[posts],
        np.concatenate([asking.rows["account"], asking.sources, authors]),
        np.concatenate([after, after, turns]),
    )
    records["own"], records["source_own"], own = np.split(found, [len(after), 2 * len(after)])
    targets = _surprises(volume[posts], overall, own)
    return records, word_effects.replay(settled.words.take(posts), targets, asking.words, after)


def _surprises(volume: Floats, overall: np.ndarray, own: np.ndarray) -> Floats:
    """In the order of the word effects' ``TARGETS``."""
    usual_any = overall["positive"] / (overall["count"] + 1)
    usual_volume = overall["total"] / (overall["count"] + 1)
    own_any = (own["positive"] + 2 * usual_any) / (own["count"] + 2)
    own_volume = (own["total"] + usual_volume) / (own["count"] + 1)
    reshared = volume > 0
    return np.stack(
        [reshared - usual_any, volume - usual_volume, reshared - own_any, volume - own_volume],
        axis=1,
    )


def waiting_rows(messages: pl.DataFrame, hosts: Keys, replies: Integers) -> np.ndarray:
    rows = np.zeros(messages.height, WAITING)
    for name in ("time", "chain", "account", "total", "reshare"):
        rows[name] = messages[name].to_numpy()
    rows["host"] = hosts
    kind = rows["account"] * np.uint64(31) + hosts + replies.astype(np.uint64)
    rows["kind"] = np.where(rows["account"] == NOBODY, NOBODY, kind)
    return rows
