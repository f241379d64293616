"""The fitted model: boosted trees that correct the self-exciting forecast, and its intervals."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar

import numpy as np
import polars as pl

from cascadence.base.compiled import Flags, Floats, Integers
from cascadence.base.display import Summary
from cascadence.base.errors import SettingError
from cascadence.base.threads import core_count
from cascadence.base.units import counted, spell_duration
from cascadence.forecast.hawkes import Process
from cascadence.forecast.history import Authors
from cascadence.forecast.outlook import Outlook
from cascadence.forecast.timelines import Questions, Timelines
from cascadence.learning.boosting import BoostedTrees
from cascadence.learning.model_file import StoredModel

_AGE_BANDS = np.log([1800, 3 * 3600])
_GROWTH_BANDS = np.array([1.0, 3.0])
BANDS = (len(_AGE_BANDS) + 1) * (len(_GROWTH_BANDS) + 1)
LEAST_WIDTH = 0.05
_WIDTH_FEATURES = ("log_age", "stretch", "size", "fading", "last_quarter", "clock_ahead")
_MOST_MISSED = 0.1


def watched_from_start(timelines: Timelines, questions: Questions) -> Flags:
    """A model learns from whole beginnings, and cannot speak for a cascade joined midway."""
    return timelines.original("watched_from", questions.cascade) <= _MOST_MISSED * questions.age


def matrix(rows: pl.DataFrame, names: list[str]) -> np.ndarray:
    """The named features; those that the rows lack are unknown."""
    columns = (pl.col(name) if name in rows else pl.lit(None).alias(name) for name in names)
    return rows.with_columns(columns).select(names).cast(pl.Float32).to_numpy(order="c")


def width_matrix(rows: pl.DataFrame, centre: Floats) -> np.ndarray:
    return np.column_stack([matrix(rows, list(_WIDTH_FEATURES)), centre])


def bands(rows: pl.DataFrame, centre: Floats) -> Integers:
    """Errors are skewed differently in young and old cascades, and in lively and spent ones."""
    age = np.digitize(rows["log_age"].to_numpy(), _AGE_BANDS)
    return age * (len(_GROWTH_BANDS) + 1) + np.digitize(centre, _GROWTH_BANDS)


@dataclass(frozen=True)
class Training:
    """What a model was fitted on."""

    cascades: int
    """Those whose horizon had passed."""
    unfinished: int
    """Those left out because it had not."""
    examples: int
    sampled: bool
    small_share: float
    """The share of the cascades that had fewer than five reshares at the horizon."""
    first: datetime
    last: datetime
    """When the first and the last of them were posted."""

    @property
    def large_only(self) -> bool:
        """Left to themselves, most posts get next to no reshares."""
        return self.small_share < 0.1

    @property
    def caution(self) -> str:
        return (
            "The data seems to hold large cascades only: "
            f"{self.small_share:.0%} have fewer than 5 reshares. A model fitted on it expects "
            "every post to take off, and overestimates ordinary ones."
        )


@dataclass(frozen=True, eq=False, repr=False)
class ForecastModel(StoredModel):
    """Forecasts from any age to any time up to ``horizon``. :func:`fit` makes one."""

    KIND: ClassVar[str] = "forecast"

    horizon: float
    """In seconds since the original."""
    process: Process
    rhythm: list[float]
    """Reshares in each hour of the UTC day."""
    authors: Authors
    features: list[str]
    correction: BoostedTrees
    """What to add to the self-exciting estimate of ``log(1 + growth)``."""
    width: BoostedTrees
    """The expected size of the error that remains."""
    errors: list[list[float]]
    """For each band, the quantiles of held-out errors, in those widths."""
    training: Training

    def require_horizon(self, horizon: float) -> None:
        if horizon > self.horizon:
            raise SettingError(
                f"The model forecasts up to {spell_duration(self.horizon)} after a post, not "
                f"{spell_duration(horizon)}. Give a shorter --horizon, or fit with a longer one."
            )

    def outlook(self, rows: pl.DataFrame) -> Outlook:
        """The forecast for rows of features and ``observed``."""
        threads = core_count() if rows.height > 5000 else 1
        correction = self.correction.predict(matrix(rows, self.features), threads=threads)
        centre = rows["self_exciting"].to_numpy() + correction
        width = self.width.predict(width_matrix(rows, centre), threads=threads).clip(LEAST_WIDTH)
        errors = width[:, None] * np.array(self.errors)[bands(rows, centre)]
        return Outlook(rows["observed"].to_numpy(), centre, centre[:, None] + errors)

    def summary(self) -> Summary:
        training = self.training
        sentences = [
            f"Forecast model for up to {spell_duration(self.horizon)} after a post, fitted on "
            f"{counted(training.cascades, 'cascade')} posted from {training.first:%Y-%m-%d} to "
            f"{training.last:%Y-%m-%d}."
        ]
        if training.unfinished:
            left_out = counted(training.unfinished, "cascade")
            sentences.append(f"Left out {left_out} whose horizon had not passed.")
        if training.sampled:
            sentences.append(
                f"It learned from a sample of {training.examples:,} moments in their lives, "
                "chosen by a hash of the root id and spread evenly over sizes."
            )
        if training.large_only:
            sentences.append(training.caution)
        facts: dict[str, Any] = {"horizon": self.horizon, **vars(training)}
        return Summary(sentences, facts={**facts, "large_only": training.large_only})
