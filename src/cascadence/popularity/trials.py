"""The folds of an evaluation: each method fitted on the past and scored on the next period."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.base.errors import InsufficientDataError
from cascadence.base.progress import tracked
from cascadence.base.threads import in_threads
from cascadence.learning import metrics
from cascadence.popularity.boosted import Boosted
from cascadence.popularity.examples import MOST_TO_FIT, TIME, Examples, known_by
from cascadence.popularity.messages import spell_time
from cascadence.popularity.paper import BEST_SET, EVERY_FAMILY, THRESHOLD, Encoding, Regression
from cascadence.popularity.target import Target


def _without(family: str) -> tuple[str, ...]:
    return tuple(name for name in BEST_SET if name != family)


RETWEET_BEFORE, WHOLE_PAPER, DEFAULT = "Retweet Before", "Paper's method, all features", "Default"
BINARY = {
    "TF-IDF": ("tfidf",),
    "Paper's method": BEST_SET,
    "Without User Retweet": _without("user_retweet"),
    "Without degree distribution": _without("degree"),
    "Without Retweet Before": _without("retweet_before"),
    WHOLE_PAPER: EVERY_FAMILY,
}
VOLUME = {
    "best_set": BEST_SET,
    "plus_temporal": (*BEST_SET, "temporal"),
    "plus_activity": (*BEST_SET, "temporal", "activity"),
}


@dataclass(frozen=True)
class Fold:
    test: pl.DataFrame
    chances: dict[str, Floats]
    """By method: a row for each test message, a column for each class."""
    threshold: float
    """The default method's."""

    @property
    def counts(self) -> Floats:
        return self.test["count"].to_numpy()

    def reshared(self, method: str) -> Floats:
        return 1 - self.chances[method][:, 0]

    def binary_scores(self) -> Iterator[dict[str, Any]]:
        truth, first = self.counts > 0, self.test["first"].to_numpy()
        scores = {RETWEET_BEFORE: 1.0 - first}
        scores |= {name: self.reshared(name) for name in self.chances if name not in VOLUME}
        for name, score in scores.items():
            chosen = score >= (self.threshold if name == DEFAULT else THRESHOLD)
            precision, recall, f1 = metrics.precision_recall_f1(truth, chosen)
            error = np.nan if name == RETWEET_BEFORE else metrics.calibration_error(truth, score)
            yield {
                "method": name,
                "precision": precision,
                "recall": recall,
                "f1": f1,
                "average_precision": metrics.average_precision(truth, score),
                "first_average_precision": metrics.average_precision(truth[first], score[first]),
                "calibration_error": error,
                "messages": len(truth),
                "share": truth.mean(),
            }

    def class_scores(self, target: Target) -> Iterator[dict[str, Any]]:
        """As in the paper, a class's accuracy is the share of its messages that were put in it."""
        classes, default = target.classes(self.counts), self.chances.get(DEFAULT)
        picks = {name: self.chances[name].argmax(axis=1) for name in VOLUME if name in self.chances}
        if default is not None:
            likeliest = 1 + default[:, 1:].argmax(axis=1)
            picks["default"] = np.where(self.reshared(DEFAULT) >= self.threshold, likeliest, 0)
        for number, name in enumerate(target.class_names):
            members = classes == number
            row: dict[str, Any] = {
                "class": number,
                "reshares": name,
                "messages": int(members.sum()),
            }
            for method, pick in picks.items():
                row[method] = (pick[members] == number).mean() if members.any() else np.nan
            if default is not None:
                reached = metrics.average_precision(classes >= number, default[:, number:].sum(1))
                row["average_precision"] = reached if number else np.nan
            yield row


@dataclass(frozen=True)
class Trials:
    examples: Examples
    target: Target
    scorable: pl.Expr
    starts: list[float]
    period: float
    seed: int

    def earlier(self, fold: int, span: float = np.inf) -> Examples:
        """What could be learnt from when the fold's test began, with its labels as of then."""
        start = self.starts[fold]
        past = known_by(self.target, start) & TIME.is_between(start - span, start, "left")
        return self.examples.where(past, f"count_{fold}", MOST_TO_FIT)

    def tested(self, fold: int) -> Examples:
        start = self.starts[fold]
        test = self.examples.where(
            self.scorable & TIME.is_between(start, start + self.period, "left")
        )
        if not len(test):
            raise InsufficientDataError(
                f"No message in the period from {spell_time(start)} has a known outcome. Choose "
                "other periods with --since or --until, or a shorter --horizon."
            )
        return test

    def run(self, paper: bool, default: bool, at_once: int) -> list[Fold]:
        numbers = range(len(self.starts))
        # The paper's folds run side by side; trees use all cores by themselves.
        tried = in_threads(self._paper if paper else lambda _: {}, numbers, at_once)
        chances = list(tracked(tried, "Trying the paper's methods", len(numbers)))
        folds = []
        for fold in tracked(numbers, "Trying the default method", len(numbers)):
            test, threshold = self.tested(fold), np.nan
            if default:
                boosted = Boosted.fit(self._training(fold, np.inf), self.target, self.seed)
                chances[fold][DEFAULT], threshold = boosted.probabilities(test), boosted.threshold
            folds.append(Fold(test.table, chances[fold], threshold))
        return folds

    def _training(self, fold: int, span: float) -> Examples:
        training, start = self.earlier(fold, span), spell_time(self.starts[fold])
        try:
            training.require_both_outcomes(self.target, f"messages in the period before {start}")
        except InsufficientDataError as lack:
            remedy = "If the data has gaps, place the tests with --since, --until and --period."
            raise InsufficientDataError(f"{lack} {remedy}") from None
        return training

    def _paper(self, fold: int) -> dict[str, Floats]:
        training = self._training(fold, self.period)
        encoding = Encoding.fit(training, self.seed)
        seen, unseen = encoding.design(training), encoding.design(self.tested(fold))
        classes = self.target.classes(training.counts)

        @cache  # With no message above class 1, the two tasks are one.
        def trial(families: tuple[str, ...], highest: int) -> Floats:
            regression = Regression.fit(seen, families, classes.clip(max=highest))
            return regression.probabilities(unseen, len(self.target.edges) + 1)

        binary = {name: trial(families, 1) for name, families in BINARY.items()}
        return binary | {name: trial(families, classes.max()) for name, families in VOLUME.items()}
