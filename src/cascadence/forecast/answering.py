"""Putting questions to a corpus, batch by batch, and answering them by each method.

Every result has one row for each question, with ``root``, ``age``, ``horizon`` and ``observed``,
in no particular order. Jobs are plain functions, so that they can run on a cluster.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.corpus.cascades import Cascades
from cascadence.corpus.corpus import Corpus
from cascadence.corpus.shards import Shards, Transform
from cascadence.forecast.features import describe
from cascadence.forecast.hawkes import Process
from cascadence.forecast.history import Authors, outcomes
from cascadence.forecast.model import ForecastModel, watched_from_start
from cascadence.forecast.model_free import model_free
from cascadence.forecast.observation import Asker, Period
from cascadence.forecast.seismic import seismic
from cascadence.forecast.timelines import Questions, Timelines, after
from cascadence.formats.schema import COUNTS

T = TypeVar("T")

_KEYS = ("root", "age", "horizon", "observed")


@dataclass(frozen=True)
class Inquiry:
    """A corpus, the time that it covers, and the ways to answer questions about it."""

    corpus: Corpus
    period: Period

    @classmethod
    def of(cls, corpus: Corpus) -> "Inquiry":
        return cls(corpus, Period.of(corpus))

    def map(self, job: Callable[[Timelines], T], label: str) -> Iterator[T]:
        return self.corpus.map(partial(_on_timelines, job, self.period), label, COUNTS)

    def collect(self, job: Callable[[Timelines], pl.DataFrame], label: str) -> Shards:
        return self.corpus.keep(self.map(job, label))

    def model_free(self, ask: Asker, size: int | None = None) -> Shards:
        return self.collect(partial(_model_free, ask, size), "Forecasting")

    def seismic(self, ask: Asker) -> Shards:
        return self.collect(partial(_seismic, ask), "Running SEISMIC")

    def modelled(self, ask: Asker, model: ForecastModel, size: int | None = None) -> Shards:
        rhythm = np.array(model.rhythm)
        job = partial(_described, ask, model.horizon, rhythm, model.process, size)
        return self._by_author(job, partial(_modelled, model, size))

    def described(self, ask: Asker, horizon: float, rhythm: Floats) -> Shards:
        """The features of questions whose cascades were watched from their start."""
        job = partial(_described, ask, horizon, rhythm, Process(), None)
        return self._by_author(job, partial(_with_history, Authors()))

    def _by_author(self, job: Callable[[Timelines], pl.DataFrame], finish: Transform) -> Shards:
        # History does not split by cascade, so questions and outcomes meet again by author.
        rows = self.collect(job, "Describing cascades")
        return rows.regroup(pl.coalesce("user", "root").hash(), finish, "Adding history")


def _on_timelines(job: Callable[[Timelines], T], period: Period, batch: Cascades) -> T:
    return job(Timelines.of(batch, period.start))


def _keys(timelines: Timelines, questions: Questions) -> pl.DataFrame:
    roots = timelines.originals["root"].gather(questions.cascade)
    observed = timelines.count(questions.cascade, questions.age)
    values = (roots, questions.age, questions.horizon, observed)
    return pl.DataFrame(dict(zip(_KEYS, values, strict=True)))


def _model_free(ask: Asker, size: int | None, timelines: Timelines) -> pl.DataFrame:
    questions = ask(timelines)
    return _keys(timelines, questions).hstack(model_free(timelines, questions, size))


def _seismic(ask: Asker, timelines: Timelines) -> pl.DataFrame:
    questions = ask(timelines)
    infectiousness, predicted = seismic(timelines, questions)
    none = pl.lit(None, pl.Float64)
    return _keys(timelines, questions).with_columns(
        predicted=predicted, low=none, high=none, infectiousness=infectiousness
    )


def _described(
    ask: Asker,
    horizon: float,
    rhythm: Floats,
    process: Process,
    size: int | None,
    timelines: Timelines,
) -> pl.DataFrame:
    """Three kinds of row: features, answers that need no model, and outcomes for history."""
    questions = ask(timelines)
    served = watched_from_start(timelines, questions) & (questions.age < questions.horizon)
    asked, others = questions[served], questions[~served]
    posts = timelines.originals[asked.cascade].with_columns(age=asked.age)
    described = (
        _keys(timelines, asked)
        .hstack(posts.select("user", now=after(pl.col("age"))))
        .hstack(describe(timelines, asked, rhythm, process))
    )
    answered = _keys(timelines, others).hstack(model_free(timelines, others, size))
    finished = outcomes(timelines, horizon).drop_nulls("user")
    return pl.concat([described, answered, finished], how="diagonal")


def _with_history(authors: Authors, rows: pl.DataFrame) -> pl.DataFrame:
    described = rows.filter(pl.col("now").is_not_null()).sort("now")
    return authors.add_history(described, rows.filter(pl.col("known").is_not_null()))


def _modelled(model: ForecastModel, size: int | None, rows: pl.DataFrame) -> pl.DataFrame:
    described = _with_history(model.authors, rows)
    answers = described.select(_KEYS).hstack(model.regression.outlook(described).table(size))
    others = rows.filter(pl.col("predicted").is_not_null()).select(answers.columns)
    return pl.concat([answers, others])
