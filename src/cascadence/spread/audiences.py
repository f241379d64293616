"""The resharers that a simulation without a graph draws from."""

import numpy as np
import polars as pl

from cascadence.spread.terms import ORIGINAL

AUDIENCES = pl.Schema(
    dict.fromkeys(("followers", "expected", "dispersion", "original_followers"), pl.Float32())
)

_KEPT = 20_000
_LEAST_ALIKE = 2000


def audiences_of(predicted: pl.DataFrame) -> pl.DataFrame:
    """Evenly spaced resharers, by expectation, from whole cascades with their predictions."""
    first = pl.when(ORIGINAL).then(pl.col("followers").fill_null(-1)).forward_fill()
    resharers = (
        predicted.with_columns(original_followers=pl.when(first >= 0).then(first))
        .filter(~ORIGINAL, pl.col("origin") != "placeholder", pl.col("expected").is_not_null())
        .select(AUDIENCES.names())
        .cast(AUDIENCES)
        .sort("expected", maintain_order=True)
    )
    if resharers.height <= _KEPT:
        return resharers
    # Each kept row takes the mean of those it stands for, so the rare giants keep their weight.
    edges = np.arange(_KEPT + 1) * resharers.height // _KEPT
    sums = np.add.reduceat(resharers["expected"].to_numpy().astype(float), edges[:-1])
    kept = resharers[(edges[:-1] + edges[1:]) // 2]
    return kept.with_columns(expected=sums / np.diff(edges)).cast(AUDIENCES)


def audiences_for(audiences: pl.DataFrame, followers: int) -> pl.DataFrame:
    """The quarter of the resharers whose originals' audiences were nearest to this one.

    A small account's post travels mostly through resharers; a celebrity's mostly does not.
    """
    distance = (pl.col("original_followers").log1p() - np.log1p(followers)).abs()
    known = audiences.drop_nulls("original_followers")
    if known.height < max(_LEAST_ALIKE, audiences.height / 2):
        return audiences
    # All resharers of one original stay together, since late ones differ from early ones.
    return known.filter(distance <= distance.quantile(max(0.25, _LEAST_ALIKE / known.height)))
