"""Putting whole cascades in the order that every analysis relies on."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cascadence.corpus.placeholders import add_placeholders
from cascadence.formats.schema import KIND

# Each event's place in its cascade, its recorded parent's place (or -1), and its age.
LAYOUT = pl.Schema({"_position": pl.Int32(), "_parent": pl.Int32(), "_seconds": pl.Float64()})

_Rows = NDArray[np.int64]


def arrange(events: pl.DataFrame) -> pl.DataFrame:
    """Cascades by root id. In each, the original comes first, then the rest by time and id.

    A recorded link wins over the clock: a child dated before its parent goes just after it, and
    ``_seconds`` never decreases. Links that form a loop are dropped.
    """
    original = pl.col("id") == pl.col("root")
    events = events.drop(*LAYOUT, strict=False).with_columns(
        parent=pl.when(~original).then("parent"),
        kind=pl.when(pl.col("kind") == "quote")
        .then("kind")
        .when(original)
        .then(pl.lit("post", KIND))
        .otherwise(pl.lit("repost", KIND)),
    )
    events = add_placeholders(events)
    events = events[_clock_order(events)]

    rows = np.arange(events.height)
    start = np.maximum.accumulate(np.where(events.select(original).to_series(), rows, 0))
    micros = events["time"].to_physical().to_numpy()
    seconds = np.maximum(micros - micros[start], 0) / 1e6
    parent = _parent_rows(events)
    if (parent >= rows).any():
        looped, latest, depth = _trace_ancestors(parent)
        parent[looped] = -1
        if looped.any():
            events = events.with_columns(parent=pl.when(pl.Series(~looped)).then("parent"))
            _, latest, depth = _trace_ancestors(parent)
        order = np.lexsort((depth, latest))
        place = np.empty_like(order)
        place[order] = rows
        events, seconds = events[order], seconds[latest[order]]
        parent = np.where(parent >= 0, place[parent], -1)[order]
    return events.with_columns(
        _position=pl.Series(rows - start, dtype=pl.Int32),
        _parent=pl.Series(np.where(parent >= 0, parent - start, -1), dtype=pl.Int32),
        _seconds=pl.Series(seconds),
    )


def _clock_order(events: pl.DataFrame) -> pl.Series:
    original = pl.col("id") == pl.col("root")
    # Numbering the cascades first halves the time, since only their roots are sorted as text.
    key = pl.col("root").hash()
    roots = events.lazy().filter(original).select("root").sort("root").select(key)
    numbers = roots.with_row_index("cascade")
    rows = events.lazy().select(key, "id", time=pl.when(~original).then("time"))
    numbered = rows.join(numbers, on="root", how="left", maintain_order="left")
    order = numbered.select(pl.arg_sort_by("cascade", "time", "id"))
    return order.collect(engine="in-memory").to_series()


def _parent_rows(events: pl.DataFrame) -> _Rows:
    if events["parent"].null_count() == events.height:
        return np.full(events.height, -1)
    cascade = pl.col("root").hash(1)
    ids = events.select(key=cascade ^ pl.col("id").hash(2)).with_row_index("row")
    links = events.select(key=cascade ^ pl.col("parent").hash(2))
    found = links.join(ids, on="key", how="left", maintain_order="left")
    return found["row"].cast(pl.Int64).fill_null(-1).to_numpy(writable=True)


def _trace_ancestors(parent: _Rows) -> tuple[NDArray[np.bool_], _Rows, _Rows]:
    """Which rows to cut to break loops; the last row among each row's line; and its length."""
    rows = np.arange(len(parent))
    jump = np.where(parent >= 0, parent, rows)
    latest, earliest, depth = rows, rows, (parent >= 0).astype(np.int64)
    for _ in range(len(parent).bit_length()):
        latest = np.maximum(latest, latest[jump])
        earliest = np.minimum(earliest, earliest[jump])
        depth = depth + depth[jump]
        jump = jump[jump]
        if (parent[jump] < 0).all():
            break
    looped = np.zeros(len(parent), bool)
    looped[earliest[jump[parent[jump] >= 0]]] = True
    return looped, np.maximum(latest, latest[jump]), depth
