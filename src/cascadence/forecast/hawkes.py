"""The forecast that needs no past cascades: a self-exciting process, run to a finite horizon.

    rate(t) = infectiousness(t) * sum over earlier events i of mark_i * kernel(t - t_i)

The kernel and the marks are those of Mishra, Rizoiu and Xie ("Feature Driven and Point Process
Approaches for Popularity Prediction", CIKM 2016). Infectiousness is estimated from the recent past,
as in SEISMIC, but fades as a power of age. Events are pooled in bins, so the cost is linear.
"""

from dataclasses import dataclass, replace

import numpy as np

from cascadence.base.compiled import Flags, Floats, Integers
from cascadence.forecast.timelines import Questions, Timelines, over_spans

# Edges of the bins, as shares of the time watched: narrow at the start, and again near now.
EDGES = np.array([0, 1, 2, 4, 8, 12, 16, 20, 24, 28, 30, 32]) / 32
_STEPS = 8
_MARK_EXPONENT = 0.5
_MOST_OFFSPRING = 0.95
_HOUR = 3600.0
_FAIR_WATCH = 900.0


@dataclass(frozen=True)
class Process:
    """The constants of the process, as ``python -m benchmarks.forecast_constants`` fits them."""

    delay: float = 48.908
    """``c`` in the kernel, which is proportional to ``(s + c) ** -(1 + theta)``."""
    delay_exponent: float = 0.201
    """``theta``."""
    author_mark: float = 25.861
    """The original's mark, where the mean resharer's is 1."""
    author_exponent: float = -0.718
    """The power to which the author's lead over the resharers, in marks, raises that."""
    onset: float = 0.548
    """Infectiousness is proportional to ``(age + onset) ** -fading``."""
    recency: float = 0.14
    """A bin weighs in the estimates as this power of its ``age + onset``."""
    prior_reshares: float = 0.006
    prior_exposure: float = 0.113
    """A gamma prior on infectiousness: silence is not death, nor one quick reshare a boom."""
    fading: float = 0.16
    """What is expected of a cascade an hour old, before its own reshares are seen."""
    fading_by_age: float = 0.454
    """Added to that for each unit of log age."""
    fading_precision: float = 6.416
    overdispersion: float = 0.031
    """Reshares come in bursts: n of them tell as much as ``n / (1 + overdispersion * n)``."""
    persistence: float = 0.342
    """The share of a cascade's own departure from the usual fading that carries on."""
    later_fading: float = 0.189
    later_fading_by_age: float = -0.017


@dataclass(frozen=True)
class Past:
    """What has been seen of each question's cascade, in bins."""

    edges: Floats
    bounds: Integers
    """The rows of the timelines at those edges."""
    marks: Floats
    """The sum of each bin's marks, which average 1."""
    lead: Floats
    """The author's mark on that scale; 1 where it is unknown."""
    worth: Floats | float = 1.0
    """What each reshare counts for as evidence of the pace."""

    @classmethod
    def of(cls, timelines: Timelines, questions: Questions) -> "Past":
        cascade, age = questions.cascade, questions.age
        # Less than a second of watching would make the rate infinite.
        start = np.minimum(timelines.original("watched_from", cascade), age - 1).clip(0)
        edges = start[:, None] + np.maximum(age - start, 1)[:, None] * EDGES
        bounds = timelines.ends(cascade[:, None], np.minimum(edges, age[:, None]))
        bounds[:, 0], bounds[:, -1] = timelines.offsets[cascade], timelines.ends(cascade, age)

        counts = np.diff(bounds).astype(np.float64)
        if not timelines.has_followers:
            return cls(edges, bounds, counts, np.ones(len(age)))
        known = ~np.isnan(timelines.followers)
        sums = over_spans(np.add, np.where(known, _mark(timelines.followers), 0), bounds)
        counted = over_spans(np.add, known, bounds)
        with np.errstate(invalid="ignore"):
            mean = sums.sum(1) / counted.sum(1)
        lead = _mark(timelines.original("followers", cascade)) / mean
        marks = np.nan_to_num(sums / mean[:, None]) + (counts - counted)
        return cls(edges, bounds, marks, np.nan_to_num(lead, nan=1.0))

    @property
    def counts(self) -> Integers:
        return np.diff(self.bounds)

    def discounting(self, revealed: Flags) -> "Past":
        """Discount the first reshare of the posts that are known only because of it.

        A glance at a stream shows one reshare of many slow cascades, and none of far more. The
        shorter the watch, the less that one says about the pace.
        """
        watched = self.edges[:, -1] - self.edges[:, 0]
        doubt = revealed * (1 - np.sqrt(np.minimum(watched / _FAIR_WATCH, 1)))
        worth = (1 - doubt / np.maximum(self.counts.sum(1), 1))[:, None]
        return replace(self, marks=self.marks * worth, worth=worth)


@dataclass(frozen=True)
class Estimate:
    """The process fitted to each question's past, and run forward."""

    infectiousness: Floats
    """The direct reshares that a mean reshare would bring, if it kept today's appeal."""
    fading: Floats
    growth: Floats


def _mark(followers: Floats) -> Floats:
    return (1 + followers) ** _MARK_EXPONENT


def estimate(past: Past, horizon: Floats, process: Process) -> Estimate:
    """Fit infectiousness and its fading to each past, and find the growth by the horizon."""
    edges, counts = past.edges, past.counts * past.worth
    age = edges[:, -1]
    middles = (edges[:, 1:] + edges[:, :-1]) / 2
    times, marks = _sources(past, middles, process)
    exposure = _exposure(times, marks, edges, process)

    log_age = np.log((age + process.onset) / _HOUR)
    before = np.log((middles + process.onset) / (age[:, None] + process.onset))
    weights = np.exp(process.recency * before)
    evidence = (weights * counts).sum(1)
    usual = process.fading + process.fading_by_age * log_age
    fading = _fading(weights * counts, weights * exposure, before, usual, process)
    expected = (weights * exposure * np.exp(-fading[:, None] * before)).sum(1)
    infectiousness = (evidence + process.prior_reshares) / (expected + process.prior_exposure)

    later = process.later_fading + process.later_fading_by_age * log_age
    later = np.maximum(later + process.persistence * (fading - usual), 0)
    stretch = (np.maximum(horizon, age) + process.onset) / (age + process.onset)
    ratios = stretch[:, None] ** np.linspace(0, 1, 2 * _STEPS + 1)
    grid = ratios * (age[:, None] + process.onset) - process.onset
    appeal = infectiousness[:, None] * ratios[:, 1::2] ** -later[:, None]
    direct = appeal * _exposure(times, marks, grid[:, ::2], process)
    return Estimate(infectiousness, fading, _with_descendants(direct, appeal, grid, process))


def _sources(past: Past, middles: Floats, process: Process) -> tuple[Floats, Floats]:
    """Times and marks of all that excites: the original, reshares that were missed, the bins."""
    start, age = past.edges[:, :1], past.edges[:, -1:]
    author = process.author_mark * past.lead[:, None] ** process.author_exponent
    # Missed reshares are filled in as if the rate had fallen in inverse proportion to age.
    gaps = start * np.array([0, 0.25, 0.75, 0.95, 1])
    scale = past.marks.sum(1, keepdims=True) / np.log(
        (age + process.onset) / (start + process.onset)
    )
    missed = scale * np.diff(np.log(gaps + process.onset))
    times = np.hstack([np.zeros_like(start), (gaps[:, 1:] + gaps[:, :-1]) / 2, middles])
    return times, np.hstack([author, missed, past.marks])


def _unreacted(lags: Floats, process: Process) -> Floats:
    """The share of an event's audience that has yet to react."""
    return np.exp(-process.delay_exponent * np.log(1 + np.maximum(lags, 0) / process.delay))


def _exposure(times: Floats, marks: Floats, edges: Floats, process: Process) -> Floats:
    """The audience that reacts between each two edges."""
    waiting = [(marks * _unreacted(edge[:, None] - times, process)).sum(1) for edge in edges.T]
    return np.maximum(-np.diff(np.column_stack(waiting)), 1e-12)


def _fading(
    counts: Floats, exposure: Floats, before: Floats, usual: Floats, process: Process
) -> Floats:
    """The most probable fading under a Poisson likelihood and a normal prior, by Newton's steps."""
    total = counts.sum(1)
    trust = 1 / (1 + process.overdispersion * total)
    seen = (counts * before).sum(1)
    fading = usual
    for _ in range(4):
        shares = exposure * np.exp(-fading[:, None] * before)
        shares /= shares.sum(1, keepdims=True)
        mean = (shares * before).sum(1)
        variance = (shares * before**2).sum(1) - mean**2
        slope = trust * (total * mean - seen) - process.fading_precision * (fading - usual)
        step = slope / (trust * total * variance + process.fading_precision)
        fading = fading + np.clip(step, -1, 1)
    return fading


def _with_descendants(direct: Floats, appeal: Floats, grid: Floats, process: Process) -> Floats:
    """All reshares in the steps of the grid, given those that past events bring directly."""
    # Each future reshare brings less than one more, so the sum stays bounded.
    offspring = np.minimum(appeal, _MOST_OFFSPRING)
    born, inherited = np.zeros_like(direct), np.zeros_like(direct)
    for step in range(_STEPS):
        waiting = _unreacted(grid[:, 2 * step + 2 :: 2] - grid[:, 2 * step + 1, None], process)
        first = direct[:, step] + offspring[:, step] * inherited[:, step]
        born[:, step] = first / (1 - offspring[:, step] * (1 - waiting[:, 0]))
        inherited[:, step + 1 :] -= born[:, step, None] * np.diff(waiting)
    return np.asarray(born.sum(1))
