"""The table of a watch: how fast cascades are rising, and where they are heading."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cascadence.collecting.bluesky_api import BLUESKY_BEGAN
from cascadence.collecting.tracker import Cascade
from cascadence.forecast import ForecastModel, forecast_running
from cascadence.formats.clocks import bluesky_time
from cascadence.formats.schema import TIME

RECENT_SECONDS = 600
FORECASTS = ("observed", "predicted", "low", "high")

_CASCADES_AT_ONCE = 2000


@dataclass(frozen=True)
class Forecaster:
    horizon: float
    model: ForecastModel | None

    def table(self, cascades: Sequence[Cascade], now: float) -> pl.DataFrame:
        """One row for each cascade, in the order given. Each must hold a repost."""
        starts = range(0, len(cascades) or 1, _CASCADES_AT_ONCE)
        return pl.concat(self._rows(cascades[at : at + _CASCADES_AT_ONCE], now) for at in starts)

    def _rows(self, cascades: Sequence[Cascade], now: float) -> pl.DataFrame:
        facts = pl.DataFrame(
            [
                (c.root, c.count_since(now - RECENT_SECONDS), c.text, c.posted, c.times[0])
                for c in cascades
            ],
            schema={"root": str, "recent": int, "text": str, "seen": float, "first": float},
            orient="row",
        )
        keyed = bluesky_time(pl.col("root")).dt.epoch("us") / 1e6
        known = pl.coalesce("seen", pl.when(keyed > BLUESKY_BEGAN.timestamp()).then(keyed))
        posted = facts.select(pl.min_horizontal(known, "first")).to_series().to_numpy()
        counted_from = np.clip(
            [c.counted_from for c in cascades], posted, facts["first"].to_numpy()
        )
        ages = now - posted
        # An old post can rise again, and a horizon that has passed would say nothing about it.
        horizons = np.where(ages < self.horizon, self.horizon, ages + self.horizon)
        sizes = np.array([len(cascade.times) for cascade in cascades], np.int64)
        seconds = np.frombuffer(b"".join(c.times for c in cascades)) - np.repeat(posted, sizes)

        def forecast(rows: np.ndarray, model: ForecastModel | None) -> pl.DataFrame:
            return forecast_running(
                seconds[np.repeat(rows, sizes)],
                np.concatenate([[0], sizes[rows].cumsum()]),
                ages[rows],
                horizons[rows],
                watched_from=(counted_from - posted)[rows],
                model=model,
                posted=posted[rows],
            ).with_columns(row=np.flatnonzero(rows))

        modelled = (ages < self.horizon) & (self.model is not None)
        parts = [forecast(~modelled, None)]
        if modelled.any():
            parts.append(forecast(modelled, self.model))
        earlier = pl.Series([cascade.earlier for cascade in cascades], dtype=pl.Int64)
        forecasts = pl.concat(parts).sort("row").select(pl.col(*FORECASTS) + earlier)
        return facts.select(
            "root",
            *forecasts,
            "recent",
            posted=_moments(posted),
            horizon=_moments(posted + horizons),
            original_seen=pl.col("seen").is_not_null(),
            text="text",
        )


def fastest(cascades: Iterable[Cascade], now: float, most: int | None) -> list[Cascade]:
    """Those with reposts, by their number in the last ten minutes and then in all."""
    recently = now - RECENT_SECONDS
    shown = [cascade for cascade in cascades if cascade.is_shown]
    return heapq.nsmallest(
        most or len(shown), shown, key=lambda c: (-c.count_since(recently), -c.observed, c.root)
    )


def _moments(seconds: np.ndarray) -> pl.Series:
    return pl.Series(np.round(seconds * 1e6).astype(np.int64)).cast(TIME)
