"""What a fitted model knows of a cascade at an age. NaN is unknown; counts enter as logarithms."""

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats, Integers
from cascadence.forecast.hawkes import Past, Process, estimate
from cascadence.forecast.timelines import Questions, Timelines, over_spans
from cascadence.formats.schema import COUNTS

Columns = dict[str, Floats]

# The features that a live stream cannot give, by how their names begin.
BEYOND_TIMING = ("author_", "audience", "tree_", "history_")

_DAY = 86_400
_HOUR = 3600
# Indices of the bins' edges at which the last 1/16, 1/8, 1/4 and 1/2 of the time begin.
_RECENT = {"sixteenth": 10, "eighth": 9, "quarter": 8, "half": 6}
_HALF = _RECENT["half"]


def describe(
    timelines: Timelines, questions: Questions, rhythm: Floats, process: Process
) -> pl.DataFrame:
    """One row for each question. ``rhythm`` is the usual activity in each hour of the UTC day."""
    past = Past.of(timelines, questions)
    columns = {
        **_timing(timelines, questions, past),
        **_process(questions, past, process),
        **_clock(timelines, questions, rhythm),
        **_audience(timelines, questions, past),
        **_tree(timelines, past),
    }
    return pl.DataFrame(columns).cast(pl.Float32)


def _timing(timelines: Timelines, questions: Questions, past: Past) -> Columns:
    bounds, age = past.bounds, past.edges[:, -1]
    first, end = bounds[:, 0], bounds[:, -1]
    size = np.log1p(end - first)
    times = np.append(timelines.seconds, 0)

    def lag(row: Integers) -> Floats:
        """How long ago a reshare was, as a share of the age. The original stands in for none."""
        then = np.where((row >= first) & (row < end), times[row.clip(0, len(times) - 1)], 0)
        return np.log((age - then + 1) / (age + 1))

    recent = {name: np.log1p(end - bounds[:, edge]) for name, edge in _RECENT.items()}
    bins = past.counts[:, 3:] / np.diff(past.edges)[:, 3:] * age[:, None]
    return {
        "log_age": np.log(age),
        "log_horizon": np.log1p(questions.horizon),
        "stretch": np.log(np.log((questions.horizon + 1) / (questions.age + 1)) + 1e-3),
        "size": size,
        **{f"last_{name}": count for name, count in recent.items()},
        **{f"share_last_{name}": count - size for name, count in recent.items()},
        "share_first_sixteenth": np.log1p(bounds[:, 2] - first) - size,
        "share_first_quarter": np.log1p(bounds[:, 4] - first) - size,
        "acceleration": recent["quarter"] - np.log1p(bounds[:, 8] - bounds[:, _HALF]),
        "peak": np.log1p(bins.max(1)) - size,
        "first_delay": np.log1p(np.where(end > first, times[first], age)),
        "silence": lag(end - 1),
        "last_five": lag(end - 5),
    }


def _process(questions: Questions, past: Past, process: Process) -> Columns:
    fitted = estimate(past, questions.horizon, process)
    return {
        "self_exciting": np.log1p(fitted.growth),
        "self_exciting_share": np.log1p(fitted.growth) - np.log1p(past.counts.sum(1)),
        "infectiousness": np.log(fitted.infectiousness),
        "fading": fitted.fading,
    }


def _clock(timelines: Timelines, questions: Questions, rhythm: Floats) -> Columns:
    posted = timelines.original("time", questions.cascade) / 1e6 % _DAY
    age = np.maximum(questions.age, 1)
    horizon = np.maximum(questions.horizon, age + 1)
    summed = np.append(0, np.cumsum(rhythm / rhythm.mean())) * _HOUR

    def activity(start: Floats, end: Floats) -> Floats:
        days, rest = np.divmod(posted + np.array([start, end]), _DAY)
        before, after = days * _DAY + np.interp(rest, np.arange(25) * _HOUR, summed)
        return np.asarray((after - before) / (end - start))

    steps = [age * (horizon / age) ** (step / 4) for step in range(5)]
    coming = np.array([activity(steps[step], steps[step + 1]) for step in range(4)])
    lately = np.log(activity(age / 2, age))
    angle = (posted + age) * (2 * np.pi / _DAY)
    return {
        "clock_sine": np.sin(angle),
        "clock_cosine": np.cos(angle),
        "clock_lately": lately,
        "clock_soon": np.log(coming[0]) - lately,
        "clock_ahead": np.log(coming.mean(0)) - lately,
    }


def _audience(timelines: Timelines, questions: Questions, past: Past) -> Columns:
    author = {name: np.log1p(timelines.original(name, questions.cascade)) for name in COUNTS}
    halves = past.bounds[:, [0, _HALF, -1]]
    followers = np.nan_to_num(timelines.followers)
    known = over_spans(np.add, ~np.isnan(timelines.followers), halves).sum(1)
    known = np.where(known > 0, known, np.nan)
    sums = np.where(np.isnan(known)[:, None], np.nan, over_spans(np.add, followers, halves))
    largest = over_spans(np.maximum, followers, halves).max(1)
    return {
        **{f"author_{name}": count for name, count in author.items()},
        "author_standing": author["followers"] - author["friends"],
        "author_response": np.log1p(past.counts.sum(1)) - author["followers"],
        "audience": np.log1p(sums.sum(1)),
        "audience_lately": np.log1p(sums[:, 1]),
        "audience_largest": np.where(np.isnan(known), np.nan, np.log1p(largest)),
        "audience_typical": over_spans(np.add, np.log1p(followers), halves).sum(1) / known,
    }


def _tree(timelines: Timelines, past: Past) -> Columns:
    """From recorded parents alone: an inferred tree only restates timing and audience."""
    links = timelines.links
    bounds = past.bounds[:, [0, _HALF, _RECENT["eighth"], -1]]
    spans = {"": slice(0, 3), "_lately": slice(1, 3), "_now": slice(2, 3)}
    recorded = over_spans(np.add, links.recorded, bounds)
    size = np.diff(bounds)
    blank = np.where(recorded.sum(1) > 0, 0, np.nan)
    columns = {}
    for name, flags in (
        ("indirect", links.indirect),
        ("deep", links.deep),
        ("branches", links.siblings == 1),
    ):
        sums = over_spans(np.add, flags, bounds)
        for suffix, span in spans.items():
            share = (sums[:, span].sum(1) + 0.3) / (size[:, span].sum(1) + 1)
            columns[f"tree_{name}{suffix}"] = share + blank
    hubs = over_spans(np.maximum, links.siblings, bounds)
    columns["tree_hub"] = np.log1p(hubs.max(1)) + blank
    columns["tree_hub_share"] = columns["tree_hub"] - np.log1p(size.sum(1))
    repeats = over_spans(np.add, links.repeated, bounds)
    columns["tree_repeats"] = repeats.sum(1) / (size.sum(1) + 1)
    columns["tree_repeats_lately"] = repeats[:, 1:].sum(1) / (size[:, 1:].sum(1) + 1)
    return columns
