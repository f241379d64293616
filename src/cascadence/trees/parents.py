"""Fitting a parent model to recorded parents, and scoring every model against them."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.compiled import Keys
from cascadence.base.errors import InsufficientDataError, SettingError, require_at_least
from cascadence.base.files import PathLike
from cascadence.base.hashing import stable_hash
from cascadence.base.progress import tracked
from cascadence.base.threads import in_threads
from cascadence.base.units import Duration, Moment, counted, to_moment
from cascadence.corpus.corpus import Corpus
from cascadence.corpus.reading import as_corpus
from cascadence.trees.learned import fitting
from cascadence.trees.learned.fitting import Answered
from cascadence.trees.learned.model import Learned, shipped
from cascadence.trees.learned.network import blank_coefficients
from cascadence.trees.links import Links
from cascadence.trees.model import ParentModel
from cascadence.trees.reconstruction import DEFAULT_DRAWS, NAMES, named_model, require_follows
from cascadence.trees.rules import RULES, WINDOWED
from cascadence.trees.scoring import Marks, mark, summarise
from cascadence.trees.truth import UNKNOWN, one_sided, recording_of

_FOLDS = 5
_SCORED_EVENTS = 400_000
_log = logging.getLogger("cascadence")


def fit(data: Any) -> Learned:
    """Fit the learned model to a corpus's recorded parents, starting from the shipped one.

    The result also remembers what each account passed on. Pass it, or the file that its ``save``
    writes, as ``parents=``. A large corpus is sampled by a hash of the root ids.
    """
    corpus = _with_parents(data)
    if corpus.census.events > fitting.THOROUGH.trained_events:
        _log.info("Fitting on a sample of the cascades.")
    return fitting.adapted(shipped(), corpus, fitting.THOROUGH)


def score(
    data: Any,
    parents: Iterable[str | PathLike | ParentModel] | None = None,
    *,
    since: Moment | None = None,
    window: Duration | None = None,
    draws: int = DEFAULT_DRAWS,
    seed: int = 0,
) -> pl.DataFrame:
    """Hide the recorded parents, and score models on them: by default, all that the data allows.

    ``learned`` is fitted on the cascades before ``since`` and scored on the later ones; without
    ``since``, each fifth of the cascades is scored by a fit to the rest. ``learned-shipped`` has
    seen none of the corpus, and is listed only where that is true. Cascades that a given fitted
    model has seen are left out for all models. See :func:`cascadence.trees.scoring.summarise` for
    the columns.
    """
    require_at_least("--draws", draws, 0)
    corpus = _with_parents(data)
    scored = corpus.between(since)
    if scored.census.events > _SCORED_EVENTS:
        _log.info("Scoring on a sample of about %s.", counted(_SCORED_EVENTS, "event"))
    recording = recording_of(corpus)
    if parents is None:
        parents = [name for name in NAMES if corpus.has_follows or name not in RULES]
    choices = list(parents)
    if window is not None and not any(choice in WINDOWED for choice in choices):
        raise SettingError("--window applies only to most-followed and least-followed.")
    require_follows(corpus, [choice for choice in choices if choice in RULES])
    models = {
        choice.name if isinstance(choice, ParentModel) else str(choice): named_model(choice, window)
        for choice in choices
        if choice != "learned"
    }
    seen = [model.seen_in(corpus) for model in models.values() if isinstance(model, Learned)]
    batches = fitting.answered_batches(_unseen(scored, seen), _SCORED_EVENTS)
    if not batches:
        raise InsufficientDataError(
            "No cascade with recorded parents is left to score: a model is never scored on what it "
            "was fitted on. Fit with --until, and score with --since the same time."
        )

    marks: dict[str, list[Marks]] = {}
    graded = partial(_mark, recording, draws, seed)
    if "learned" in choices:
        start, blank = _start_blind_to(corpus, np.concatenate([b.keys(0) for b, _ in batches]))
        marks["learned"] = []
        for taught, tested in _folds(corpus, since, batches):
            if taught or not blank:
                model = (
                    fitting.fit_to(start, taught, recording, fitting.THOROUGH, blank)
                    if taught
                    else start
                )
                marks["learned"] += in_threads(partial(graded, model), tested)
        if not blank:
            models = {"learned-shipped": start, **models}
    for name, fixed in tracked(models.items(), "Scoring models", len(models)):
        marks[name] = list(in_threads(partial(graded, fixed), batches))
    return pl.DataFrame(
        [{"model": name, **summarise(parts)} for name, parts in marks.items() if parts]
    )


def _with_parents(data: Any) -> Corpus:
    corpus = as_corpus(data)
    if not corpus.census.recorded:
        raise InsufficientDataError(
            "The data records no parents, so there is nothing to fit or to score. That takes a "
            "`parent` column, as Weibo and Bluesky data have. The default model needs no fit."
        )
    return corpus


def _unseen(corpus: Corpus, seen: list[Keys]) -> Corpus:
    if not seen:
        return corpus
    keys = pl.col("root").map_batches(_keys, pl.UInt64, is_elementwise=True)
    return corpus.where(~keys.is_in(pl.Series(np.concatenate(seen)).implode()))


def _keys(roots: pl.Series) -> pl.Series:
    return pl.Series(stable_hash(roots))


def _start_blind_to(corpus: Corpus, keys: Keys) -> tuple[Learned, list[str]]:
    """The shipped model, with whatever part of it has seen these cascades wiped, and that part."""
    start = shipped()
    blank = [*fitting.NETWORK, *fitting.HISTORY] if np.isin(keys, start.seen).any() else []
    if corpus.has_follows and np.isin(keys, start.seen_with_follows).any():
        blank += fitting.FOLLOWS
    fresh = blank_coefficients(start.coefficients["centre"], start.coefficients["spread"])
    coefficients = start.coefficients | {name: fresh[name] for name in blank}
    return replace(start, coefficients=coefficients), blank


def _folds(
    corpus: Corpus, since: Moment | None, batches: list[Answered]
) -> Iterator[tuple[list[Answered], list[Answered]]]:
    """What to fit on and what to score, with no cascade on both sides."""
    if since is not None:
        start, events = corpus.census.start, fitting.THOROUGH.remembered_events
        has_past = start is not None and start < to_moment(since, "--since")
        past = fitting.answered_batches(corpus.between(until=since), events) if has_past else []
        yield past, batches
        return
    keys = np.sort(np.concatenate([batch.keys(0) for batch, _ in batches]))
    for fold in range(min(_FOLDS, len(keys))):
        inside = [np.isin(batch.keys(0), keys[fold::_FOLDS]) for batch, _ in batches]
        pairs = list(zip(batches, inside, strict=True))
        taught = [part for batch, tested in pairs for part in fitting.select(*batch, ~tested)]
        yield taught, [part for batch, tested in pairs for part in fitting.select(*batch, tested)]


def _mark(recording: str, draws: int, seed: int, model: ParentModel, answered: Answered) -> Marks:
    batch, truth = answered
    if isinstance(model, Learned):
        # With parents hidden, the lack of one says nothing.
        model = replace(model, recording="two-sided")
    # One-sided records never name the original, so their silence has to stand for it.
    silent = (truth == UNKNOWN) & one_sided(batch, recording)
    truth = np.where(silent, batch.spread(batch.roots), truth)
    return mark(batch, Links(batch, model.weigh(batch), seed), truth, draws)
