"""Adapting the learned model to a corpus's recorded parents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cascadence.base.compiled import Flags, Integers
from cascadence.corpus.cascades import Cascades, in_batches
from cascadence.corpus.corpus import Corpus
from cascadence.formats.schema import COUNTS
from cascadence.trees.learned.clues import find_clues
from cascadence.trees.learned.history import History, deeds
from cascadence.trees.learned.model import Learned
from cascadence.trees.learned.network import LAYERS
from cascadence.trees.learned.training import Lesson, train
from cascadence.trees.truth import IS_ANSWERED, hide_parents, one_sided, recording_of

Answered = tuple[Cascades, Integers]
"""A batch with its parents hidden, and those parents."""

NETWORK = [f"{layer}{part}" for layer in LAYERS for part in ("", "_bias")]
FOLLOWS = ["as_source", "as_child", "of_pairs"]
HISTORY = ["as_known_source", "as_known_child"]

# How far each coefficient may stray from its start: the deviation of its prior.
_FREEDOM = {
    **dict.fromkeys(NETWORK, 0.01),
    **dict.fromkeys(FOLLOWS, 0.3),
    **dict.fromkeys(HISTORY, 0.2),
    "indirect_bias": 0.3,
    "fill_log_odds": 1.0,
}
_LESSON_EVENTS = 3000
_LONGEST_LESSON = 20_000


@dataclass(frozen=True)
class Effort:
    """How much of a corpus a fit looks at, and for how long."""

    remembered_events: int
    trained_events: int
    passes: int


THOROUGH = Effort(remembered_events=2_000_000, trained_events=500_000, passes=8)
QUICK = Effort(remembered_events=60_000, trained_events=60_000, passes=8)


def answered_batches(corpus: Corpus, events: int) -> list[Answered]:
    """A sample of the cascades that have recorded parents, in small batches."""
    if recording_of(corpus) == "two-sided":
        corpus = corpus.holding(IS_ANSWERED)
    corpus = corpus.sample(events)
    batches = corpus.map(hide_parents, "Hiding parents", ("kind", "parent", *COUNTS), follows=True)
    return [part for batch, truth in batches for part in select(batch, truth, batch.sizes > 1)]


def select(batch: Cascades, truth: Integers, chosen: Flags) -> Iterator[Answered]:
    """The chosen cascades of a batch, in batches of a lesson's size."""
    rows = np.flatnonzero(batch.spread(chosen))
    start = 0
    for events in in_batches(batch.events[rows], _LESSON_EVENTS):
        old = rows[start : start + events.height]
        moved = truth[old] - old + np.arange(len(old))
        yield batch.with_events(events), np.where(truth[old] >= 0, moved, truth[old])
        start += events.height


def fit_to(
    start: Learned,
    batches: Sequence[Answered],
    recording: str,
    effort: Effort,
    unbound: Sequence[str] = (),
) -> Learned:
    """``start``, moved toward the answers. Coefficients in ``unbound`` may move much further."""
    parts = [deeds(batch, truth) for batch, truth in batches]
    history = History.of(parts)
    total = sum(len(batch) for batch, _ in batches)
    lessons = []
    for index in range(0, len(batches), max(1, round(total / effort.trained_events))):
        batch, truth = batches[index]
        clues = find_clues(batch, history.recall_elsewhere(batch, parts[index]))
        lessons.append(Lesson(clues, truth, one_sided(batch, recording)).first(_LONGEST_LESSON))
    freedom = {name: width * (5 if name in unbound else 1) for name, width in _FREEDOM.items()}
    steps = max(effort.passes * len(lessons), 60) * (4 if unbound else 1)
    return replace(
        start,
        coefficients=train(start.coefficients, lessons, freedom, steps, pace=0.1),
        history=history,
        seen=np.unique(np.concatenate([start.seen, *(batch.keys(0) for batch, _ in batches)])),
        fitted_on=sum(lesson.answers for lesson in lessons),
        recording=recording,
    )


def adapted(start: Learned, corpus: Corpus, effort: Effort) -> Learned:
    """The model for a corpus: fitted to its recorded parents, if it has any to learn from."""
    recording = recording_of(corpus)
    batches = answered_batches(corpus, effort.remembered_events) if corpus.census.recorded else []
    return (
        fit_to(start, batches, recording, effort)
        if batches
        else replace(start, recording=recording)
    )
