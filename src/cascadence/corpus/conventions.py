"""Links that name no post: a table's word for "none", or its label for a cascade.

Only the whole corpus can tell these from the id of a missing post.
"""

import logging
from functools import partial

import polars as pl

from cascadence.corpus.shards import Shards

_ID, _ROOT, _PARENT, _KIND = map(pl.col, ("id", "root", "parent", "kind"))
_NONE = ["0", "-1", ".", "none", "NONE", "nil", "false", "False", "FALSE"]


def clear_stand_ins(events: Shards) -> Shards:
    """Empty the links that hold a word such as 0 or -1, unless an event has that id."""
    links = [name for name in ("root", "parent", "quoted") if name in events.schema]
    found = events.scan().select(pl.any_horizontal(pl.col(links).is_in(_NONE)).any())
    if not found.collect(engine="streaming").item():
        return events
    words = set(_NONE) - set(_values(events, _ID.is_in(_NONE), "id"))
    if "0" in words and _zero_is_a_post(events):
        words.remove("0")
    return events.transform(partial(_cleared, links, sorted(words)), "Clearing empty links")


def _values(events: Shards, rows: pl.Expr, column: str) -> pl.Series:
    return events.scan().filter(rows).select(column).unique().collect(engine="streaming")[column]


def _zero_is_a_post(events: Shards) -> bool:
    """Rows under a root 0 are its reshares, unless some of them act as originals."""
    under = _values(events, _ROOT == "0", "id").implode()
    acting = _ROOT.is_in(under) | ((_ROOT == "0") & _KIND.is_in(["post", "quote"]))
    return len(under[0]) > 0 and _values(events, acting, "root").is_empty()


def _cleared(links: list[str], words: list[str], events: pl.DataFrame) -> pl.DataFrame:
    rootless = events["root"].is_in(words)
    events = events.with_columns(pl.when(~pl.col(name).is_in(words)).then(name) for name in links)
    own = pl.when(rootless, _KIND.ne_missing("repost")).then(_ID)
    return events.with_columns(root=pl.coalesce(_ROOT, pl.when(rootless).then(_PARENT), own))


def resolve_labels(events: Shards, titled_as_labels: bool) -> Shards:
    """Where ``root`` holds labels such as c1, put each cascade under its original's id.

    The original is the row of kind ``post``. If the column is called ``cascade_id``, it may also
    be the first row that is not plainly a reshare.
    """
    may_lead = _KIND.eq_missing("post") | (_KIND.is_null() & _PARENT.is_null() & titled_as_labels)
    facts = events.scan().select(own=(_ID == _ROOT).any(), led=(may_lead & (_ID != _ROOT)).any())
    if facts.collect(engine="streaming").row(0) != (False, True):
        return events
    roots = _values(events, _ROOT.is_not_null(), "root")
    if len(_values(events, _ID.is_in(roots.implode()), "id")):
        return events
    logging.getLogger("cascadence").info(
        "No row's id is among the roots, so they are read as labels of cascades that begin with "
        "their originals. If the originals are missing, give the other rows the kind repost."
    )
    return events.regroup(_ROOT, partial(_under_originals, may_lead), "Finding originals")


def _under_originals(may_lead: pl.Expr, events: pl.DataFrame) -> pl.DataFrame:
    candidates = events.filter(may_lead).drop_nulls("root").sort(_KIND.is_null(), "time", "id")
    heads = candidates.unique("root", keep="first")
    if "cascade_id" not in events:
        events = events.with_columns(cascade_id=_ROOT)
    return events.with_columns(pl.col("root", "parent").replace(heads["root"], heads["id"]))
