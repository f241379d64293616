"""What a rate may depend on. All of it is known at the moment of the event."""

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.corpus.cascades import Cascades
from cascadence.formats.schema import COUNTS

TERMS = (*COUNTS, "delay", "audience", "lull")
"""The account's counts. Then, for a reshare: the seconds since the original; the followers of the
cascade's events so far, its own included; and the seconds that the last five reshares took."""

_LULL_EVENTS = 5

ORIGINAL = pl.col("original")


def event_terms(batch: Cascades) -> pl.DataFrame:
    """``id``, ``user``, ``origin``, ``original`` and the terms of each event; null if unknown."""
    followers = pl.col("followers")
    # Sums of integers are exact, so they do not depend on where a batch begins.
    running = followers.fill_null(0).cum_sum()
    before = pl.when(ORIGINAL).then(running - followers.fill_null(0)).forward_fill()
    # Without the original's followers, most of the audience so far would be missing.
    known = pl.when(ORIGINAL).then(followers.is_not_null()).forward_fill()
    return (
        batch.events.select("id", "user", "origin", *COUNTS)
        .with_columns(original=batch.position == 0, delay=batch.seconds + 1, lull=_lulls(batch) + 1)
        .with_columns(audience=pl.when(~ORIGINAL & known).then(running - before))
    )


def _lulls(batch: Cascades) -> Floats:
    # A placeholder is known only from later events, so it must not count.
    held = np.flatnonzero(~batch.placeholder | (batch.position == 0))
    order = np.arange(len(held))
    first = np.maximum.accumulate(np.where(batch.position[held] == 0, order, 0))
    seconds, lulls = batch.seconds[held], np.zeros(len(batch))
    lulls[held] = seconds - seconds[np.maximum(order - _LULL_EVENTS, first)]
    return lulls


def logarithms(rows: pl.DataFrame, term: str) -> Floats:
    """The logarithm of a term, with zero taken as one; NaN where it is unknown."""
    if term not in rows:
        return np.full(rows.height, np.nan)
    return rows[term].cast(pl.Float64).clip(1.0).log().to_numpy()
