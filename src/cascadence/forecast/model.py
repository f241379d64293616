"""The fitted model, as it is stored and shown."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar

from cascadence.base.compiled import Flags
from cascadence.base.display import Summary
from cascadence.base.errors import SettingError
from cascadence.base.units import counted, spell_duration
from cascadence.forecast.hawkes import Process
from cascadence.forecast.history import Authors
from cascadence.forecast.regression import Regression
from cascadence.forecast.timelines import Questions, Timelines
from cascadence.learning.model_file import StoredModel

_MOST_MISSED = 0.1


def watched_from_start(timelines: Timelines, questions: Questions) -> Flags:
    """A model learns from whole beginnings, and cannot speak for a cascade joined midway."""
    return timelines.original("watched_from", questions.cascade) <= _MOST_MISSED * questions.age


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
    regression: Regression
    training: Training

    def require_horizon(self, horizon: float) -> None:
        if horizon > self.horizon:
            raise SettingError(
                f"The model forecasts up to {spell_duration(self.horizon)} after a post, not "
                f"{spell_duration(horizon)}. Give a shorter --horizon, or fit with a longer one."
            )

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
