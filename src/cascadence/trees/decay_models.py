"""Published parent models that need no follow graph: audiences and delays decide."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from cascadence.base.compiled import Floats
from cascadence.base.errors import SettingError
from cascadence.corpus.cascades import Cascades
from cascadence.trees.chances import Chances, Fading, Listed
from cascadence.trees.fading import fading_steps, sum_earlier
from cascadence.trees.model import ParentModel

_SHORTEST, _LONGEST = 0.1, 1e10
_RELATIVE_ERROR = 1e-7


class _AudienceAndDelay(ParentModel):
    evidence = frozenset({"timing", "followers"})

    @property
    def columns(self) -> tuple[str, ...]:
        return ("followers",)


@dataclass(frozen=True)
class PDI(_AudienceAndDelay):
    """Probabilistic Diffusion Inference, of DeVerna et al. (2024), arXiv:2410.21554.

    With probability ``follower_weight`` (their gamma) a parent is chosen in proportion to its
    followers, and otherwise to ``(delay + 0.1 s) ** -delay_exponent`` (their alpha). The power law
    is computed as a sum of exponentials, which moves no probability by more than 1e-6.
    """

    follower_weight: float = 0.75
    delay_exponent: float = 1.1
    name = "pdi"

    def __post_init__(self) -> None:
        if not (0 <= self.follower_weight <= 1 and 0.5 <= self.delay_exponent <= 5):
            raise SettingError(
                "PDI takes a follower weight in 0..1 and a delay exponent in 0.5..5."
            )

    def describe(self) -> str:
        return "the PDI model's assumption that large and recent accounts pass posts on"

    def weigh(self, batch: Cascades) -> Chances:
        rates, mix = _power_law(self.delay_exponent)
        # The trace of weight shares the choice evenly while all earlier counts are zero.
        sources = np.column_stack([batch.filled("followers") + 1e-12, np.ones(len(batch))])
        shares = np.array([self.follower_weight, 1 - self.follower_weight])
        return _normalised(
            batch, batch.seconds, [np.zeros(1), rates], [np.ones(1), mix], sources, shares
        )


@dataclass(frozen=True)
class Exponential(_AudienceAndDelay):
    """A parent is chosen in proportion to ``max(followers, 1) * exp(-decay_rate * delay)``.

    From Rizoiu et al. (2018), "#DebateNight"; ``decay_rate`` is per second.
    """

    decay_rate: float = 6.8e-5
    name = "exponential"

    def describe(self) -> str:
        return "the assumption that an account's pull is its followers, fading exponentially"

    def weigh(self, batch: Cascades) -> Chances:
        # After a gap of months all weights would underflow. Shortening it keeps their ratios.
        gaps = np.diff(batch.seconds, prepend=0.0)
        excess = np.maximum(gaps - 55 / self.decay_rate, 0)
        clock = batch.seconds.copy()
        for cascade in np.unique(np.searchsorted(batch.offsets, excess.nonzero()[0], "right") - 1):
            rows = slice(batch.offsets[cascade], batch.offsets[cascade + 1])
            clock[rows] -= excess[rows].cumsum()
        sources = np.maximum(batch.filled("followers"), 1)[:, None]
        one = np.ones(1)
        return _normalised(batch, clock, [one * self.decay_rate], [one], sources, one)


def _normalised(
    batch: Cascades,
    clock: Floats,
    rates: list[Floats],
    mixes: list[Floats],
    sources: Floats,
    shares: Floats,
) -> Chances:
    """Each column of sources fades by its own mix of rates, and gets its share of probability."""
    column = np.repeat(np.arange(len(rates)), [len(group) for group in rates])
    every_rate, mix = np.concatenate(rates), np.concatenate(mixes)
    steps = fading_steps(clock, batch.position, every_rate)
    sums = sum_earlier(sources, column, steps)
    sums *= mix
    totals = np.add.reduceat(sums, np.flatnonzero(np.diff(column, prepend=-1)), axis=1)
    scales = np.divide(shares, totals, out=np.zeros_like(totals), where=totals > 0)
    fading = Fading(clock, every_rate, mix, column, np.ascontiguousarray(sources), scales, steps)
    return Chances(Listed.certain(np.full(len(batch), -1)), fading, np.zeros(len(batch), bool))


@cache
def _power_law(exponent: float) -> tuple[Floats, Floats]:
    """Rates and weights whose exponentials sum to a multiple of ``(delay + 0.1) ** -exponent``.

    This is the trapezoid rule for ``x ** -a ~ integral of exp(a * s - x * exp(s)) ds``.
    """

    def rule_error(step: float) -> float:
        frequency = 2 * math.pi / step
        size = math.sqrt(2 * math.pi) * math.pow(frequency, exponent - 0.5) / math.gamma(exponent)
        return 2 * size * math.exp(-math.pi * frequency / 2)

    step = next(step for step in np.arange(0.7, 0.1, -0.01) if rule_error(step) < _RELATIVE_ERROR)
    slowest = math.log(_RELATIVE_ERROR) / (exponent + 1) - math.log(_LONGEST)
    logs = np.arange(slowest, math.log((20 + 3 * exponent) / _SHORTEST), step)
    rates = np.exp(logs)
    # All slower terms are as good as constant, and add up as a geometric series.
    constant = math.exp(exponent * slowest) / math.expm1(exponent * step)
    return np.append(0.0, rates), np.append(constant, np.exp(exponent * logs - _SHORTEST * rates))
