"""Messages with their features and labels, to learn from or to test on."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cascadence.base.compiled import Flags, Floats, Integers
from cascadence.base.errors import InsufficientDataError
from cascadence.base.threads import in_threads
from cascadence.base.units import counted, spell_duration
from cascadence.corpus.corpus import Corpus
from cascadence.corpus.shards import Shards
from cascadence.popularity import features
from cascadence.popularity.history import History, Knowledge
from cascadence.popularity.messages import chunks
from cascadence.popularity.network import Network
from cascadence.popularity.target import Target
from cascadence.popularity.tokens import Words

MOST_TO_FIT = 250_000
_LEAST_MESSAGES = 50
_LEAST_OF_A_CLASS = 5

TIME = pl.col("time")


@dataclass(frozen=True)
class Examples:
    table: pl.DataFrame
    """In time order. ``count`` is the label."""
    features: np.ndarray
    _pool: Words
    _places: Integers
    """Each row's place in the pool of words, which subsets share."""

    @classmethod
    def of(cls, known: Knowledge, target: Target) -> "Examples":
        return cls(
            known.messages, features.matrix(known, target), known.words, np.arange(len(known.words))
        )

    def __len__(self) -> int:
        return self.table.height

    @property
    def counts(self) -> Floats:
        return self.table["count"].to_numpy()

    @property
    def reshared(self) -> Flags:
        return self.counts > 0

    @property
    def words(self) -> Words:
        return self._pool.take(self._places)

    @property
    def has_text(self) -> bool:
        return bool(np.diff(self._pool.starts)[self._places].any())

    def where(
        self, condition: pl.Expr, label: str = "count", latest: int | None = None
    ) -> "Examples":
        """The rows that meet the condition, with another column as their label."""
        rows = np.flatnonzero(self.table.select(condition).to_series().fill_null(False))
        rows = rows[-latest:] if latest else rows
        # A period's rows lie together, and their features then need no copy.
        together = len(rows) and rows[-1] - rows[0] < len(rows)
        chosen = self.features[rows[0] : rows[-1] + 1] if together else self.features[rows]
        return Examples(
            self.table[rows].with_columns(count=label),
            chosen,
            self._pool,
            self._places[rows],
        )

    def require_both_outcomes(self, target: Target, which: str) -> None:
        """Refuse what nothing can be learnt from. ``which`` names the messages in a plural."""
        reshared = int(self.reshared.sum())
        if len(self) < _LEAST_MESSAGES:
            wait = spell_duration(target.unknown_for)
            remedy = f": an outcome is known only after the horizon, {wait}"
            raise InsufficientDataError(
                f"Too few {which} have a known outcome: {len(self):,}, where at least "
                f"{_LEAST_MESSAGES} are needed. Give more messages or a longer period"
                f"{remedy if target.unknown_for else ''}."
            )
        if reshared < _LEAST_OF_A_CLASS:
            raise InsufficientDataError(
                f"Of the {len(self):,} {which}, {reshared or 'none'} got a reshare, and each class "
                f"needs at least {_LEAST_OF_A_CLASS}. Give data that shows reshares: retweet rows "
                "with a root column or with their text (RT @name: ...), or a reshares column."
            )
        if len(self) - reshared < _LEAST_OF_A_CLASS:
            raise InsufficientDataError(
                f"Of the {len(self):,} {which}, {len(self) - reshared or 'none'} went without a "
                f"reshare, and each class needs at least {_LEAST_OF_A_CLASS}. Give data that also "
                "holds posts which nobody reshared."
            )

    def require_text(self, purpose: str) -> None:
        if not self.has_text:
            raise InsufficientDataError(
                f"{purpose} needs the messages' text, and this data has none. Give a text column, "
                "or name it with --column text=NAME."
            )


def known_by(target: Target, end: float) -> pl.Expr:
    """Whether a message's label can be known when the data ends."""
    return pl.col("count").is_not_null() & (TIME + target.unknown_for <= end)


def at_most(messages: Shards, condition: pl.Expr, most: int) -> tuple[pl.Expr, int]:
    """The condition, thinned by a hash of the id to about ``most`` rows; and how many meet it."""
    count = int(messages.scan().select(condition.sum()).collect().item())
    return (condition if count <= most else condition & (pl.col("lot") < most / count)), count


def sampling_note(used: int, held: int) -> list[str]:
    sample = (
        f"a sample of {used:,} of the {counted(held, 'message')}, chosen by a hash of their ids"
    )
    return [f"This uses {sample}. Their features draw on all messages."] if used < held else []


def gather(
    corpus: Corpus, messages: Shards, target: Target, wanted: pl.Expr
) -> tuple[Examples, History]:
    """Pass once through all messages, and keep the wanted ones."""
    count = messages.scan().select(wanted.sum()).collect().item()
    rows = np.empty((count, len(features.NAMES)), np.float32)
    kept = pl.col("id", "time", "account", "chain", "reshare", "first", "^count.*$")
    tables = [messages.schema.to_frame().with_columns(first=False).select(kept)]
    words = [Words.none()]
    history = History(target, Network.empty(corpus.has_follows))
    knowledge = history.advance(corpus, chunks(messages, "Reading history"), wanted)
    filled = 0
    for part in in_threads(lambda known: Examples.of(known, target), knowledge, 1):
        rows[filled : filled + len(part)] = part.features
        filled += len(part)
        tables.append(part.table.select(kept))
        words.append(part.words)
    return Examples(
        pl.concat(tables, rechunk=True), rows, Words.join(words), np.arange(count)
    ), history
