"""Numbers for each message from what was known at its time. Names are ``family.statistic``."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from cascadence.base.compiled import Flags, Floats
from cascadence.formats.schema import COUNTS
from cascadence.learning.ledger import Fading
from cascadence.popularity.graph import MEASURES
from cascadence.popularity.history import DAY, HOUR, Knowledge, fadings
from cascadence.popularity.target import Target
from cascadence.popularity.tokens import STYLE

MISSING = -9.0
"""Below every real value, so that one split of a tree sets it apart."""

_STATISTICS = {
    "own": "count rate mean recent peak spread idle",
    "own_kind": "count rate mean recent peak",
    "passed_on": "rate mean",
    "retweeted": "count slow idle mean each lately_each",
    "mentioned": "count slow idle mean",
    "activity": "count fast slow idle mean",
    "profile": " ".join(COUNTS),
    "graph": " ".join(MEASURES),
    "chain": "count fast slow idle gap mean_gap pace age mean peak earlier reshare room",
    "source_retweeted": "slow each",
    "source_mentioned": "count fast slow idle mean",
    "source_activity": "count fast slow idle",
    "source_own": "count mean peak",
    "wording": "count fast slow idle pace mean",
    "words": "any volume familiar",
    "beyond_account": "any volume",
    "host": "count rate mean idle",
    "addressee_mentioned": "count slow",
    "style": "length " + " ".join(name for name in STYLE if name != "line_breaks"),
    "traffic": "fast",
    "clock": "hour weekday",
}
NAMES = tuple(f"{family}.{name}" for family, names in _STATISTICS.items() for name in names.split())

REASONS = {
    "how the account's earlier messages did": ("own", "own_kind", "passed_on"),
    "how often the account is retweeted or mentioned": ("retweeted", "mentioned"),
    "the account's activity": ("activity",),
    "the account's followers and network": ("profile", "graph"),
    "its chain so far": ("chain",),
    "the original author's record": tuple(family for family in _STATISTICS if "source" in family),
    "how much its opening is in circulation": ("wording",),
    "its words": ("words", "beyond_account"),
    "its link": ("host",),
    "whom it mentions": ("addressee_mentioned",),
    "its length and style": ("style",),
    "the time of posting": ("traffic", "clock"),
}

# Twitter counts every link as this long, and a retweet that passes the limit is cut.
_LINK_LENGTH = 23
_SHOWN_REASONS = 3


def family(name: str) -> str:
    return name.partition(".")[0]


def reason_numbers(names: Sequence[str]) -> np.ndarray:
    """For each feature, the place of its reason in ``REASONS``."""
    places = {each: at for at, families in enumerate(REASONS.values()) for each in families}
    return np.array([places[family(name)] for name in names])


def spell_reasons(effects: Floats, reshare: Flags) -> pl.Series:
    """The largest effects on each row's log odds, in words and as factors on the odds."""
    # That a post is no retweet holds for every post, and explains nothing to its author.
    of_retweets = reason_numbers(["chain", "source_own"])
    effects = effects.copy()
    effects[np.ix_(~reshare, of_retweets)] = 0
    order = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :_SHOWN_REASONS]
    factors = np.exp(np.take_along_axis(effects, order, axis=1))
    names = list(REASONS)
    spelt = (
        "; ".join(
            f"{names[reason]} (odds x{factor:.2f})" for reason, factor in zip(*row, strict=True)
        )
        for row in zip(order.tolist(), factors.tolist(), strict=True)
    )
    return pl.Series("reasons", spelt, pl.String)


def columns(names: Sequence[str]) -> list[int]:
    return [NAMES.index(name) for name in names]


class _Statistics:
    """What a ledger's records say at each message's time. NaN for a key without entries."""

    def __init__(self, records: np.ndarray, time: Floats, fading: Fading) -> None:
        self._records, self._fading = records, fading
        self.count = records["count"].copy()
        self._seen = np.where(self.count > 0, np.float32(1), np.float32(np.nan))
        self.idle = (time - records["last"]).astype(np.float32).clip(0) * self._seen

    def _field(self, name: str) -> np.ndarray:
        return np.asarray(self._records[name] * self._seen)

    def _faded(self, name: str, seconds: float) -> np.ndarray:
        # Capped, since numbers too small for a float are slow to compute.
        return np.asarray(self._records[name] * np.exp(-np.fmin(self.idle / seconds, 30)))

    def __call__(self, name: str) -> np.ndarray:
        formulas: dict[str, Callable[[], np.ndarray]] = {
            "count": lambda: self.count,
            "idle": lambda: self.idle,
            "fast": lambda: self._faded("fast", self._fading.fast),
            "slow": lambda: self._faded("slow", self._fading.slow),
            "mean": lambda: self._field("total") / self.count,
            "rate": lambda: (self._field("positive") + 0.25) / (self.count + 1),
            "spread": lambda: np.sqrt(
                (self._field("squares") / self.count - self("mean") ** 2).clip(0)
            ),
            "pace": lambda: (self._records["span"] + self.idle) / self.count,
            "mean_gap": lambda: self._field("span") / np.maximum(self.count - 1, 1),
        }
        return formulas[name]() if name in formulas else self._field(name)

    @cached_property
    def originals(self) -> np.ndarray:
        return np.asarray(self.count - self._records["total"])


def matrix(known: Knowledge, target: Target) -> np.ndarray:
    """A row of ``NAMES`` for each message."""
    messages = known.messages
    time = messages["time"].to_numpy()
    ledgers = fadings(target)
    of = {
        name: _Statistics(
            records, time, ledgers[name.removeprefix("source_").removeprefix("addressee_")]
        )
        for name, records in known.records.items()
    }
    style = [known.values[f"style.{name}"] for name in STYLE]
    usual = of["source_retweeted"].count / (of["source_activity"].originals + 1)
    values = {
        **known.values,
        **{f"profile.{name}": messages[name].to_numpy() for name in COUNTS},
        "retweeted.each": of["retweeted"].count / (of["activity"].originals + 1),
        "retweeted.lately_each": of["retweeted"]("slow") / (of["activity"]("slow") + 1),
        "source_retweeted.each": usual,
        "chain.room": usual / (of["chain"].count + 1),
        "chain.earlier": ~messages["first"].to_numpy(),
        "chain.reshare": messages["reshare"].to_numpy(),
        "style.length": sum(style[:-2]) + (_LINK_LENGTH - 1) * known.values["style.links"],
        "clock.hour": time % DAY / HOUR,
        "clock.weekday": (time // DAY + 3) % 7,
    }
    table = np.empty((len(NAMES), len(time)), np.float32)
    for row, name in zip(table, NAMES, strict=True):
        row[:] = values[name] if name in values else of[family(name)](name.partition(".")[2])
        np.fmax(row, MISSING, out=row)
    return np.ascontiguousarray(table.T)
