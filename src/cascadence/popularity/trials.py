"""One fold of an evaluation: each method fitted on the past and scored on the next period."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cascadence.base.compiled import Floats
from cascadence.base.threads import in_threads
from cascadence.learning import metrics
from cascadence.popularity.examples import Examples
from cascadence.popularity.paper import BEST_SET, EVERY_FAMILY, THRESHOLD, Encoding, Regression
from cascadence.popularity.target import Target


def _without(family: str) -> tuple[str, ...]:
    return tuple(name for name in BEST_SET if name != family)


RETWEET_BEFORE, DEFAULT = "Retweet Before", "Default"
BINARY = {
    "TF-IDF": ("tfidf",),
    "Paper's method": BEST_SET,
    "Without User Retweet": _without("user_retweet"),
    "Without degree distribution": _without("degree"),
    "Without Retweet Before": _without("retweet_before"),
    "Paper's method, all features": EVERY_FAMILY,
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


def binary_scores(
    test: Examples, chances: dict[str, Floats], threshold: float
) -> Iterator[dict[str, Any]]:
    """``threshold`` is the default method's."""
    truth, first = test.reshared, test.table["first"].to_numpy()
    scores = {RETWEET_BEFORE: 1.0 - first}
    scores |= {name: 1 - chances[name][:, 0] for name in (*BINARY, DEFAULT) if name in chances}
    for name, score in scores.items():
        chosen = score >= (threshold if name == DEFAULT else THRESHOLD)
        precision, recall, f1 = metrics.precision_recall_f1(truth, chosen)
        yield {
            "method": name,
            "precision": precision,
            "recall": recall,
            "f1": f1,
            "average_precision": metrics.average_precision(truth, score),
            "first_average_precision": metrics.average_precision(truth[first], score[first]),
            "calibration_error": np.nan
            if name == RETWEET_BEFORE
            else metrics.calibration_error(truth, score),
        }


def class_scores(
    test: Examples, chances: dict[str, Floats], threshold: float, target: Target
) -> Iterator[dict[str, Any]]:
    """As in the paper, a class's accuracy is the share of its messages that were put in it."""
    classes, default = target.classes(test.counts), chances[DEFAULT]
    picks = {name: chances[name].argmax(axis=1) for name in VOLUME if name in chances}
    picks["default"] = np.where(
        1 - default[:, 0] >= threshold, 1 + default[:, 1:].argmax(axis=1), 0
    )
    for number, name in enumerate(target.class_names):
        members = classes == number
        reached = metrics.average_precision(classes >= number, default[:, number:].sum(axis=1))
        yield {
            "class": number,
            "reshares": name,
            "messages": int(members.sum()),
            **{
                key: (pick[members] == number).mean() if members.any() else np.nan
                for key, pick in picks.items()
            },
            "average_precision": reached if number else np.nan,
        }
