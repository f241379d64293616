"""Accounts that are reshared more, or less, than their counts suggest."""

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.base.hashing import find_keys, stable_hash

RECORDS = pl.Schema({"account": pl.UInt64(), "factor": pl.Float32()})
"""A hash of the account's id, in rising order, and what its expectations are multiplied by."""

_PRIOR_STRENGTHS = 2.0 ** np.arange(-2, 7)
_MOST_ACCOUNTS = 100_000


def fit_records(rows: pl.DataFrame) -> pl.DataFrame:
    """Each account's ratio of ``children`` to ``predicted``, shrunk towards one.

    The shrinkage is that which best predicts each ``period`` from the other periods: posts close
    in time share their news, which would pass for a trait of their account. If no shrinkage
    predicts clearly better than no records at all, there are none.
    """
    # Overdispersion bounds what a single event, however large, can tell about its account.
    expected = pl.col("predicted")
    weight = 1 / (1 + pl.col("dispersion") * expected)
    visits = (
        rows.select("user", "period", got=pl.col("children") * weight, due=expected * weight)
        .drop_nulls("user")
        .group_by("user", "period", maintain_order=True)
        .sum()
    )
    if not visits["got"].sum():
        return RECORDS.to_frame()
    accounts, account = np.unique(stable_hash(visits["user"]), return_inverse=True)
    got, due = visits["got"].to_numpy(), visits["due"].to_numpy()
    all_got, all_due = np.bincount(account, got), np.bincount(account, due)
    other_got, other_due = all_got[account] - got, all_due[account] - due

    def gains(strength: float) -> Floats:
        factor = (strength + other_got) / (strength + other_due)
        return np.asarray(got * np.log(factor) - due * (factor - 1))

    strength = max(_PRIOR_STRENGTHS, key=lambda strength: gains(strength).sum())
    best = gains(strength)
    if best.sum() <= max(np.sqrt(np.square(best).sum()), 1.0):
        return RECORDS.to_frame()
    factors = (strength + all_got) / (strength + all_due)
    records = pl.DataFrame({"account": accounts, "factor": factors}, RECORDS)
    telling = records.top_k(_MOST_ACCOUNTS, by=[pl.col("factor").log().abs(), "account"])
    return telling.sort("account")


def record_factors(records: pl.DataFrame, users: pl.Series) -> Floats:
    """The factor of each account; one for an account with no record."""
    if records.is_empty() or users.is_empty():
        return np.ones(len(users))
    at = find_keys(records["account"].to_numpy(), stable_hash(users))
    return np.where(at >= 0, records["factor"].to_numpy()[at], 1.0).astype(float)
