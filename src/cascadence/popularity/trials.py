"""One fold of an evaluation: each method fitted on the past and scored on the next period."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.base.threads import in_threads
from cascadence.learning import metrics
from cascadence.popularity.examples import Examples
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


def paper_trials(
    training: Examples, test: Examples, target: Target, seed: int
) -> dict[str, Floats]:
    """For each of the paper's variants, each test message's probability of each class."""
    encoding = Encoding.fit(training, seed)
    seen, unseen = encoding.design(training), encoding.design(test)
    classes = target.classes(training.counts)

    def trial(name: str) -> Floats:
        if name in BINARY:
            return Regression.fit(seen, BINARY[name], classes.clip(max=1)).probabilities(unseen, 2)
        return Regression.fit(seen, VOLUME[name], classes).probabilities(
            unseen, len(target.edges) + 1
        )

    names = [*BINARY, *VOLUME]
    return dict(zip(names, in_threads(trial, names), strict=True))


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
