"""Cascades from text, for events whose source names no original."""

import polars as pl

RULES = ("loose", "exact")


def chain_key(rule: str) -> pl.Expr:
    """A key from ``text`` that all members of a chain share, so chains can be partitioned."""
    return pl.col("text").hash()


def link_chains(rule: str, events: pl.DataFrame) -> pl.DataFrame:
    """Fill ``root`` where it is null. ``events`` holds every row of the keys that it holds."""
    return events.with_columns(root=pl.coalesce("root", "id"))
