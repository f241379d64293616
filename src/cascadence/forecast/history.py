"""Each author's earlier cascades, as far as they had finished when a forecast is made."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import polars as pl

from cascadence.corpus.shards import Shards
from cascadence.forecast.timelines import Timelines, after

_MOST_AUTHORS = 100_000
# Logarithms are kept in thousandths: sums of whole numbers do not depend on their order.
_UNIT = 1000
_EARLY_SHARE = 1 / 24
_SUMS = ("finished", "log_size", "log_late")
_NO_SUMS = pl.Schema({"user": pl.String(), **dict.fromkeys(_SUMS, pl.Int64())})


def outcomes(timelines: Timelines, horizon: float) -> pl.DataFrame:
    """For each cascade that was watched from its start: its outcome, and when that was known."""
    every = np.arange(len(timelines))
    size, early = (
        np.log1p(timelines.count(every, np.full(len(every), age)))
        for age in (horizon, horizon * _EARLY_SHARE)
    )
    return (
        timelines.originals.with_columns(
            known=after(pl.lit(horizon)),
            finished=pl.lit(1, pl.Int64),
            log_size=np.rint(size * _UNIT).astype(np.int64),
            log_late=np.rint((size - early) * _UNIT).astype(np.int64),
        )
        .filter(pl.col("watched_from") == 0, pl.col("known_from") <= horizon)
        .select("user", "known", *_SUMS)
    )


@dataclass(frozen=True)
class Authors:
    """The sums of outcomes that a model carries, so that it needs no past cascades to predict."""

    sums: pl.DataFrame = field(default_factory=_NO_SUMS.to_frame)
    until: datetime | None = None
    """When the last of those outcomes was known."""

    @classmethod
    def of(cls, outcomes: Shards) -> "Authors":
        leading = outcomes.regroup(pl.col("user").hash(), _sum_by_author, "Summing authors")
        until = outcomes.scan().select(pl.max("known")).collect().item()
        return cls(_most_reshared(pl.concat(leading)), until)

    def add_history(self, rows: pl.DataFrame, outcomes: pl.DataFrame) -> pl.DataFrame:
        """Add the features of each row's ``user`` at its ``now``. Rows are sorted by that."""
        until = pl.lit(self.until, outcomes["known"].dtype)
        new = pl.col("known") > until
        totals = (
            outcomes.drop_nulls("user")
            .sort("known")
            .select(
                "user",
                "known",
                pl.col(_SUMS).cum_sum().over("user").name.suffix("_seen"),
                (pl.col(_SUMS) * new).cum_sum().over("user").name.suffix("_new"),
            )
        )
        found = (
            rows.select("user", "now", "size")
            .join_asof(totals, left_on="now", right_on="known", by="user", check_sortedness=False)
            .join(self.sums, on="user", how="left", maintain_order="left")
        )
        # The carried sums would tell a forecast of an earlier moment about its future.
        count, size, late = (
            pl.when(pl.col("now") >= until, pl.col(name).is_not_null())
            .then(pl.col(name) + pl.col(f"{name}_new").fill_null(0))
            .otherwise(f"{name}_seen")
            for name in _SUMS
        )
        features = found.select(
            history_posts=pl.when(pl.col("user").is_not_null()).then(count.fill_null(0).log1p()),
            history_size=size / count / _UNIT,
            history_late=late / count / _UNIT,
            history_lead=size / count / _UNIT - pl.col("size"),
        )
        return rows.hstack(features.cast(pl.Float32))


def _sum_by_author(outcomes: pl.DataFrame) -> pl.DataFrame:
    return _most_reshared(outcomes.drop_nulls("user").group_by("user").agg(pl.col(_SUMS).sum()))


def _most_reshared(sums: pl.DataFrame) -> pl.DataFrame:
    return sums.sort(-pl.col("log_size"), -pl.col("finished"), "user").head(_MOST_AUTHORS)
