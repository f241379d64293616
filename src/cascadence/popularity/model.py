"""Fitting a popularity model, and what it holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.display import Summary
from cascadence.base.errors import require_choice
from cascadence.base.units import Duration, Moment, counted
from cascadence.corpus.reading import as_corpus
from cascadence.corpus.shards import Shards
from cascadence.formats.schema import COUNTS
from cascadence.learning.model_file import StoredModel
from cascadence.popularity.boosted import Boosted
from cascadence.popularity.examples import (
    MOST_TO_FIT,
    TIME,
    at_most,
    gather,
    known_by,
    sampling_note,
)
from cascadence.popularity.history import History, StoredHistory, fadings
from cascadence.popularity.messages import OpenChains, spell_time, stream, time_span, timestamp
from cascadence.popularity.paper import Paper
from cascadence.popularity.target import PAPER_EDGES, Target

METHODS = ("default", "paper")
_CHOSEN_BY_OUTCOME = 0.9


@dataclass(frozen=True, eq=False, repr=False)
class PopularityModel(StoredModel):
    """A fitted method, with the history that it needs to score later messages."""

    KIND = "popularity"

    target: Target
    boosted: Boosted | None
    paper: Paper | None
    class_sizes: list[int]
    """Messages of each class that it was fitted on."""
    notes: list[str]
    history: StoredHistory
    profiles: pl.DataFrame
    """Each account's latest counts, for messages that come without them."""
    open_chains: OpenChains | None

    def __post_init__(self) -> None:
        whole = self.boosted or self.paper
        if not whole or self.history.ledgers.keys() != fadings(self.target).keys():
            raise ValueError("it lacks its method or part of its history")

    @property
    def method(self) -> str:
        return "paper" if self.paper else "default"

    @property
    def scorer(self) -> Boosted | Paper:
        scorer = self.boosted or self.paper
        assert scorer
        return scorer

    @property
    def threshold(self) -> float:
        """The ``p_reshared`` from which to expect a reshare."""
        return self.scorer.threshold

    def resume(self) -> History:
        return History(self.target, self.history.network, self.history)

    @cached_property
    def final_history(self) -> History:
        """Read by drafts, and never changed."""
        return self.resume()

    def summary(self) -> Summary:
        names = self.target.class_names
        classes = pl.DataFrame(
            {"class": range(len(names)), "reshares": names, "messages": self.class_sizes}
        )
        sentences = [
            f"Popularity model ({self.method} method), fitted on "
            f"{counted(sum(self.class_sizes), 'message')} with history to "
            f"{spell_time(self.history.end)} UTC.",
            f"It predicts {self.target.describe()}.",
            f"Expect a reshare from p_reshared {self.threshold:.2f}.",
            *self.notes,
        ]
        facts = {
            "method": self.method,
            "messages": sum(self.class_sizes),
            "threshold": self.threshold,
            "horizon_seconds": self.target.horizon,
            "label": "reshares" if self.target.totals else "retweets",
            "classes": classes,
        }
        return Summary(sentences, {"": classes}, facts)


def fit(
    data: Any,
    method: str = "default",
    *,
    horizon: Duration | None = "24h",
    classes: str | Sequence[int] = PAPER_EDGES,
    since: Moment | None = None,
    until: Moment | None = None,
    seed: int = 0,
) -> PopularityModel:
    """Learn whether a message will be reshared, and in what volume.

    A message's count is the number of later members of its chain within the horizon, or its
    ``reshares`` total where the data has no retweet rows. One whose horizon has not passed is left
    out. The task is that of Hong, Dan and Davison, "Predicting Popular Messages in Twitter" (2011).

    Args:
        data: A corpus, or anything that :func:`cascadence.read` takes.
        method: ``"default"`` (calibrated boosted trees) or ``"paper"`` (logistic regression).
        horizon: How long reshares count. ``None`` counts all, as the paper does.
        classes: The least count of each class above 0.
        since: Fit on messages from this time on. Earlier ones still serve as history.
        until: See nothing from this time on.

    Raises:
        InsufficientDataError: With under 50 labelled messages, or under 5 of either outcome.
    """
    require_choice("--method", method, METHODS)
    start = timestamp(since, "--since")
    corpus = as_corpus(data).between(until=until)
    target = Target.of(corpus, horizon, classes)
    messages = stream(corpus, target)
    _, end = time_span(messages.scan())
    wanted, labelled = at_most(messages, known_by(target, end) & (start <= TIME), MOST_TO_FIT)
    examples, history = gather(corpus, messages, target, wanted)
    examples.require_both_outcomes(target, "messages")
    stored = history.store()
    del history

    sizes = np.bincount(target.classes(examples.counts), minlength=len(target.edges) + 1).tolist()
    empty = [name for name, size in zip(target.class_names, sizes, strict=True) if not size]
    notes = sampling_note(len(examples), labelled)
    notes += [f"No message had {name} reshares: the class is empty and gets 0." for name in empty]
    posts = examples.reshared[~examples.table["reshare"].to_numpy()]
    if len(posts) and posts.mean() > _CHOSEN_BY_OUTCOME:
        notes.append(
            "Nearly every post here was reshared. If the posts were chosen for that, scores for "
            "new posts will be far too high."
        )
    if not examples.has_text:
        notes.append("The data has no text, so words play no part. A text column would add them.")
    open_chains = None
    if corpus.provenance.chained_by_text and not target.totals:
        open_chains = OpenChains.of(
            messages, corpus.provenance.chains, end - fadings(target)["chain"].memory, end
        )
    return PopularityModel(
        target,
        Boosted.fit(examples, target, seed) if method == "default" else None,
        Paper.fit(examples, target, seed) if method == "paper" else None,
        sizes,
        notes,
        stored,
        _profiles(messages),
        open_chains,
    )


def _profiles(messages: Shards) -> pl.DataFrame:
    counts = pl.col(*COUNTS)
    return (
        messages.scan()
        .filter(pl.any_horizontal(counts.is_not_null()), pl.col("account") != 0)
        .group_by(key="account")
        .agg(counts.last(ignore_nulls=True))
        .sort("key")
        .collect(engine="streaming")
        .rechunk()
    )
