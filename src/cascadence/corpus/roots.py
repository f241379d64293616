"""Deciding which cascade each event belongs to, where ids say so."""

from functools import partial

import numpy as np
import polars as pl

from cascadence.corpus.shards import Shards
from cascadence.formats.schema import KIND

_ID, _ROOT, _PARENT = pl.col("id"), pl.col("root"), pl.col("parent")


def settle_kinds(events: pl.DataFrame) -> pl.DataFrame:
    """Fill in what each row implies by itself. ``root`` stays null where only text can tell."""
    kind = pl.col("kind")
    if "quoted" in events:
        kind = kind.fill_null(
            pl.when(pl.col("quoted").is_not_null(), _ROOT == _ID).then(_kind("quote"))
        )
    events = events.with_columns(kind=kind, parent=pl.when(_PARENT != _ID).then(_PARENT))
    return events.with_columns(root=pl.coalesce(_ROOT, _PARENT))


def is_unsettled(schema: pl.Schema) -> pl.Expr:
    """The rows that :func:`settle_kinds` may change."""
    linked = (_PARENT == _ID) | (_ROOT.is_null() & _PARENT.is_not_null())
    quoted = pl.col("quoted").is_not_null() if "quoted" in schema else False
    return linked | (pl.col("kind").is_null() & quoted)


def _kind(name: str) -> pl.Expr:
    return pl.lit(name, KIND)


def separate_quotes(events: Shards) -> Shards:
    """Give each quote that a table files under another root its own cascade, descendants too.

    A quote whose ``quoted`` is set beside another root was folded on purpose, and stays.
    """
    unmarked = pl.col("quoted").is_null() if "quoted" in events.schema else pl.lit(True)
    filed = (pl.col("kind") == "quote") & (_ROOT != _ID) & unmarked
    roots = events.scan().filter(filed).select("root").unique().collect()
    if roots.is_empty():
        return events
    members = (
        events.scan()
        .filter(_ROOT.is_in(roots["root"].implode()))
        .select("id", "parent", filed=filed.fill_null(False))
        .collect()
    )
    heads = members.filter("filed")["id"].implode()
    links = members.filter(~pl.col("filed"), _PARENT.is_not_null()).select("id", root=_PARENT)
    moved = _follow_to_end(links).filter(_ROOT.is_in(heads))
    return events.transform(partial(_separate, filed, moved), "Separating quotes")


def _separate(filed: pl.Expr, moved: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    before = pl.col("quoted") if "quoted" in events else pl.lit(None, pl.String)
    new_root = _ID.replace_strict(moved["id"], moved["root"], default=_ROOT, return_dtype=pl.String)
    return events.with_columns(
        quoted=pl.when(filed).then(pl.coalesce(_PARENT, _ROOT)).otherwise(before),
        root=pl.when(filed).then(_ID).otherwise(new_root),
    )


def fold_quotes(events: pl.DataFrame) -> pl.DataFrame:
    """Make each quote a reshare of the post that it quotes."""
    if "quoted" not in events:
        return events
    folds = (pl.col("kind") == "quote") & (_ROOT == _ID) & (pl.col("quoted") != _ID)
    return events.with_columns(
        pl.when(folds).then("quoted").otherwise(name).alias(name) for name in ("root", "parent")
    )


def follow_roots(events: Shards) -> Shards:
    """Where a ``root`` names a reshare, that is the parent, and its root is the real one."""
    # Piece by piece: as one join, Polars would hold every reshare's id at once.
    ids = pl.Schema({"id": pl.String(), "root": pl.String()})
    roots = (piece.load(ids)["root"].hash().unique().to_numpy() for piece in events.pieces)
    named = np.sort(np.concatenate(list(roots)))
    links = pl.concat(_among(named, piece.load(ids)) for piece in events.pieces)
    if links.is_empty():
        return events
    return events.transform(partial(_redirect, _follow_to_end(links)), "Finding originals")


def _among(named: np.ndarray, events: pl.DataFrame) -> pl.DataFrame:
    """The reshares whose ids have a hash in ``named``, which is sorted."""
    reshares = events.filter(_ROOT != _ID)
    keys = reshares["id"].hash().sort().to_numpy()
    found = keys[named[np.searchsorted(named, keys).clip(max=len(named) - 1)] == keys]
    return reshares.filter(_ID.hash().is_in(pl.Series(found).implode()))


def _redirect(links: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    real = _ROOT.replace_strict(links["id"], links["root"], default=None, return_dtype=pl.String)
    return events.with_columns(
        root=pl.coalesce(real, _ROOT),
        parent=pl.coalesce(_PARENT, pl.when(real != _ROOT).then(_ROOT)),
    )


def _follow_to_end(links: pl.DataFrame) -> pl.DataFrame:
    """For each id, where its chain of ``root`` links ends. A loop ends at its lowest id."""
    links = links.sort("id").with_row_index("row")
    targets = links.select(id=_ROOT).join(links, on="id", how="left", maintain_order="left")
    own = np.arange(links.height)
    ends = targets["row"].is_null().to_numpy()
    jump = np.where(ends, own, targets["row"].fill_null(0).to_numpy())
    lowest = own
    for _ in range(links.height.bit_length()):
        lowest = np.minimum(lowest, lowest[jump])
        jump = jump[jump]
    roots = (
        links["root"].gather(jump).zip_with(pl.Series(ends[jump]), links["id"].gather(lowest[jump]))
    )
    return links.select("id", root=roots)
