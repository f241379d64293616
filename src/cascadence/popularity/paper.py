"""The method of Hong, Dan and Davison (2011): logistic regression on their families of features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cascadence.base.compiled import Floats, Integers
from cascadence.learning.logistic import fit_logistic, linear_scores, softmax
from cascadence.popularity.examples import Examples
from cascadence.popularity.features import REASONS, columns, reason_numbers
from cascadence.popularity.target import Target
from cascadence.popularity.topics import Content

THRESHOLD = 0.5

FAMILIES = {
    "degree": ("graph.in_degree", "graph.out_degree"),
    "structure": ("graph.pagerank", "graph.clustering", "graph.reciprocal"),
    "retweet_before": ("chain.earlier",),
    "user_retweet": ("retweeted.count",),
    "temporal": ("chain.age", "chain.idle", "chain.mean_gap", "chain.count", "retweeted.mean"),
    "activity": ("activity.count", "activity.slow", "activity.mean"),
}
BEST_SET = ("tfidf", "topics", "degree", "retweet_before", "user_retweet")
EVERY_FAMILY = ("tfidf", "topics", *FAMILIES)

_NAMES = [name for names in FAMILIES.values() for name in names]
Design = dict[str, Any]


def _logs(examples: Examples) -> Floats:
    return np.log1p(examples.features[:, columns(_NAMES)].clip(0).astype(np.float64))


@dataclass(frozen=True)
class Encoding:
    """How messages become columns: content as it is, and standardised logs of the rest."""

    content: Content
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, examples: Examples, seed: int) -> "Encoding":
        logs = _logs(examples)
        content = Content.fit(examples.words, np.flatnonzero(examples.table["first"]), seed)
        spread = logs.std(axis=0)
        return cls(content, logs.mean(axis=0), np.where(spread > 1e-9, spread, np.inf))

    def design(self, examples: Examples) -> Design:
        tfidf, topics = self.content.describe(examples.words)
        ends = np.cumsum([len(names) for names in FAMILIES.values()])
        parts = np.split((_logs(examples) - self.centre) / self.scale, ends[:-1], axis=1)
        return {"tfidf": tfidf, "topics": topics, **dict(zip(FAMILIES, parts, strict=True))}


def _blocks(design: Design, families: Sequence[str]) -> list[Any]:
    # An intercept column this large is as good as free of the penalty.
    intercept = np.full((design["tfidf"].shape[0], 1), 10.0)
    return [
        design["tfidf"],
        np.hstack([*(design[name] for name in families if name != "tfidf"), intercept]),
    ]


@dataclass(frozen=True)
class Regression:
    families: tuple[str, ...]
    """TF-IDF is always the first."""
    classes: list[int]
    """Those that had messages."""
    weights: np.ndarray

    @classmethod
    def fit(cls, design: Design, families: Sequence[str], labels: Integers) -> "Regression":
        classes, numbers = np.unique(labels.astype(np.int64), return_inverse=True)
        weights = fit_logistic(_blocks(design, families), numbers, len(classes))
        return cls(tuple(families), classes.tolist(), weights)

    def probabilities(self, design: Design, count: int) -> Floats:
        held = softmax(linear_scores(_blocks(design, self.families), self.weights))
        chances = np.zeros((held.shape[1], count))
        chances[:, self.classes] = held.T
        return chances


@dataclass(frozen=True)
class Paper:
    encoding: Encoding
    whether: Regression
    volume: Regression
    class_count: int
    threshold: float = THRESHOLD

    @classmethod
    def fit(cls, examples: Examples, target: Target, seed: int) -> "Paper":
        examples.require_text("The paper's method")
        encoding = Encoding.fit(examples, seed)
        design, classes = encoding.design(examples), target.classes(examples.counts)
        whether = Regression.fit(design, EVERY_FAMILY, classes.clip(max=1))
        volume = Regression.fit(design, EVERY_FAMILY, classes) if classes.max() > 1 else whether
        return cls(encoding, whether, volume, len(target.edges) + 1)

    def probabilities(self, examples: Examples) -> Floats:
        """The binary model decides class 0, and the other shares out the rest, so they agree."""
        design = self.encoding.design(examples)
        unshared, shared = self.whether.probabilities(design, 2).T
        above = self.volume.probabilities(design, self.class_count)[:, 1:]
        share = shared / above.sum(axis=1).clip(1e-300)
        return np.column_stack([unshared, above * share[:, None]])

    def effects(self, examples: Examples) -> Floats:
        """What each of the reasons adds to each message's log odds of a reshare."""
        tfidf, dense = _blocks(self.encoding.design(examples), EVERY_FAMILY)
        on_words, on_dense = np.split(self.whether.weights[:, 0], [tfidf.shape[1]])
        terms = np.column_stack([tfidf @ on_words, (dense * on_dense)[:, :-1]])
        names = ["words"] * (terms.shape[1] - len(_NAMES)) + _NAMES
        return np.asarray(terms @ np.eye(len(REASONS))[reason_numbers(names)])
