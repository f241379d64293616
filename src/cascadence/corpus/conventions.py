"""Links that name no post: a table's word for "none", or its label for a cascade.

Only the whole corpus can tell these from the id of a missing post.
"""

import logging
from functools import partial

import polars as pl

from cascadence.corpus.shards import Shards
from cascadence.formats.cells import NO_LINK

_ID, _ROOT, _PARENT, _KIND = map(pl.col, ("id", "root", "parent", "kind"))


def clear_stand_ins(events: Shards, labelled: bool) -> Shards:
    """Empty the links that hold a word such as 0 or -1, unless an event has that id.

    ``labelled`` says that the roots came from a column such as ``cascade_id``, where 0 is a label.
    """
    names = ("parent", "quoted") if labelled else ("root", "parent", "quoted")
    links = [name for name in names if name in events.schema]
    if not events.count(pl.any_horizontal(pl.col(links).is_in(NO_LINK))):
        return events
    words = set(NO_LINK) - set(events.distinct(_ID, _ID.is_in(NO_LINK)))
    if "0" in words and not labelled and _zero_is_a_post(events):
        words.remove("0")
    return events.transform(partial(_cleared, links, sorted(words)), "Clearing empty links")


def _zero_is_a_post(events: Shards) -> bool:
    """Rows under a root 0 are its reshares, unless some of them act as originals."""
    source = pl.coalesce(_ROOT, _PARENT)
    under = events.distinct(_ID, source == "0")
    acting = source.is_in(under.implode()) | ((source == "0") & _KIND.is_in(["post", "quote"]))
    return len(under) > 0 and not events.count(acting)


def _cleared(links: list[str], words: list[str], events: pl.DataFrame) -> pl.DataFrame:
    rootless = events["root"].is_in(words) & ("root" in links)
    events = events.with_columns(pl.when(~pl.col(name).is_in(words)).then(name) for name in links)
    own = pl.when(rootless, _KIND.ne_missing("repost"), _PARENT.is_null()).then(_ID)
    return events.with_columns(root=pl.coalesce(_ROOT, own))


def resolve_labels(events: Shards, labelled: bool) -> Shards:
    """Where a root is no id but a label, such as c1, put its cascade under its original's id.

    That takes exactly one row that is plainly the original: by its kind, or in a ``labelled``
    table with parents by having none.
    """
    leads = _KIND.eq_missing("post")
    if labelled and events.count(_PARENT.is_not_null()):
        leads |= _KIND.is_null() & _PARENT.is_null()
    heads = events.scan().filter(leads, _ID != _ROOT).select("root", "id").collect()
    heads = heads.unique("root", keep="none")
    if heads.height:
        held = events.distinct(_ID, _ID.is_in(heads["root"].implode()))
        heads = heads.filter(~_ROOT.is_in(held.implode()))
    if heads.height:
        return events.transform(partial(_under_originals, heads), "Finding originals")
    if labelled and not events.count((_ID == _ROOT) | _KIND.is_not_null()):
        logging.getLogger("cascadence").warning(
            "No row's id is among the cascades' ids, so every row is read as a reshare of a "
            "missing post. If the originals are there, add a column `kind` with post or repost."
        )
    return events


def _under_originals(heads: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    if "cascade_id" not in events:
        events = events.with_columns(cascade_id=_ROOT)
    return events.with_columns(pl.col("root", "parent").replace(heads["root"], heads["id"]))
