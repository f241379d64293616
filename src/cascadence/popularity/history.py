"""What was known when each message was posted: carried from chunk to chunk, and kept in a model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats, Integers, Keys
from cascadence.corpus.corpus import Corpus
from cascadence.corpus.shards import Shards
from cascadence.learning.ledger import NOBODY, Fading, Ledger
from cascadence.popularity import outcomes
from cascadence.popularity.network import Network, require_room
from cascadence.popularity.outcomes import EVERYONE, Asking, Queue, Settled, StoredQueue
from cascadence.popularity.target import Target
from cascadence.popularity.tokens import STYLE, Reading, Words
from cascadence.popularity.word_effects import WordEffects

HOUR, DAY, WEEK = 3600.0, 86_400.0, 604_800.0

Chunks = Iterable[tuple[pl.DataFrame, Reading]]


def fadings(target: Target) -> dict[str, Fading]:
    """The ledgers. A chain is forgotten after a silent week, or the horizon if that is longer."""
    brief = Fading(HOUR / 6, 3 * HOUR, memory=max(WEEK, target.wait))
    lasting = ("owner", "activity", "retweeted", "mentioned", *outcomes.OUTCOME_LEDGERS)
    return {
        "chain": brief,
        "wording": brief,
        "traffic": Fading(HOUR, WEEK),
        **dict.fromkeys(lasting, Fading(4 * HOUR, WEEK)),
    }


@dataclass(frozen=True)
class StoredHistory:
    """Hashes and counts only: no text, id or handle."""

    end: float
    ledgers: dict[str, pl.DataFrame]
    word_effects: pl.DataFrame
    queue: StoredQueue
    network: Network


@dataclass(frozen=True)
class Knowledge:
    """Some messages, and what stood when each was posted."""

    messages: pl.DataFrame
    """With ``first``: whether the message has no earlier one in its chain."""
    words: Words
    records: dict[str, np.ndarray]
    """By ledger. ``source_`` ones are the original author's, ``addressee_`` the mentioned one's."""
    values: dict[str, np.ndarray]


class _Step:
    """Enters a chunk in ledgers, and reads them just before each message."""

    def __init__(
        self, ledgers: dict[str, Ledger], messages: pl.DataFrame, wanted: Integers, enter: bool
    ) -> None:
        self.ledgers, self.messages, self.wanted, self.enter = ledgers, messages, wanted, enter
        self.time = self["time"]
        self.every = np.arange(messages.height)
        self.records: dict[str, np.ndarray] = {}

    def __getitem__(self, column: str) -> np.ndarray:
        return self.messages[column].to_numpy()

    def replay(
        self,
        name: str,
        keys: Keys,
        values: np.ndarray | None,
        asked: Keys,
        after: Integers,
        tags: Keys | None = None,
    ) -> np.ndarray:
        """``keys`` may hold several entries for each message."""
        each = len(keys) // len(self.time)
        keys = keys if self.enter else np.zeros_like(keys)
        return self.ledgers[name].replay(
            keys, self.time.repeat(each), values, asked, after * each, tags
        )

    def note(
        self, name: str, keys: Keys, values: np.ndarray, tags: Keys | None = None, **others: Keys
    ) -> None:
        """Keep the records of ``others`` for the wanted messages."""
        asked = np.concatenate([other[self.wanted] for other in others.values()])
        found = self.replay(name, keys, values, asked, np.tile(self.wanted, len(others)), tags)
        self.records |= zip(others, np.split(found, len(others)), strict=True)


class History:
    def __init__(
        self, target: Target, network: Network, stored: StoredHistory | None = None
    ) -> None:
        self._target = target
        self.ledgers = {
            name: Ledger(fading, stored.ledgers[name] if stored else None)
            for name, fading in fadings(target).items()
        }
        self._word_effects = WordEffects(stored.word_effects if stored else None)
        self._queue = Queue(stored.queue if stored else None)
        self._network = replace(network)
        self.end = stored.end if stored else -np.inf
        self._follows: Shards | None = None

    def advance(self, corpus: Corpus, chunks: Chunks, wanted: pl.Expr) -> Iterator[Knowledge]:
        """Enter messages in time order, and give what stood at the wanted ones."""
        if self._network.of_follows and corpus.has_follows and self._follows is None:
            self._follows = corpus.follow_edges
            self._network.measure_follows(self._follows)
        for messages, text in chunks:
            flags = messages.with_columns(wanted=wanted.fill_null(False))["wanted"].to_numpy()
            start = 0
            while start < messages.height:
                stop = min(start + self._network.due - self._network.messages, messages.height)
                step = _Step(
                    self.ledgers, messages[start:stop], np.flatnonzero(flags[start:stop]), True
                )
                knowledge = self._take(step, text.slice(start, stop))
                if knowledge.messages.height:
                    yield knowledge
                start = stop
            size = sum(ledger.bytes for ledger in self.ledgers.values())
            require_room(corpus.partitions.workspace, size, "The history of these accounts")

    def catch_up(self, corpus: Corpus, chunks: Chunks) -> None:
        """Enter messages from before the end of this history, which it has not seen."""
        later, self._queue = self._queue, Queue()
        for _ in self.advance(corpus, chunks, pl.lit(False)):
            pass
        self._queue.merge(later)

    def consult(self, messages: pl.DataFrame, text: Reading) -> Knowledge:
        """What stands now, for messages that are not entered."""
        return self._take(_Step(self.ledgers, messages, np.arange(messages.height), False), text)

    def store(self) -> StoredHistory:
        ledgers = {name: ledger.store(self.end) for name, ledger in self.ledgers.items()}
        network = replace(self._network, links=self._network.links.rechunk())
        return StoredHistory(
            self.end, ledgers, self._word_effects.store(), self._queue.store(), network
        )

    def _take(self, step: _Step, text: Reading) -> Knowledge:
        wanted, account, handle, reshare = (
            step.wanted,
            step["account"],
            step["handle"],
            step["reshare"],
        )
        named, addressed = _addressees(step, text)
        reach = _note_mentions(step, named, addressed)
        rows = outcomes.waiting_rows(
            step.messages, text.keys["host"], text.style[:, STYLE.index("opens_with_mention")]
        )
        chain, settled = self._follow_chains(step, rows, text.words, reach)

        # The original's author, by the surest sign: the chain, the row, or the handle in the text.
        source = step.replay("owner", handle, None, named, step.every, account)["tag"]
        source = np.where(source == NOBODY, named, source)
        for surer in (step["source"], chain["tag"]):
            source = np.where(reshare & (surer != NOBODY), surer, source)
        running = chain["count"] > 0
        age = np.where(
            np.isnan(step["age"]) & running, step.time - chain["last"] + chain["span"], step["age"]
        )

        everyone = np.full(len(account), EVERYONE)
        step.note("traffic", everyone, reshare, traffic=everyone)
        step.note("wording", text.keys["wording"], reshare, wording=text.keys["wording"])
        step.note("activity", account, reshare, handle, activity=account, source_activity=source)
        step.note(
            "retweeted", source, np.nan_to_num(age), retweeted=account, source_retweeted=source
        )
        self._forget(step.records["wording"], step.time[wanted])

        words = text.words.take(wanted)
        asking = Asking(wanted, rows[wanted], source[wanted], words)
        records, values = outcomes.settle(self.ledgers, self._word_effects, settled, asking)
        graph = self._network.read(account[wanted], handle[wanted])
        values |= {f"graph.{name}": measure for name, measure in graph.items()}
        values |= {
            f"style.{name}": count for name, count in zip(STYLE, text.style[wanted].T, strict=True)
        }
        values["chain.age"] = age[wanted]
        if step.enter:
            self._network.add(handle, addressed, step.time[-1], self._follows)
            self.end = max(self.end, float(step.time[-1]))
        messages = step.messages.with_columns(first=~step["later"] & ~running)[wanted]
        return Knowledge(
            messages, words, {**step.records, **records, "chain": chain[wanted]}, values
        )

    def _follow_chains(
        self, step: _Step, rows: np.ndarray, words: Words, reach: Floats
    ) -> tuple[np.ndarray, Settled]:
        """Each message's chain before it; and the outcomes, which are chains read at a horizon."""
        wait = self._target.wait
        parts, due_words = [rows[:0]], words.slice(0, 0)
        if step.enter:
            self._queue.push(rows, words)
            parts, due_words = self._queue.pop_before(step.time[-1] - wait)
        due = np.concatenate(parts)
        before = np.searchsorted(step.time - wait, due["time"], side="right")
        author = np.where(step["reshare"], step["source"], step["account"])
        asked, after = np.append(rows["chain"], due["chain"]), np.append(step.every, before)
        chain, ended = np.split(
            step.replay("chain", rows["chain"], reach, asked, after, author), [len(rows)]
        )
        self._forget(chain, step.time)
        rows["rank"] = chain["count"]
        due = np.concatenate(parts)  # Again, since some of these rows have only now got a rank.
        counts = due["total"] if self._target.totals else (ended["count"] - due["rank"] - 1).clip(0)
        return chain, Settled(due, due_words, counts.astype(np.float64), before)

    def _forget(self, records: np.ndarray, time: Floats) -> None:
        records[time - records["last"] > self.ledgers["chain"].fading.memory] = 0


def _addressees(step: _Step, text: Reading) -> tuple[Keys, list[Keys]]:
    """The handle that each message reshares; and the others that it reshares or mentions."""
    reshare = step["reshare"]
    named = np.where(step["source_handle"] != NOBODY, step["source_handle"], text.keys["named"])
    named = np.where(reshare, named, NOBODY)
    mentions = [
        np.where(reshare, NOBODY, text.keys[name]) for name in ("mention", "second_mention")
    ]
    return named, [np.where(other == step["handle"], NOBODY, other) for other in (named, *mentions)]


def _note_mentions(step: _Step, named: Keys, addressed: list[Keys]) -> Floats:
    """Gives each account's log audience: its followers, or else how often it was addressed."""
    entries = np.stack(addressed, axis=1).ravel()
    is_retweet = np.tile([1, 0, 0], len(named))
    wanted = step.wanted
    asked = np.concatenate([step["handle"], named[wanted], addressed[1][wanted]])
    found = step.replay(
        "mentioned", entries, is_retweet, asked, np.concatenate([step.every, wanted, wanted])
    )
    own, source, addressee = np.split(found, [len(named), len(named) + len(wanted)])
    step.records |= {
        "mentioned": own[wanted],
        "source_mentioned": source,
        "addressee_mentioned": addressee,
    }
    return np.log1p(np.where(np.isnan(step["followers"]), own["count"], step["followers"].clip(0)))
