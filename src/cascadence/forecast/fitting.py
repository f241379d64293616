"""Fitting a model on past cascades, seen at many ages."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats, Integers, Keys, kernel, substream
from cascadence.base.errors import InsufficientDataError
from cascadence.base.hashing import stable_hash
from cascadence.base.units import Duration, Moment, counted, spell_duration, to_moment, to_seconds
from cascadence.corpus.reading import as_corpus
from cascadence.forecast.answering import Inquiry
from cascadence.forecast.hawkes import Process
from cascadence.forecast.history import Authors, outcomes
from cascadence.forecast.model import ForecastModel, Training, watched_from_start
from cascadence.forecast.observation import Listed, ages_at
from cascadence.forecast.regression import train
from cascadence.forecast.timelines import Questions, Timelines

DEFAULT_HORIZON = "24h"

_FEWEST_CASCADES = 30
_FEWEST_RESHARED = 10
_MOMENTS = 12
# For each doubling of the observed count. Choosing by what is observed biases no forecast.
_EXAMPLES_OF_A_SIZE = 8000
_FULL_HORIZON_SHARE = 0.6


def fit(
    data: Any,
    *,
    horizon: Duration = DEFAULT_HORIZON,
    since: Moment | None = None,
    until: Moment | None = None,
    seed: int = 0,
) -> ForecastModel:
    """Fit one model that forecasts from any age to any time up to ``horizon`` after a post.

    Only cascades whose horizon has passed by the end of the data are learned from, and at least
    30 are needed. The model's summary says if they seem to be large ones only.

    Args:
        data: A corpus, or anything that :func:`cascadence.read` takes.
        since: Learn from posts from this time on; earlier ones serve as authors' history.
        until: See nothing from this time on.
    """
    seconds = to_seconds(horizon, "--horizon")
    first = None if since is None else to_moment(since, "--since")
    inquiry = Inquiry.of(as_corpus(data).between(until=until))
    return fit_as_of(inquiry, inquiry.period.end, seconds, first, seed)


def fit_as_of(
    inquiry: Inquiry, end: datetime, horizon: float, since: datetime | None, seed: int
) -> ForecastModel:
    """Fit on the cascades that had reached the horizon by ``end``."""
    survey = _Survey()
    job = partial(_look, end, horizon, since, seed)
    looks = inquiry.map(job, "Choosing examples")
    finished = inquiry.corpus.keep(survey.noting(looks))
    if survey.cascades < _FEWEST_CASCADES or survey.reshared < _FEWEST_RESHARED:
        raise InsufficientDataError(
            f"Fitting needs {_FEWEST_CASCADES} cascades that are followed for "
            f"{spell_duration(horizon)}, {_FEWEST_RESHARED} of them with reshares. The data has "
            f"{counted(survey.cascades, 'such cascade')}, {survey.reshared:,} with reshares. Give "
            "more data or a shorter --horizon; `forecast predict` also works without a model."
        )
    chosen = survey.chosen().sort("root", "age")
    # An hour without reshares in a small corpus is quiet, not dead.
    rhythm = survey.hours + 0.05 * survey.hours.mean() + 10
    described = inquiry.described(Listed(chosen), horizon, rhythm)
    rows = (
        pl.concat(described).join(chosen, on=["root", "age", "horizon"]).sort("time", "root", "age")
    )
    training = Training(
        cascades=survey.cascades,
        unfinished=survey.unfinished,
        examples=rows.height,
        sampled=rows.height < survey.candidates,
        small_share=survey.small / survey.cascades,
        first=min(survey.posted),
        last=max(survey.posted),
    )
    features = [name for name, kind in rows.schema.items() if kind == pl.Float32]
    regression = train(rows, features, seed)
    return ForecastModel(
        horizon, Process(), rhythm.tolist(), Authors.of(finished), regression, training
    )


@dataclass(frozen=True)
class _Look:
    """What one batch offers to learn from."""

    candidates: pl.DataFrame
    outcomes: pl.DataFrame
    posted: pl.Series
    sizes: Integers
    unfinished: int
    hours: Integers


@dataclass
class _Survey:
    """The looks at all batches, added up in bounded memory."""

    cascades: int = 0
    reshared: int = 0
    small: int = 0
    unfinished: int = 0
    candidates: int = 0
    hours: Floats = field(default_factory=lambda: np.zeros(24))
    posted: list[datetime] = field(default_factory=list)
    kept: list[pl.DataFrame] = field(default_factory=list)

    def noting(self, looks: Iterator[_Look]) -> Iterator[pl.DataFrame]:
        for look in looks:
            self.cascades += len(look.sizes)
            self.reshared += int((look.sizes > 0).sum())
            self.small += int((look.sizes < 5).sum())
            self.unfinished += look.unfinished
            self.candidates += look.candidates.height
            self.hours += look.hours
            self.posted += [*look.posted.bottom_k(1), *look.posted.top_k(1)]
            self.kept.append(look.candidates)
            if sum(map(len, self.kept)) > 50 * _EXAMPLES_OF_A_SIZE:
                self.kept = [self.chosen()]
            yield look.outcomes

    def chosen(self) -> pl.DataFrame:
        place = pl.col("key").rank("min").over("doublings")
        return pl.concat(self.kept).filter(place <= _EXAMPLES_OF_A_SIZE)


def _look(
    end: datetime, horizon: float, since: datetime | None, seed: int, timelines: Timelines
) -> _Look:
    posts, ages = timelines.originals, ages_at(end, timelines)
    in_period = ages >= 0 if since is None else (ages >= 0) & (posts["time"] >= since).to_numpy()
    every = np.arange(len(timelines))
    whole = Questions(every, np.full(len(every), horizon), np.full(len(every), horizon))
    known = posts["known_from"].to_numpy() < horizon
    usable = in_period & (ages >= horizon) & known & watched_from_start(timelines, whole)
    cascade = np.flatnonzero(usable)

    owner = np.repeat(every, np.diff(timelines.offsets))
    counted_in = usable[owner] & (timelines.seconds <= horizon)
    moments = timelines.original("time", every)[owner] / 1e6 + timelines.seconds
    return _Look(
        candidates=_candidates(timelines, cascade, horizon, seed),
        outcomes=outcomes(timelines, horizon).filter(pl.col("known") <= end),
        posted=posts["time"].gather(cascade),
        sizes=timelines.count(cascade, whole.age[cascade]),
        unfinished=int((in_period & (ages < horizon)).sum()),
        hours=np.bincount((moments[counted_in] // 3600 % 24).astype(np.int64), minlength=24),
    )


def _candidates(timelines: Timelines, cascade: Integers, horizon: float, seed: int) -> pl.DataFrame:
    """Questions at ages spread evenly on a log scale, with what then happened."""
    posts = timelines.originals.select("root", "time")
    streams = stable_hash(posts["root"].gather(cascade), seed)
    keys = _keys(streams, _MOMENTS)
    when, whether, how_far = (_shares(keys, part) for part in range(3))
    youngest = min(60, horizon / 100)
    along = (np.tile(np.arange(_MOMENTS), len(cascade)) + when) / _MOMENTS
    age = youngest * (0.99 * horizon / youngest) ** along
    sooner = age * (horizon / age) ** (0.01 + 0.99 * how_far)
    target = np.where(whether < _FULL_HORIZON_SHARE, horizon, sooner)
    questions = Questions(np.repeat(cascade, _MOMENTS), age, target)
    known = timelines.original("known_from", questions.cascade) <= age
    fair = known & watched_from_start(timelines, questions)
    questions, keys = questions[fair], keys[fair]
    observed = timelines.count(questions.cascade, questions.age)
    return posts[questions.cascade].with_columns(
        age=questions.age,
        horizon=questions.horizon,
        growth=timelines.count(questions.cascade, questions.horizon) - observed,
        doublings=np.frexp(observed)[1],
        key=keys,
    )


@kernel
def _keys(streams: Keys, count: int) -> Keys:
    keys = np.empty(len(streams) * count, np.uint64)
    for row in range(len(keys)):
        keys[row] = substream(streams[row // count], row % count)
    return keys


def _shares(keys: Keys, part: int) -> Floats:
    """Numbers in (0, 1) from one 16-bit part of each key. The top part orders the sample."""
    return ((keys >> np.uint64(16 * part) & np.uint64(0xFFFF)) + 0.5) / 2**16
