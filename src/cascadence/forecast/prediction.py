"""Forecasts for the cascades of a corpus."""

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from cascadence.base.errors import (
    InsufficientDataError,
    SettingError,
    require_at_least,
    require_choice,
)
from cascadence.base.files import PathLike
from cascadence.base.units import Duration, Moment, counted, spell_duration, to_moment, to_seconds
from cascadence.corpus.reading import as_corpus
from cascadence.corpus.shards import Shards
from cascadence.forecast.answering import Inquiry
from cascadence.forecast.fitting import DEFAULT_HORIZON
from cascadence.forecast.model import ForecastModel
from cascadence.forecast.observation import Observation

METHODS = ("hawkes", "seismic")
RUNNING = pl.col("age") < pl.col("horizon")

_METHOD_WORDS = {
    "model": "the fitted model",
    "hawkes": "a self-exciting process",
    "seismic": "SEISMIC",
}
_CURVE_STEPS = 12
_LEADING = ("root", "observed", "predicted", "low", "high")
# Whole numbers that rise as expected growth falls, and sort the same when written out.
_RANK = 10**15 - ((pl.col("predicted") - pl.col("observed")) * 1000).clip(0, 1e15).cast(pl.Int64)


def choose_horizon(horizon: Duration | None, model: ForecastModel | None) -> float:
    """Seconds to the horizon that is given, or else the model's, or else the default."""
    if horizon is None:
        return model.horizon if model else to_seconds(DEFAULT_HORIZON, "--horizon")
    seconds = to_seconds(horizon, "--horizon")
    if model:
        model.require_horizon(seconds)
    return seconds


def choose_age(observe: Duration, horizon: float) -> float:
    """Seconds of observation, which must end before the horizon."""
    age = to_seconds(observe, "--observe")
    if age >= horizon:
        raise SettingError(
            f"--observe {observe} leaves nothing to forecast: the horizon is "
            f"{spell_duration(horizon)} after a post. Give a longer --horizon."
        )
    return age


@dataclass(frozen=True)
class Forecaster:
    """A corpus with checked settings. Its results come in pieces, within the memory bound."""

    inquiry: Inquiry
    observation: Observation
    model: ForecastModel | None
    method: str
    """One of ``METHODS``, or ``"model"``."""
    size: int | None

    @classmethod
    def of(
        cls,
        data: Any,
        model: ForecastModel | PathLike | None = None,
        *,
        observe: Duration | None = None,
        horizon: Duration | None = None,
        size: int | None = None,
        method: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
    ) -> "Forecaster":
        """The arguments are those of :func:`predict`."""
        if method is not None:
            require_choice("--method", method, METHODS)
            if model is not None:
                raise SettingError(f"--method {method} uses no model. Leave out one of the two.")
        is_seismic = method == "seismic"
        if size is not None:
            require_at_least("--size", size, 1)
            if is_seismic:
                raise SettingError("SEISMIC gives no chances. Leave out --size or --method.")
        fitted = None if model is None else ForecastModel.given(model)
        end = math.inf if is_seismic and horizon is None else choose_horizon(horizon, fitted)
        age = None if observe is None else choose_age(observe, end)
        first = None if since is None else to_moment(since, "--since")
        inquiry = Inquiry.of(as_corpus(data).between(until=until))
        observation = Observation(inquiry.period, age, end, first)
        return cls(inquiry, observation, fitted, "model" if fitted else method or "hawkes", size)

    @property
    def description(self) -> str:
        """What the forecasts are of, in a sentence."""
        observe, horizon = self.observation.observe, self.observation.horizon
        target = "in the end" if math.isinf(horizon) else f"{spell_duration(horizon)} after a post"
        now = f"all up to {self.inquiry.period.now:%Y-%m-%d %H:%M} UTC"
        seen = f"the first {spell_duration(observe).removeprefix('1 ')}" if observe else now
        return f"Reshares {target}, by {_METHOD_WORDS[self.method]}, from {seen}."

    def forecasts(self) -> Shards:
        """One row for each cascade, those with the most growth to come first."""
        rows = self._answer(self.observation)
        if not rows.rows:
            raise InsufficientDataError(
                "No post is known in the time that --since, --until and --observe leave. The "
                f"data ends at {self.inquiry.period.end:%Y-%m-%d %H:%M} UTC."
            )
        order = _RANK.cast(pl.String).str.zfill(16) + pl.col("root")
        return rows.regroup(order, _by_growth, "Ranking forecasts")

    def curves(self, roots: Iterable[str] | None = None) -> Shards:
        """For each running cascade, or each of ``roots``, forecasts for a series of horizons."""
        if self.method == "seismic":
            raise SettingError("SEISMIC gives no curve and no interval. Leave out --method.")
        chosen = None if roots is None else tuple(roots)
        rows = self._answer(replace(self.observation, roots=chosen, steps=_CURVE_STEPS))
        return rows.regroup(pl.col("root"), _as_curves, "Ordering curves")

    def _answer(self, ask: Observation) -> Shards:
        if self.method == "seismic":
            return self.inquiry.seismic(ask)
        if self.model:
            return self.inquiry.modelled(ask, self.model, self.size)
        return self.inquiry.model_free(ask, self.size)

    def cautions(self, forecasts: Shards) -> list[str]:
        """What a reader of these forecasts could otherwise mistake."""
        observe, horizon = self.observation.observe, self.observation.horizon
        finished, young, infinite = (
            forecasts.scan()
            .select(
                finished=(~RUNNING).sum(),
                young=(pl.col("age") < (observe or 0)).sum(),
                infinite=pl.col("predicted").is_infinite().sum(),
            )
            .collect()
            .row(0)
        )
        notes = []
        if finished:
            notes.append(
                f"Past the horizon of {spell_duration(horizon)}, and so shown with the count so "
                f"far: {counted(finished, 'cascade')}. Give a longer --horizon to forecast from "
                "now, or --observe 1h to forecast from the first hour."
            )
        if young and observe:
            notes.append(
                f"Younger than {spell_duration(observe)} when the data ends, and so forecast from "
                f"the age reached: {counted(young, 'cascade')}."
            )
        notes += self.observation.assumptions(self.inquiry.corpus)
        if infinite:
            notes.append(f"SEISMIC finds no finite size for {counted(infinite, 'cascade')}.")
        if self.model and self.model.training.large_only:
            notes.append(self.model.training.caution)
        return notes


def _by_growth(rows: pl.DataFrame) -> pl.DataFrame:
    rest = pl.exclude(*_LEADING, "age", "horizon")
    return rows.sort(_RANK, "root").select(*_LEADING, rest, "age", "horizon")


def _as_curves(rows: pl.DataFrame) -> pl.DataFrame:
    # Each horizon is forecast by itself. A curve must not fall, and must end where `predict` does.
    rising = pl.col("predicted", "low", "high").cum_min(reverse=True).over("root")
    return rows.sort("root", "horizon").select("root", "observed", rising, "age", "horizon")


def predict(
    data: Any,
    model: ForecastModel | PathLike | None = None,
    *,
    observe: Duration | None = None,
    horizon: Duration | None = None,
    size: int | None = None,
    method: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
) -> pl.DataFrame:
    """How many reshares each cascade will have at the horizon, with an 80% interval.

    Args:
        data: A corpus, or anything that :func:`cascadence.read` takes.
        model: What :func:`fit` gave, or its file. Without one, a self-exciting process is fitted
            to each cascade by itself.
        observe: Forecast each cascade from this age. The default is all that the data holds.
        horizon: The age to forecast to. The default is the model's, or 24 hours.
        size: Also give the chance of reaching this many reshares, as ``p_size``.
        method: ``"seismic"`` for the final size by Zhao et al. (KDD 2015), which has no interval
            and may be infinite.
        since: Answer for posts from this time on; earlier ones serve as authors' history.
        until: Take this moment as now. The default is the time of collection, for what
            :func:`cascadence.collect` wrote, and otherwise that of the last event.

    Returns:
        ``root``, ``observed``, ``predicted``, ``low``, ``high``, ``p_double``, and ``age`` and
        ``horizon`` in seconds; the cascades with the most growth to come first. Counts leave out
        the original. A cascade that is past the horizon keeps its observed count.

    >>> times = pl.datetime(2024, 3, 1, 9, pl.int_range(41))
    >>> events = pl.select(id=pl.int_range(41).cast(str), user=None, root=pl.lit("0"), time=times)
    >>> _, observed, predicted, low, high, *_ = predict(events, observe="30m").row(0)
    >>> observed, observed < low < predicted < high
    (30, True)
    """
    forecaster = Forecaster.of(
        data,
        model,
        observe=observe,
        horizon=horizon,
        size=size,
        method=method,
        since=since,
        until=until,
    )
    forecasts = forecaster.forecasts()
    for caution in forecaster.cautions(forecasts):
        logging.getLogger("cascadence").warning(caution)
    return pl.concat(forecasts)


def curves(
    data: Any,
    model: ForecastModel | PathLike | None = None,
    *,
    roots: str | Iterable[str] | None = None,
    **settings: Any,
) -> pl.DataFrame:
    """The expected curve of each running cascade, or of ``roots``, with its 80% band.

    Each cascade has 13 rows, whose ``horizon`` runs from its ``age`` to the horizon that is asked
    for. Columns and ``settings`` are those of :func:`predict`, and the last row is its forecast.
    """
    chosen = [roots] if isinstance(roots, str) else roots
    return pl.concat(Forecaster.of(data, model, **settings).curves(chosen))
