"""Events with their terms and their children: what rates are fitted to."""

from dataclasses import replace

import numpy as np
import polars as pl

from cascadence.base.errors import InsufficientDataError
from cascadence.corpus.cascades import Cascades
from cascadence.corpus.corpus import IS_ORIGINAL, IS_PLACEHOLDER
from cascadence.formats.schema import COUNTS
from cascadence.spread.terms import ORIGINAL, event_terms
from cascadence.trees.links import FALLBACK, RECORDED, Links
from cascadence.trees.reconstruction import Trees

SAMPLED_EVENTS = 500_000

_HELD = ~ORIGINAL & ~IS_PLACEHOLDER
_MOSTLY_HELD = 0.9
_LEAST_WITNESSED = 0.25
# Bluesky records indirect reposts only, so there a missing parent is evidence too.
_LEAST_WITNESSED_IF_ONLY_INDIRECT = 0.01


def sampled(trees: Trees, events: int) -> tuple[Trees, list[str]]:
    """The trees of about this many events, and a sentence if that is not all of them."""
    corpus = trees.corpus
    if not corpus.census.reshares:
        raise InsufficientDataError(
            "The data holds no reshares, so it has no spread rates. They need a row for each "
            "reshare; for posts that carry only a total, use `cascadence popularity`."
        )
    sample = corpus.sample(events)
    if sample.partitions.rows == corpus.partitions.rows:
        return replace(trees, corpus=sample), []
    return replace(trees, corpus=sample), [
        f"This uses a sample of whole cascades, chosen by a hash of their ids: "
        f"{sample.census.events:,} of {corpus.census.events:,} events."
    ]


def observe(trees: Trees) -> pl.DataFrame:
    """A row for each event of a corpus that fits in memory, with its terms and:

    - ``children``: its expected children;
    - ``drawn`` and ``linked``: its children in one drawn tree, with and without fallback links;
    - ``wait``: the seconds since its parent in that tree, and ``parent``, that event's row;
    - ``witnessed``: whether a recorded parent or a follow edge bears on its link;
    - ``cascade``: a number for its cascade.
    """
    rows = pl.concat(trees.map(_observe, "Counting children", COUNTS), rechunk=True)
    return rows.with_columns(
        cascade=ORIGINAL.cum_sum() - 1, parent=pl.int_range(pl.len()) - pl.col("back")
    ).drop("back")


def _observe(batch: Cascades, links: Links) -> pl.DataFrame:
    rows = np.arange(len(batch))
    reshare = batch.position > 0
    parents = np.where(reshare, next(links.draw(1)), rows)
    linked = reshare & (links.basis != FALLBACK)
    return event_terms(batch).with_columns(
        time=batch.events["time"],
        children=links.children(),
        drawn=np.bincount(parents[reshare], minlength=len(batch)),
        linked=np.bincount(parents[linked], minlength=len(batch)),
        back=rows - parents,
        wait=batch.seconds - batch.seconds[parents],
        witnessed=(links.basis == RECORDED) | (np.diff(batch.followed.starts) > 0),
    )


def check_coverage(trees: Trees, rows: pl.DataFrame) -> list[str]:
    """A sentence, if the platform's own totals show that the data lacks many reshares."""
    if trees.corpus.cut:
        return []  # The totals include what came after --until.
    reported = trees.corpus.scan().filter(IS_ORIGINAL).select("reshares").collect().to_series()
    sizes = np.bincount(rows["cascade"], rows.select(_HELD).to_series()).astype(np.int64)
    held = pl.Series(sizes).filter(reported.is_not_null()).sum()
    if held >= _MOSTLY_HELD * int(reported.sum()):
        return []
    return [
        f"The data holds {held:,} of the {reported.sum():,} reshares that the platform reports for "
        "these posts. Rates count those held, so the true ones are higher."
    ]


def check_circularity(trees: Trees, rows: pl.DataFrame) -> list[str]:
    """Refuse trees that follower counts made. Otherwise, say how far they had a hand in them."""
    if "followers" not in trees.model.evidence or rows["followers"].null_count() == rows.height:
        return []
    reshares = rows.filter(_HELD)
    witnessed = reshares["witnessed"].sum() / max(reshares.height, 1)
    only_indirect = trees.corpus.census.recorded > 0 == trees.corpus.census.recorded_direct
    if witnessed < (_LEAST_WITNESSED_IF_ONLY_INDIRECT if only_indirect else _LEAST_WITNESSED):
        links = f"{1 - witnessed:.0%} of the links" if witnessed else "These trees"
        unused = trees.corpus.has_follows and "follows" not in trees.evidence
        remedy = (
            f"--parents {trees.model.name} does not use the follow edges: choose learned, latest "
            "or least-followed."
            if unused
            else "It takes follow edges among the participants (--follows FILE), or recorded "
            "parents (a `parent` column, as Weibo and Bluesky give). Without either, "
            "--parents star fits an original's whole cascade to its audience."
        )
        raise InsufficientDataError(
            f"{links} rest on follower counts and timing alone, so a fit of what followers are "
            f"worth would be circular: it would find what the parent model assumed. {remedy}"
        )
    if witnessed > 0.99 and "followers" not in trees.evidence:
        return []
    return [
        f"A recorded parent or a follow edge bears on {witnessed:.0%} of the links. The parent "
        "model also weighs follower counts, so their exponent is partly its assumption."
    ]
