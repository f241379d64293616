"""Recorded parents, taken out of a batch so that models can be fitted and scored on them."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from cascadence.base.compiled import Flags, Integers
from cascadence.corpus.arranging import arrange
from cascadence.corpus.cascades import Cascades
from cascadence.corpus.corpus import IS_ORIGINAL, IS_PLACEHOLDER, Corpus

UNKNOWN = -1
ABSENT = -2
"""The parent is a reshare that the data lacks, or dates after its child. It is still indirect."""

IS_ANSWERED = pl.col("parent").is_not_null() & (pl.col("kind") != "quote")

_VIA_BEGAN = datetime(2025, 5, 26, tzinfo=UTC)
_IS_REPOST_RECORD = pl.col("id").str.contains("/app.bsky.feed.repost/", literal=True)


def hide_parents(batch: Cascades) -> tuple[Cascades, Integers]:
    """The batch with no trace of its parents, and each event's true parent row in that batch."""
    events = batch.events
    recorded = pl.Series(np.where(_quotes(batch), -1, batch.recorded)).replace(-1, None)
    events = events.with_columns(
        _row=pl.int_range(pl.len()), _true=recorded, parent=pl.lit(None, pl.String)
    )
    events = arrange(events.filter(IS_ORIGINAL | ~IS_PLACEHOLDER))
    new_rows = np.full(len(batch), ABSENT)
    new_rows[events["_row"].to_numpy()] = np.arange(events.height)
    old_truth = events["_true"].fill_null(UNKNOWN).to_numpy()
    truth = np.where(old_truth >= 0, new_rows[old_truth], UNKNOWN)
    truth[truth >= np.arange(events.height)] = ABSENT
    return batch.with_events(events.drop("_row", "_true")), truth


def _quotes(batch: Cascades) -> Flags:
    """Folded quotes. All name their parent, so they are no sample of how reposts travel."""
    if "kind" not in batch.events:
        return np.zeros(len(batch), bool)
    return (batch.events["kind"] == "quote").to_numpy()


def recording_of(corpus: Corpus) -> str:
    """What a missing parent means.

    In a ``two-sided`` corpus it means nothing. A ``one-sided`` one records some parents but never
    the original, so having none is evidence of a direct reshare. The same goes for ``bluesky``
    repost records, since they gained ``via``.
    """
    if corpus.scan().select(_IS_REPOST_RECORD.any()).collect(engine="streaming").item():
        return "bluesky"
    count = corpus.partitions.count
    direct = IS_ANSWERED & (pl.col("parent") == pl.col("root"))
    is_one_sided = corpus.census.recorded and count(IS_ANSWERED) and not count(direct)
    return "one-sided" if is_one_sided else "two-sided"


def one_sided(batch: Cascades, recording: str) -> Flags:
    """Which reshares would name their parent only if it were another reshare."""
    if recording != "bluesky":
        return batch.held & ~_quotes(batch) & (recording == "one-sided")
    has_via = _IS_REPOST_RECORD & (pl.col("time") >= _VIA_BEGAN)
    would_name: Flags = batch.events.select(has_via).to_series().to_numpy()
    return batch.held & would_name
