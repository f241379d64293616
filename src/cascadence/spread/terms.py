"""What a rate may depend on. All of it is known at the moment of the event."""

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.corpus.cascades import Cascades
from cascadence.formats.schema import COUNTS

TERMS = (*COUNTS, "delay", "audience")
"""The account's counts; seconds since the original, plus one; and, for a reshare, the followers
of all the cascade's events up to and including it."""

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
        .with_columns(original=batch.position == 0, delay=batch.seconds + 1)
        .with_columns(audience=pl.when(~ORIGINAL & known).then(running - before))
    )


def logarithms(rows: pl.DataFrame, term: str) -> Floats:
    """The logarithm of a term, with zero taken as one; NaN where it is unknown."""
    if term not in rows:
        return np.full(rows.height, np.nan)
    return np.log(np.maximum(rows[term].cast(pl.Float64).to_numpy(), 1.0))
