"""SEISMIC, as the R package of its authors computes it.

Zhao, Erdogdu, He, Rajaraman and Leskovec, "SEISMIC: A Self-Exciting Point Process Model for
Predicting Tweet Popularity", KDD 2015.
"""

import math

import numpy as np
import polars as pl

from cascadence.base.compiled import Flags, Floats, Integers, kernel
from cascadence.forecast.timelines import Questions, Timelines, over_spans

# The density of reaction times is _HEIGHT up to _FLAT seconds, and then a power law.
_HEIGHT = 0.0006265725
_THETA = 0.2314843
_FLAT = 300.0
_TAIL = _HEIGHT * _FLAT ** (1 + _THETA)
_ALL = _HEIGHT * _FLAT * (1 + 1 / _THETA)
_MOMENT = _HEIGHT * _FLAT**2 * (1 / 2 - 1 / (1 - _THETA))
_SERIES = tuple(np.cumprod([1, *((-_THETA - k) / (k + 1) for k in range(6))])[::-1].tolist())
_LONGEST_STEP = 0.02
_MEAN_DEGREE = 100.0
_LONGEST_WINDOW = 7200.0
_FEWEST_IN_WINDOW = 5


def seismic(timelines: Timelines, questions: Questions) -> tuple[Floats, Floats]:
    """Each question's infectiousness, and its predicted number of reshares.

    The prediction is infinite where infectiousness exceeds 0.01. An infinite horizon gives the
    paper's final size; a finite one leaves out the followers who have not reacted by then.
    A missing follower count takes the median of the resharers so far. With no counts, or only
    zeros, an account has the 100 followers that the method assumes of future resharers.
    """
    cascade = questions.cascade
    first, end = timelines.offsets[cascade], timelines.ends(cascade, questions.age)
    author = timelines.original("followers", cascade)
    usual, alike = _stand_ins(timelines, author, first, end)
    # Copies, so that the kernel meets one type of array and is compiled once.
    times = (np.array(values, np.float64) for values in (questions.age, questions.horizon))
    infectiousness, waiting = _estimate(
        timelines.seconds, np.array(timelines.followers), first, end, author, usual, alike, *times
    )
    branching = _MEAN_DEGREE * infectiousness
    with np.errstate(divide="ignore", invalid="ignore"):
        growth = np.where(branching < 1, infectiousness * waiting / (1 - branching), np.inf)
    return infectiousness, end - first + np.where(questions.age < questions.horizon, growth, 0)


def _stand_ins(
    timelines: Timelines, author: Floats, first: Integers, end: Integers
) -> tuple[Floats, Flags]:
    """The count to take where one is missing; and whether to take it for every account."""
    followers, bounds = timelines.followers, np.column_stack([first, end])
    usual = np.full(len(first), _MEAN_DEGREE)
    lacking = np.isnan(over_spans(np.add, followers, bounds)[:, 0] + author)
    if lacking.any() and timelines.has_followers:
        spans = pl.DataFrame({"first": first, "end": end}).with_row_index().filter(lacking)
        rows = spans.select("index", row=pl.int_ranges("first", "end")).explode("row").drop_nulls()
        counts = pl.Series("count", followers, nan_to_null=True).gather(rows["row"])
        medians = rows.with_columns(counts).drop_nulls().group_by("index").agg(pl.median("count"))
        usual[medians["index"].to_numpy()] = medians["count"].to_numpy()
    alike = ~(np.fmax(over_spans(np.fmax, followers, bounds)[:, 0], author) > 0)
    return np.where(alike, _MEAN_DEGREE, usual), alike


@kernel
def _reactions(lag: float, anchor: Floats) -> tuple[float, float, float]:
    """Up to a lag: the density's integral, and that of lag times density. Then what is left.

    Powers are most of the cost, and successive lags are close. So ``anchor`` holds the inverse of
    an earlier lag and its share left, and a binomial series steps from there, exact to 1e-13.
    """
    if lag <= _FLAT:
        return _HEIGHT * lag, _HEIGHT / 2 * lag * lag, 1 - _HEIGHT * lag
    step = lag * anchor[0] - 1
    if abs(step) > _LONGEST_STEP:
        step, anchor[0], anchor[1] = 0.0, 1 / lag, _TAIL / _THETA * lag**-_THETA
    series = 0.0
    for coefficient in _SERIES:
        series = series * step + coefficient
    left = anchor[1] * series
    return _ALL - left, _MOMENT + _THETA / (1 - _THETA) * left * lag, left


@kernel
def _estimate(
    seconds: Floats,
    followers: Floats,
    firsts: Integers,
    ends: Integers,
    authors: Floats,
    usual: Floats,
    alike: Flags,
    ages: Floats,
    horizons: Floats,
) -> tuple[Floats, Floats]:
    infectiousness, waiting = np.empty(len(ages)), np.empty(len(ages))
    at_age, at_window, at_horizon = np.empty(2), np.empty(2), np.empty(2)
    for question in range(len(ages)):
        at_age[0] = at_window[0] = at_horizon[0] = 0.0
        first, end, age = firsts[question], ends[question], ages[question]
        window = min(max(age / 2, _FLAT), _LONGEST_WINDOW)
        before = end
        while before > first and seconds[before - 1] >= age:
            before -= 1
        # Row `first - 1` stands for the original, at time 0.
        fifth = before - _FEWEST_IN_WINDOW
        if fifth < first - 1 or (seconds[fifth] if fifth >= first else 0.0) < age - window:
            window = age - (seconds[fifth - 1] if fifth > first else 0.0)

        reshares = exposed = left = exposure = pending = 0.0
        previous = -1.0
        for row in range(first - 1, end):
            lag = age - seconds[row] if row >= first else age
            count = followers[row] if row >= first else authors[question]
            if alike[question] or math.isnan(count):
                count = usual[question]
            # Platforms give whole seconds, so a busy cascade repeats its lags.
            if lag != previous:
                previous = lag
                mass, moment, pending = _reactions(lag, at_age)
                if lag > window:
                    earlier = _reactions(lag - window, at_window)
                    mass, moment = mass - earlier[0], moment - earlier[1]
                exposure = mass + (moment - lag * mass) / window if lag > 0 else 0.0
                if horizons[question] < math.inf:
                    pending -= _reactions(lag + horizons[question] - age, at_horizon)[2]
            if row >= first and 0 < lag < window:
                reshares += 1 - lag / window
            exposed += count * exposure
            left += count * pending
        infectiousness[question] = reshares / exposed if reshares > 0 else 0.0
        waiting[question] = left
    return infectiousness, waiting
