"""Phrases and labels that several sections share."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import polars as pl

from cascadence.base.errors import InsufficientDataError
from cascadence.corpus.corpus import Corpus


def clipped(text: pl.Expr, length: int) -> pl.Expr:
    """On one line, and ending in an ellipsis where it is too long."""
    line = text.str.head(4 * length).str.replace_all(r"\s+", " ")
    return (
        pl.when(line.str.len_chars() > length).then(line.str.head(length - 1) + "…").otherwise(line)
    )


# An account's handle where there is one, and otherwise its id.
ACCOUNT = clipped(pl.coalesce(pl.col("^name$"), "user", pl.lit("unknown account")), 40).alias(
    "account"
)


def day(moment: datetime) -> str:
    return f"{moment.day} {moment:%B %Y}"


def doubt(row: Mapping[str, Any], column: str) -> str:
    """The interval of a count, to follow it in a sentence; nothing if it has no width."""
    low, high = (round(row.get(f"{column}_{end}", 0)) for end in ("low", "high"))
    return f" (80% interval {low:,} to {high:,})" if low != high else ""


def named(account: str) -> str:
    """An account within a sentence, where a bare id would read as a count."""
    return f"account {account}" if account.isdigit() else account


def require_reshares(corpus: Corpus) -> None:
    if not corpus.census.reshares:
        raise InsufficientDataError(
            "It needs the reshares themselves: a row for each, with its account, its time and the "
            "id of the original in a column named root."
        )


def require_accounts(corpus: Corpus) -> None:
    if not corpus.has("user"):
        raise InsufficientDataError("It needs the account behind each row, in a column named user.")
