"""Trees: a corpus together with the parent model that fills in its unknown links."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from cascadence.base.display import Summarised, Summary
from cascadence.base.errors import (
    InsufficientDataError,
    SettingError,
    require_at_least,
    require_choice,
)
from cascadence.base.files import PathLike
from cascadence.base.units import Duration, counted, listed, to_seconds
from cascadence.corpus.cascades import Cascades
from cascadence.corpus.corpus import Corpus
from cascadence.corpus.inspection import ENOUGH_HELD
from cascadence.corpus.reading import as_corpus
from cascadence.trees.chances import Chances
from cascadence.trees.decay_models import PDI, Exponential
from cascadence.trees.learned.fitting import QUICK, adapted
from cascadence.trees.learned.model import Learned, shipped
from cascadence.trees.links import BASES, Links
from cascadence.trees.model import ParentModel
from cascadence.trees.rules import RULES, WINDOWED, FollowRule, Star
from cascadence.trees.truth import recording_of

T = TypeVar("T")

NAMES = ("learned", "star", *RULES, "pdi", "exponential")
DEFAULT_DRAWS = 50


@dataclass(frozen=True, repr=False)
class Trees(Summarised):
    """Who reshared from whom, as probabilities. :func:`reconstruct` makes one."""

    corpus: Corpus
    model: ParentModel
    seed: int = 0

    @property
    def evidence(self) -> frozenset[str]:
        """What the links rest on: ``recorded``, ``follows``, ``followers`` and ``timing``."""
        census = self.corpus.census
        held = {
            "recorded": census.recorded > 0,
            "follows": self.corpus.has_follows,
            "followers": census.resharer_followers > 0,
            "timing": True,
        }
        used = {"recorded", *(self.model.evidence if census.unlinked else ())}
        return frozenset(name for name in used if held[name])

    @property
    def rests_on(self) -> str:
        """The same, as a sentence."""
        census, by_text = self.corpus.census, self.corpus.provenance.chained_by_text > 0
        if not census.reshares:
            unnamed = " If a column names the reshared post, give it with --column root=NAME."
            return "The data holds no reshares, so there are no links." + unnamed * by_text
        if not census.unlinked:
            return f"All {counted(census.reshares, 'link')} are recorded in the data."
        start = "The links rest"
        if census.recorded >= census.reshares:
            start = "The data records every reshare's parent. The links of missing parents rest"
        elif census.recorded:
            known = f"{census.recorded:,} of {counted(census.reshares, 'reshare')}"
            start = f"The data records the parent of {known}. The other links rest"
        words = {"timing": "timing", "followers": "follower counts", "follows": "follow edges"}
        used = [word for name, word in words.items() if name in self.evidence]
        using = f" It uses {listed(used)}." if "timing" in used else ""
        by_text = by_text and self.corpus.has("text")
        guessed = " Reshares that name no original are grouped by their text." * by_text
        return f"{start} on {self.model.describe()}.{using}{guessed}"

    def summary(self) -> Summary:
        census, sentences = self.corpus.census, [self.rests_on]
        if 0 < census.reshares < ENOUGH_HELD * census.reported and not self.corpus.cut:
            sentences.append(
                f"The data holds {counted(census.reshares, 'reshare')}, and the platform reports "
                f"{census.reported:,}. Links, depths and counts are those of this sample."
            )
        return Summary(sentences, facts={"parents": self.model.name})

    def link(self) -> Callable[[Cascades], Links]:
        """What gives a batch its links. Unlike the trees, it can be sent to a worker."""
        return partial(_link, self.model, self.seed)

    def map(
        self, job: Callable[[Cascades, Links], T], label: str, columns: Iterable[str] = ()
    ) -> Iterator[T]:
        """As :meth:`Corpus.map`, with each batch's links."""
        follows = "follows" in self.evidence
        columns = (*self.model.columns, *columns)
        return self.corpus.map(partial(_with_links, self.link(), job), label, columns, follows)

    def frames(self, draws: int = 0, originals: bool = False) -> Iterator[pl.DataFrame]:
        """The rows of :meth:`table`, a batch of cascades at a time."""
        require_at_least("--draws", draws, 0)
        return self.map(partial(_tabulate, draws, originals), "Choosing parents", ["name", "kind"])

    def table(self, draws: int = 0, originals: bool = False) -> pl.DataFrame:
        """A row for each reshare: ``id``, ``root``, ``parent``, ``probability``, ``basis``, ...

        Parents are the likeliest ones, or those of ``draws`` random trees, numbered in ``draw``.
        ``originals`` adds a row without a parent for each original.
        """
        return pl.concat(self.frames(draws, originals))


def reconstruct(
    data: Any,
    parents: str | PathLike | ParentModel = "learned",
    *,
    window: Duration | None = None,
    rank_by: str | None = None,
    ignore_recorded: bool = False,
    seed: int = 0,
) -> Trees:
    """Work out who reshared from whom. A recorded parent always wins, unless it is ignored.

    Args:
        data: A corpus, or anything that :func:`read` takes.
        parents: ``"learned"``, ``"star"``, ``"latest"``, ``"most-followed"``,
            ``"least-followed"``, ``"earliest"``, ``"pdi"`` or ``"exponential"``; a model; or the
            file of a fitted one.
        window: How far back most-followed and least-followed look. The default is 60 minutes.
        rank_by: What those two compare: ``"followers"`` (the default) or ``"friends"``.
        ignore_recorded: Treat the data as if it named no parents.
        seed: Fixes every drawn tree.
    """
    if (window is not None or rank_by is not None) and parents not in WINDOWED:
        raise SettingError(
            "--window and --rank-by apply only with --parents most-followed or least-followed."
        )
    corpus = as_corpus(data)
    if ignore_recorded:
        corpus = corpus.without_parents()
    return Trees(corpus, choose_model(corpus, parents, window, rank_by), seed)


def as_trees(data: Any) -> Trees:
    """Lets every analysis take trees, or anything that :func:`reconstruct` takes."""
    return data if isinstance(data, Trees) else reconstruct(data)


def choose_model(
    corpus: Corpus,
    parents: str | PathLike | ParentModel,
    window: Duration | None = None,
    rank_by: str | None = None,
) -> ParentModel:
    """The model that a user names, made ready for this corpus."""
    model = named_model(parents, window, rank_by)
    census = corpus.census
    if not census.unlinked:
        return model
    if isinstance(model, FollowRule) and census.recorded < census.reshares:
        require_follows(corpus, [model.name])
    if parents == "learned":
        return adapted(shipped(), corpus, QUICK)
    return replace(model, recording=recording_of(corpus)) if isinstance(model, Learned) else model


def named_model(
    parents: str | PathLike | ParentModel,
    window: Duration | None = None,
    rank_by: str | None = None,
) -> ParentModel:
    if isinstance(parents, ParentModel):
        return parents
    if parents in RULES:
        require_choice("--rank-by", rank_by or "followers", ("followers", "friends"))
        seconds = to_seconds("60m" if window is None else window, "--window")
        return FollowRule(str(parents), seconds, rank_by or "followers")
    if parents == "learned":
        return shipped()
    for model in (Star(), PDI(), Exponential()):
        if parents == model.name:
            return model
    if not Path(parents).is_file():
        require_choice("--parents", os.fspath(parents), (*NAMES, "or a file from `parents fit`"))
    return Learned.load(parents)


def require_follows(corpus: Corpus, rules: Sequence[object]) -> None:
    if rules and not corpus.has_follows:
        raise InsufficientDataError(
            f"--parents {rules[0]} chooses among followed accounts, and the data has no follow "
            "edges of its accounts. Give them with --follows FILE, or use the default model."
        )


def _link(model: ParentModel, seed: int, batch: Cascades) -> Links:
    if (batch.recorded[batch.position > 0] >= 0).all():
        return Links(batch, Chances.certain(batch.recorded), seed)
    return Links(batch, model.weigh(batch).overruled(batch.recorded), seed)


def _with_links(
    link: Callable[[Cascades], Links], job: Callable[[Cascades, Links], T], batch: Cascades
) -> T:
    return job(batch, link(batch))


def _tabulate(draws: int, originals: bool, batch: Cascades, links: Links) -> pl.DataFrame:
    listed = np.flatnonzero((batch.position > 0) | originals)
    trees = list(links.draw(draws)) if draws else [links.likeliest()]
    # Cascade by cascade, so that the order does not show where batches end.
    cascade = batch.spread(np.arange(len(batch.roots)))[listed]
    draw, place = np.divmod(
        np.argsort(np.tile(cascade, len(trees)), kind="stable"), max(len(listed), 1)
    )
    rows = listed[place]
    parents = pl.Series(np.array(trees)[draw, rows]).replace(-1, None)
    chances = np.array([links.probability(tree) for tree in trees])[draw, rows]
    is_reshare = pl.when(parents.is_not_null())
    return batch.events.select("id", "root", "user", "name", "time", "kind")[rows].select(
        "id",
        "root",
        batch.events["id"].gather(parents).alias("parent"),
        is_reshare.then(pl.Series("probability", chances)),
        is_reshare.then(pl.Series("basis", BASES).gather(links.basis[rows])),
        *[pl.Series("draw", draw, pl.Int32)] * (draws > 0),
        "user",
        batch.events["user"].gather(parents).alias("parent_user"),
        "name",
        "time",
        pl.col("kind").cast(pl.String),
    )
