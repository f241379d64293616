"""The experiments of Hong, Dan and Davison (2011) on any corpus, with the default method beside."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.display import Summarised, Summary
from cascadence.base.errors import (
    InsufficientDataError,
    SettingError,
    require_at_least,
    require_choice,
)
from cascadence.base.threads import core_count
from cascadence.base.units import Duration, Moment, counted, spell_duration, to_seconds
from cascadence.corpus.corpus import Corpus
from cascadence.corpus.reading import as_corpus
from cascadence.corpus.shards import Shards
from cascadence.learning.metrics import reliability
from cascadence.popularity.content import MOST_POSTS, POSTS, Comparison, weigh_sides
from cascadence.popularity.examples import (
    TIME,
    Examples,
    at_most,
    gather,
    known_by,
    sampling_note,
)
from cascadence.popularity.folds import PAPER_FOLDS, period_starts
from cascadence.popularity.messages import observed_times, spell_time, stream, time_span, timestamp
from cascadence.popularity.model import METHODS
from cascadence.popularity.target import PAPER_EDGES, Target
from cascadence.popularity.trials import DEFAULT, WHOLE_PAPER, Fold, Trials

_MOST_IN_PERIODS = 375_000
_MOST_BEFORE = 175_000
_BYTES_FOR_A_FOLD = 1_000_000_000
_TOP_MESSAGES = 10
_BIN_WIDTH = 10


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Summarised):
    """Scores are means over the folds in which they are defined, and null if there is none."""

    binary: pl.DataFrame
    """The upper parts of the paper's Table 2: will the message be reshared?"""
    classes: pl.DataFrame
    """Its lower part: accuracy for each class; and the default method's average precision for
    reaching the class or a higher one."""
    folds: pl.DataFrame
    """``binary`` for each test period."""
    calibration: pl.DataFrame
    """Predicted and observed shares, in bands, for the last method of ``binary``."""
    top: pl.DataFrame
    """The paper's Table 1: the most reshared messages."""
    distribution: pl.DataFrame
    """Its Figure 1: messages by ``reshares``, in bins of ten named for their least count."""
    content: Comparison | None
    notes: list[str]

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        return {name: part for name, part in vars(self).items() if isinstance(part, pl.DataFrame)}

    def summary(self) -> Summary:
        sentences = [*self.notes]
        short = {
            "average_precision": "AP",
            "first_average_precision": "AP, first messages",
            "calibration_error": "calibration error",
        }
        binary = self.binary.rename(short)
        empty = pl.when(pl.col("messages") == 0).then(pl.lit(" (empty)")).otherwise(pl.lit(""))
        classes = self.classes.with_columns(pl.col("reshares") + empty)
        classes = classes.rename({"average_precision": "default AP, this or more"}, strict=False)
        tables = {
            "Will it be reshared? (the paper's Table 2; AP is average precision)": binary,
            "Accuracy for each class of volume (Table 2)": classes,
            f"Calibration ({binary['method'][-1]})": self.calibration,
            "The most reshared messages (Table 1)": self.top.head(5).drop("id"),
            "Messages by reshares, in bins of ten (Figure 1)": self.distribution.head(5),
        }
        facts: dict[str, Any] = {**self.tables, "content": None}
        if self.content:
            sentences += [self.content.verdict, self.content.evidence]
            tables["Does the message matter?"] = self.content.scores
            facts["content"] = self.content.summary().facts
        return Summary(sentences, tables, facts)


def evaluate(
    data: Any,
    method: str | None = None,
    *,
    period: Duration = "7d",
    folds: int | None = None,
    horizon: Duration | None = "24h",
    classes: str | Sequence[int] = PAPER_EDGES,
    since: Moment | None = None,
    until: Moment | None = None,
    seed: int = 0,
) -> Evaluation:
    """Train on one period, test on the next, and average over the folds.

    The paper's variants learn from the one period before each test, and the default method from
    all that came before. Training labels are as of the start of the test period.

    Args:
        method: Only ``"paper"`` or only ``"default"``, and not both.
        period: The length of each test period.
        folds: How many. The default is four, or as many as the data allows.
        since: The earliest start of a test period. Without ``until``, the first begins here.
        until: The last test period ends here, and nothing later is seen.
        horizon: As in :func:`fit`.
        classes: As in :func:`fit`.
    """
    if method is not None:
        require_choice("--method", method, METHODS)
    length = to_seconds(period, "--period")
    require_at_least("--folds", 1 if folds is None else folds, 1)
    corpus = as_corpus(data).between(until=until)
    target = Target.of(corpus, horizon, classes)
    starts = _choose_periods(corpus, target, length, folds, since)
    messages = stream(corpus, target, starts)
    # A test may use a total that is of a later time: only learning must not.
    scorable = known_by(target, np.inf if target.totals else time_span(messages.scan())[1])
    examples, sampling = _sample(corpus, messages, target, scorable, starts, length)
    if method == "paper":
        examples.require_text("The paper's method")

    trials = Trials(examples, target, scorable, starts, length, seed)
    at_once = min(core_count(), max(1, corpus.partitions.workspace.memory // _BYTES_FOR_A_FOLD))
    done = trials.run(method != "default" and examples.has_text, method != "paper", at_once)
    truth = np.concatenate([fold.counts > 0 for fold in done])
    chances = np.concatenate(
        [fold.reshared(WHOLE_PAPER if method == "paper" else DEFAULT) for fold in done]
    )
    notes = [
        f"{counted(len(starts), 'test period')} of {spell_duration(length)} from "
        f"{spell_time(starts[0])} UTC: {counted(len(truth), 'message')}, {truth.mean():.1%} of "
        f"them reshared. The label is {target.describe()}.",
        *sampling,
    ]
    if folds is None and len(starts) < PAPER_FOLDS:
        notes.append("The data is too short for four folds; a shorter --period gives more.")
    if not examples.has_text:
        notes.append("The paper's variants need text, and are left out.")
    content = None
    if method != "paper":
        training = trials.earlier(0).where(POSTS, latest=MOST_POSTS)
        test = examples.where(POSTS & scorable & (starts[0] <= TIME))
        try:
            content, _ = weigh_sides(training, test, target, seed, [])
        except InsufficientDataError as lack:
            notes.append(f"Text and account were not compared. {lack}")
    return Evaluation(
        *_tabulate(done, starts, target),
        reliability(truth, chances),
        _top(messages),
        _distribution(messages, scorable),
        content,
        notes,
    )


def _tabulate(
    folds: list[Fold], starts: list[float], target: Target
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    each = pl.DataFrame(
        {"fold": spell_time(start), **row}
        for start, fold in zip(starts, folds, strict=True)
        for row in fold.binary_scores()
    ).fill_nan(None)
    binary = each.drop("fold", "messages", "share").group_by("method", maintain_order=True).mean()
    classes = (
        pl.DataFrame(row for fold in folds for row in fold.class_scores(target))
        .fill_nan(None)
        .group_by("class", "reshares", maintain_order=True)
        .agg(pl.sum("messages"), pl.exclude("messages").mean())
    )
    return binary, classes, each


def _choose_periods(
    corpus: Corpus, target: Target, length: float, folds: int | None, since: Moment | None
) -> list[float]:
    first, last = time_span(observed_times(corpus))
    if target.unknown_for >= length:
        raise SettingError(
            f"An outcome takes {spell_duration(target.unknown_for)} to be known, so a period of "
            f"{spell_duration(length)} holds none to learn from. Give a longer --period or a "
            "shorter --horizon."
        )
    begin = None if since is None else timestamp(since, "--since")
    end = corpus.cut.timestamp() if corpus.cut else None
    return period_starts(first, last, length, folds, begin, end)


def _sample(
    corpus: Corpus,
    messages: Shards,
    target: Target,
    scorable: pl.Expr,
    starts: list[float],
    length: float,
) -> tuple[Examples, list[str]]:
    """Each period is thinned by itself, so later rows do not change what a fold learns from."""
    bounds = [starts[0] - length, *starts, starts[-1] + length]
    each = _MOST_IN_PERIODS // (max(len(starts), PAPER_FOLDS) + 1)
    parts = [at_most(messages, scorable & (bounds[0] > TIME), _MOST_BEFORE)]
    parts += [
        at_most(messages, scorable & TIME.is_between(*ends, "left"), each)
        for ends in pairwise(bounds)
    ]
    conditions, counts = zip(*parts, strict=True)
    examples, _ = gather(corpus, messages, target, reduce(or_, conditions))
    return examples, sampling_note(len(examples), sum(counts))


def _top(messages: Shards) -> pl.DataFrame:
    heads = messages.scan().filter(~pl.col("later"), pl.col("count") > 0)
    rows = heads.select("id", "text", reshares=pl.col("count").cast(pl.Int64))
    ordered = rows.sort("reshares", "id", descending=[True, False]).head(_TOP_MESSAGES)
    return ordered.select("id", "reshares", "text").collect(engine="streaming")


def _distribution(messages: Shards, scorable: pl.Expr) -> pl.DataFrame:
    bins = pl.col("count").cast(pl.Int64) // _BIN_WIDTH * _BIN_WIDTH
    counted_bins = messages.scan().filter(scorable).group_by(reshares=bins).len("messages")
    return counted_bins.sort("reshares").collect(engine="streaming")
