"""A backtest: fit on earlier cascades, and forecast later ones whose outcome is known."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.display import Summarised, Summary
from cascadence.base.errors import InsufficientDataError, SettingError, require_at_least
from cascadence.base.files import PathLike
from cascadence.base.hashing import stable_hash
from cascadence.base.units import Duration, Moment, counted, spell_duration, to_moment
from cascadence.corpus.reading import as_corpus
from cascadence.forecast.answering import Inquiry
from cascadence.forecast.fitting import fit_as_of
from cascadence.forecast.model import ForecastModel, watched_from_start
from cascadence.forecast.observation import Listed, ages_at
from cascadence.forecast.prediction import choose_age, choose_horizon
from cascadence.forecast.scoring import score, size_only
from cascadence.forecast.timelines import Questions, Timelines, after

_AGES = (600.0, 3600.0, 21_600.0)
_TRAINING_SHARE = 0.85
_MOST_CASES = 300_000


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Summarised):
    """How each method did on the cascades posted from ``split`` on."""

    scores: pl.DataFrame
    """For each ``method`` and age in seconds (``observe``): ``cascades``, ``msle``, its standard
    error, ``median_error`` and ``coverage`` as shares, and the ``auc`` for doubling."""
    forecasts: pl.DataFrame
    """Every forecast that was scored, with its ``method`` and the ``actual`` count."""
    split: datetime
    horizon: float
    notes: list[str]

    def summary(self) -> Summary:
        ages = self.scores["observe"].unique().sort()
        middle = ages[len(ages) // 2]
        opening = (
            f"Forecasts to {spell_duration(self.horizon)} after a post, for cascades posted from "
            f"{self.split:%Y-%m-%d %H:%M} UTC on. Lower is better for msle and median_error, and "
            "higher for auc; coverage should be near 0.8."
        )
        tables = {
            f"Seen for {spell_duration(age)}": self.scores.filter(observe=age).drop("observe")
            for age in ages
        }
        headline = self.scores.filter(observe=middle).row(0, named=True)
        facts = {**headline, "horizon": self.horizon, "split": self.split, "scores": self.scores}
        return Summary([opening, *self.notes], tables, facts)


def evaluate(
    data: Any,
    model: ForecastModel | PathLike | None = None,
    *,
    observe: Duration | Sequence[Duration] | None = None,
    horizon: Duration | None = None,
    min_observed: int = 10,
    since: Moment | None = None,
    until: Moment | None = None,
    seed: int = 0,
) -> Backtest:
    """Score a fitted model, the model-free forecast, size alone, SEISMIC and no growth.

    MSLE is the mean of ``(log2 max(predicted growth, 1) - log2 max(true growth, 1)) ** 2``. The
    median error is that of ``|predicted - actual| / actual``. Where too little precedes the test
    period to fit on, the methods that need no fitting are scored alone.

    Args:
        data: A corpus, or anything that :func:`cascadence.read` takes.
        model: Score this model, on posts later than its own. The default is to fit one on the
            cascades that had reached the horizon when the test period began.
        observe: One age or several. The default is 10 minutes, 1 hour and 6 hours.
        horizon: The age to forecast to. The default is the model's, or 24 hours.
        min_observed: Score the cascades that have at least this many reshares at that age.
        since: When the test period begins. The default leaves it the latest 15% of those.
        until: See nothing from this time on.
    """
    require_at_least("--min-observed", min_observed, 0)
    fitted = None if model is None else ForecastModel.given(model)
    end = choose_horizon(horizon, fitted)
    ages = _choose_ages(observe, end)
    split = None if since is None else to_moment(since, "--since")
    inquiry = Inquiry.of(as_corpus(data).between(until=until))
    cases, notes = _gather(inquiry, ages, end, min_observed)
    split = _choose_split(cases, split, fitted)
    test = cases.filter(pl.col("time") >= split)
    if test.is_empty():
        raise InsufficientDataError(
            f"No cascade posted from {split:%Y-%m-%d %H:%M} UTC on can be scored. Give later "
            "data, or an earlier --since; a model is scored only on posts later than its own."
        )
    if fitted is None:
        try:
            fitted = fit_as_of(inquiry, split, end, None, seed)
        except InsufficientDataError:
            notes.append("Too few cascades had finished before then to fit a model on.")
    if fitted:
        notes += fitted.summary().sentences

    earlier = cases.filter(after(pl.col("horizon")) <= split)
    answers = [
        rows.drop("horizon", "observed", "infectiousness", strict=False)
        .join(test, on=["root", "age"])
        .select(pl.lit(method).alias("method"), pl.exclude("key"))
        .sort("age", "time", "root")
        for method, rows in _answers(inquiry, test, earlier, fitted)
    ]
    forecasts = pl.concat(answers, how="diagonal")
    if infinite := int(forecasts["predicted"].is_infinite().sum()):
        notes.append(
            f"SEISMIC answered infinity {counted(infinite, 'time')}; its msle takes those as the "
            "largest growth in the test."
        )
    return Backtest(score(forecasts), forecasts, split, end, notes)


def _choose_ages(observe: Duration | Sequence[Duration] | None, horizon: float) -> list[float]:
    if observe is None:
        return [age for age in _AGES if age < horizon] or [horizon / 4]
    given = [observe] if isinstance(observe, str | timedelta) else observe
    if not given:
        raise SettingError("--observe names no age. Give one such as 1h.")
    return sorted({choose_age(age, horizon) for age in given})


def _gather(
    inquiry: Inquiry, ages: list[float], horizon: float, least: int
) -> tuple[pl.DataFrame, list[str]]:
    """The questions whose answer is known, sorted by root; a sample if they are very many."""
    job = partial(_cases, inquiry.period.end, ages, horizon, least)
    kept, found = list[pl.DataFrame](), 0
    for cases in inquiry.map(job, "Finding finished cascades"):
        kept.append(cases)
        found += cases.height
        if sum(map(len, kept)) > 2 * _MOST_CASES:
            kept = [pl.concat(kept).bottom_k(_MOST_CASES, by=["key", "age"])]
    cases = pl.concat(kept).bottom_k(_MOST_CASES, by=["key", "age"]).sort("root", "age")
    if not found:
        raise InsufficientDataError(
            f"A backtest needs cascades that are followed for {spell_duration(horizon)} and have "
            f"{counted(least, 'reshare')} when observed, and the data has none. Give a shorter "
            "--horizon, a later --observe or a lower --min-observed."
        )
    sampled = f"A hash of the root id chose {cases.height:,} of {found:,} possible forecasts."
    return cases, [sampled] if found > cases.height else []


def _cases(
    end: datetime, ages: list[float], horizon: float, least: int, timelines: Timelines
) -> pl.DataFrame:
    cascade = np.repeat(np.flatnonzero(ages_at(end, timelines) >= horizon), len(ages))
    age = np.resize(ages, len(cascade))
    questions = Questions(cascade, age, np.full(len(cascade), horizon))
    known = timelines.original("known_from", cascade) <= age
    enough = timelines.count(cascade, age) >= least
    questions = questions[known & enough & watched_from_start(timelines, questions)]
    posts = timelines.originals.select("root", "time")[questions.cascade]
    return posts.with_columns(
        age=questions.age,
        horizon=questions.horizon,
        observed=timelines.count(questions.cascade, questions.age),
        actual=timelines.count(questions.cascade, questions.horizon),
        key=stable_hash(posts["root"]),
    )


def _choose_split(
    cases: pl.DataFrame, since: datetime | None, model: ForecastModel | None
) -> datetime:
    if model:
        unseen = model.training.last + timedelta(microseconds=1)
        return max(unseen, since or unseen)
    if since:
        return since
    ages = cases["age"].unique().sort()
    times = cases.filter(age=ages[len(ages) // 2])["time"].sort()
    split: datetime = times[int(_TRAINING_SHARE * len(times))]
    return split


def _answers(
    inquiry: Inquiry, test: pl.DataFrame, earlier: pl.DataFrame, model: ForecastModel | None
) -> Iterator[tuple[str, pl.DataFrame]]:
    if model:
        yield "model", pl.concat(inquiry.modelled(Listed(test), model))
    # The other methods need no history, and so none of the earlier cascades.
    inquiry = replace(inquiry, corpus=inquiry.corpus.between(since=test["time"].bottom_k(1).item()))
    yield "hawkes", pl.concat(inquiry.model_free(Listed(test)))
    yield "size-only", size_only(earlier, test)
    yield "seismic", pl.concat(inquiry.seismic(Listed(test.with_columns(horizon=math.inf))))
    yield "no-growth", test.select("root", "age", predicted=pl.col("observed").cast(pl.Float64))
