"""How much of each cascade a forecast may see, and which questions follow from that."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.base.errors import InsufficientDataError
from cascadence.base.units import counted, spell_duration
from cascadence.corpus.corpus import IS_ORIGINAL, IS_PLACEHOLDER, Corpus
from cascadence.corpus.inspection import ENOUGH_HELD
from cascadence.corpus.placeholders import JUST_BEFORE
from cascadence.forecast.timelines import Questions, Timelines

Asker = Callable[[Timelines], Questions]

_WITNESSES = 5
_PATIENCE = 3


@dataclass(frozen=True)
class Period:
    """The time that a corpus covers."""

    start: datetime | None
    """Its first record. Reshares before that, of posts that it only names, were missed."""
    end: datetime
    """Its last event."""
    now: datetime
    """``--until``, or the time of collection where the data gives it, or else the last event."""
    patience: float
    """For how many seconds after ``now`` a lack of reshares may be real silence."""

    @classmethod
    def of(cls, corpus: Corpus) -> "Period":
        if whole := corpus.unfiltered:
            corpus = whole if whole.cut == corpus.cut else whole.between(until=corpus.cut)
        require_clock(corpus)
        schema = pl.Schema({name: corpus.schema[name] for name in ("root", "time", "origin")})
        time = pl.col("time")
        starts, lasts = [], []
        for piece in corpus.partitions.pieces:
            events = piece.load(schema).filter(~IS_PLACEHOLDER)
            starts.append(events.select(time.filter(pl.col("origin") == "observed").min()))
            latest = events.set_sorted("root").group_by("root").agg(time.max())
            lasts += latest["time"].top_k(_WITNESSES).to_list()
        if not lasts:
            raise InsufficientDataError("The data holds no posts to forecast.")
        start = pl.concat(starts).min().item()
        lasts = sorted(lasts)[-_WITNESSES:]
        if corpus.cut:
            return cls(start, lasts[-1], corpus.cut, 0.0)
        if corpus.collected:
            return cls(start, lasts[-1], max(lasts[-1], corpus.collected), 0.0)
        # One cascade can fall silent. When several stop together, it was collection that stopped.
        spread = (lasts[-1] - lasts[0]).total_seconds() if len(lasts) == _WITNESSES else math.inf
        return cls(start, lasts[-1], lasts[-1], _PATIENCE * spread)


def require_clock(corpus: Corpus) -> None:
    if corpus.census.dates_only:
        raise InsufficientDataError(
            "A forecast rests on the pace of reshares, and these events all have the same time of "
            "day. If another column holds the full time, name it with --column time=NAME."
        )


def ages_at(moment: datetime, timelines: Timelines) -> Floats:
    """Each cascade's age at a moment, in seconds."""
    micros = (moment - timelines.originals["time"]).dt.total_microseconds()
    return np.asarray(micros.to_numpy() / 1e6)


@dataclass(frozen=True)
class Observation:
    """Asks about every cascade: from what age it is seen, and at which later ones."""

    period: Period
    observe: float | None
    horizon: float
    since: datetime | None = None
    roots: tuple[str, ...] | None = None
    steps: int = 0
    """With steps, ask for a curve from the age to the horizon, of running cascades only."""

    def __call__(self, timelines: Timelines) -> Questions:
        age = ages_at(self.period.now, timelines).clip(0)
        if self.observe is not None:
            age = np.where(self.observe - age <= self.period.patience, self.observe, age)
        # A post that only its reshares reveal is not known before the first of them.
        wanted = [pl.col("known_from") <= pl.Series(age)]
        if self.since:
            wanted.append(pl.col("time") >= self.since)
        if self.roots is not None:
            wanted.append(pl.col("root").is_in(self.roots))
        chosen = timelines.originals.select(pl.all_horizontal(wanted)).to_series().to_numpy()
        if not self.steps:
            cascade = np.flatnonzero(chosen)
            return Questions(cascade, age[cascade], np.full(len(cascade), self.horizon))
        cascade = np.flatnonzero(chosen & (age < self.horizon))
        start = age[cascade, None]
        # Steps lengthen with age, as growth slows.
        stretch = (self.horizon + 60) / (start + 60)
        horizons = (start + 60) * stretch ** np.linspace(0, 1, self.steps + 1) - 60
        horizons[:, 0], horizons[:, -1] = start[:, 0], self.horizon
        cascade = np.repeat(cascade, self.steps + 1)
        return Questions(cascade, age[cascade], horizons.ravel())

    def assumptions(self, corpus: Corpus) -> list[str]:
        """Sentences on the reshares that the data may lack: the last, the first, or most."""
        period, time = self.period, pl.col("time")
        age = (period.now - time).dt.total_microseconds() / 1e6
        observe = self.observe or 0.0
        short = observe - age
        before = time < pl.lit(period.start, corpus.schema["time"]) - timedelta(minutes=1)
        silent, missed, guessed, reported = (
            corpus.scan()
            .with_columns(guessed=IS_PLACEHOLDER & (time.shift(-1) - time == JUST_BEFORE))
            .filter(IS_ORIGINAL, time >= self.since if self.since else True)
            .select(
                silent=((short > observe / 10) & (short <= period.patience)).sum(),
                missed=(before & ((age < self.horizon) | (observe > 0))).sum(),
                guessed=(pl.col("guessed") & ((age < self.horizon) | (observe > 0))).sum(),
                reported=pl.col("reshares").sum(),
            )
            .collect(engine="streaming")
            .row(0)
        )
        notes = []
        if silent:
            notes.append(
                f"The last event comes before the age of {spell_duration(observe)} for "
                f"{counted(silent, 'cascade')}, and the rest of that time is taken as silence. "
                "If collection stopped earlier, leave out --observe or give --until."
            )
        if missed:
            notes.append(
                f"Posted before the data begins: {counted(missed, 'cascade')}. Counts leave out "
                "the reshares that were missed, and no model serves a cascade joined midway."
            )
        if guessed:
            notes.append(
                f"The time of posting is unknown for {counted(guessed, 'cascade')}, so ages count "
                "from the first reshare held. An older post grows less than is forecast."
            )
        if reported and not corpus.cut and corpus.census.reshares < ENOUGH_HELD * reported:
            notes.append(
                f"The data holds {counted(corpus.census.reshares, 'reshare')}, and the platform "
                f"reports {reported:,}. Forecasts are of the count in such a sample, not the total."
            )
        return notes


@dataclass(frozen=True)
class Listed:
    """Asks the questions in a table of ``root``, ``age`` and ``horizon``, sorted by root."""

    table: pl.DataFrame

    def __call__(self, timelines: Timelines) -> Questions:
        roots, listed = timelines.originals["root"], self.table["root"]
        first, end = listed.search_sorted(roots[0]), listed.search_sorted(roots[-1], "right")
        rows = self.table[first:end]
        cascade = roots.search_sorted(rows["root"]).to_numpy().astype(np.int64)
        return Questions(cascade, rows["age"].to_numpy(), rows["horizon"].to_numpy())
