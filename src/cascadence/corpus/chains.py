"""Cascades from text, for events whose source names no original.

The exact rule is that of Hong, Dan and Davison, "Predicting Popular Messages in Twitter" (2011).
The loose rule also survives cuts, comments, other markers and rewritten links. Under both, a link
depends on earlier rows only.
"""

import numpy as np
import polars as pl

from cascadence.base.compiled import Flags, Integers, Keys, kernel

RULES = ("loose", "exact")
ABSENT = "text:"
"""With the id of its first retweet, names an original that the data does not hold."""

_LEADING = r"^(?:\s*RT\s+@\w+:?)+"
_RT = r"(?-u:\b)(?:rt|mt|retweet|retweeting):?\s*@"
# Everything up to the end of the last marker.
_MARKED = rf"(?s)^.*(?:{_RT}[\w.@-]+(?:\s*[:：]|\s)|[“\"]@[\w.@-]+:)\s*"
# Mid-text and without a colon, as in "thanks for the RT @ann", a marker may be a mere word.
_SURE = rf"^\W*{_RT}|@[\w.@-]+\s*[:：]"
_VIA = r"(?-u:\b)(?:via|h/?t):?\s*@(\w+)"
_LINKS_AND_QUOTES = r"\s*(?:https?://|pic\.twitter\.com/)[[:graph:]]*|[\"“”]"
_CUT_END = r"(?:[[:graph:]]*\s?(?:…|\.\.\.)|\sh(?:t(?:t(?:ps?:?/?)?)?)?|&[a-z]*)$"
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'", "’": "'"}

_FULL_LENGTH = 135
_KEY_LENGTH = 20
# Bounds the search among posts from one template. Identical wordings are found at any distance.
_LOOK_BACK = 1000


def _folded(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(r"\s{2,}|[^\S ]", " ").str.strip_chars()


def _lowered(text: pl.Expr) -> pl.Expr:
    return text.str.replace_many(_ENTITIES).str.to_lowercase()


def _body(lowered: pl.Expr) -> pl.Expr:
    """The message without markers, or the comment before them."""
    return _folded(lowered.str.replace(_MARKED, ""))


def _gist(body: pl.Expr) -> pl.Expr:
    """The body without what clients add or rewrite: links, credits, quotes and a cut word."""
    bare = body.str.replace_all(rf"{_LINKS_AND_QUOTES}|[\s(\[|-]*{_VIA}[)\]]?", "")
    return bare.str.replace(_CUT_END, "").str.strip_chars()


def wording(rule: str, text: pl.Expr) -> pl.Expr:
    """The text as the rule compares it."""
    return (
        _folded(text.str.replace(_LEADING, "")) if rule == "exact" else _gist(_body(_lowered(text)))
    )


def chain_key(rule: str) -> pl.Expr:
    """A key that all members of a chain share, so chains can be partitioned."""
    words = wording(rule, pl.col("text"))
    return (
        (words if rule == "exact" else words.str.head(_KEY_LENGTH)).fill_null(pl.col("id")).hash()
    )


def link_chains(rule: str, events: pl.DataFrame) -> pl.DataFrame:
    """Fill ``root`` where it is null. ``events`` holds every row of the keys that it holds.

    A retweet joins an earlier message with its wording. If there is none, it and later retweets
    share a root that no row has. A copy without a marker is an original.
    """
    declared = (pl.col("kind") == "repost").fill_null(False) if "kind" in events else pl.lit(False)
    rows = events.lazy().with_row_index("row").with_columns(declared=declared)
    if "kind" in events:
        own = pl.when(pl.col("kind") == "quote").then("id")
        rows = rows.with_columns(root=pl.coalesce("root", own))
    heads = _exact_heads(rows) if rule == "exact" else _loose_heads(rows)
    fresh = pl.when("marked").then(ABSENT + pl.col("id")).otherwise("id")
    root = pl.coalesce("root", pl.coalesce("root", fresh).gather(pl.col("head")))
    place = np.empty(events.height, np.int64)
    place[heads["row"].to_numpy()] = np.arange(events.height)
    return events.with_columns(root=heads.select(root).to_series().gather(place))


_MARKED_ROW = (pl.col("root") != pl.col("id")).fill_null(pl.col("marked") | pl.col("declared"))
_ORDER = ("key", "time", "marked", "id")


def _key(words: pl.Expr, usable: pl.Expr) -> pl.Expr:
    """Rows without text or time get a key of their own."""
    return (
        pl.when(usable, pl.col("time").is_not_null())
        .then(words.hash())
        .otherwise(pl.col("id").hash(1))
    )


def _exact_heads(rows: pl.LazyFrame) -> pl.DataFrame:
    text, words = pl.col("text"), pl.col("words")
    starts = (pl.col("key") != pl.col("key").shift()).fill_null(True) | ~pl.col("marked")
    return (
        rows.with_columns(
            words=wording("exact", text), marked=text.str.contains(_LEADING).fill_null(False)
        )
        .select("row", "id", "root", "time", marked=_MARKED_ROW, key=_key(words, words != ""))
        .sort(_ORDER)
        .with_columns(head=pl.when(starts).then(pl.int_range(pl.len())).forward_fill())
        .collect()
    )


def _loose_heads(rows: pl.LazyFrame) -> pl.DataFrame:
    lowered, body, gist = pl.col("lowered"), pl.col("body"), pl.col("gist")
    author = pl.coalesce("name", "user") if "name" in rows.collect_schema() else pl.col("user")
    prefix = pl.col("prefix")
    credit = pl.col("credit")
    table = (
        rows.select(
            "row", "id", "root", "time", "declared", author=author, lowered=_lowered(pl.col("text"))
        )
        .with_columns(rest=lowered.str.replace(_MARKED, ""))
        .with_columns(
            prefix=lowered.str.head(lowered.str.len_chars() - pl.col("rest").str.len_chars()),
            body=_folded(pl.col("rest")),
        )
        .with_columns(
            gist=_gist(body),
            sure=prefix.str.contains(_SURE).fill_null(False),
            credit=body.str.extract(_VIA),
        )
        .with_columns(
            marked=pl.col("sure")
            | ((prefix != "") & (gist.str.len_chars() >= 2 * _KEY_LENGTH)).fill_null(False)
        )
        .select(
            "row",
            "id",
            "root",
            "time",
            sure=pl.col("sure") | pl.col("declared"),
            gist=gist.fill_null(""),
            marked=_MARKED_ROW,
            key=_key(gist.str.head(_KEY_LENGTH), body != ""),
            body=body.hash(),
            author=_handle(pl.col("author").str.to_lowercase().str.strip_prefix("@")),
            named=_handle(prefix.str.extract(r"@([\w.@-]+)\W*$")),
            credit=_handle(credit),
            cut=(
                (lowered.str.len_chars() >= _FULL_LENGTH) | body.str.contains(r"(?:…|\.\.\.)$")
            ).fill_null(False),
        )
        .collect(engine="streaming")
        .sort(_ORDER)
    )
    # For each row, the previous one with the same body.
    order = np.argsort(bodies := table["body"].to_numpy(), kind="stable")
    twin = np.full(table.height, -1)
    twin[order[1:]] = np.where(bodies[order[1:]] == bodies[order[:-1]], order[:-1], -1)
    names = ("key", "body", "author", "named", "credit", "marked", "cut")
    head = _match(
        np.frombuffer(table["gist"].str.join("").cast(pl.Binary).item(), np.uint8),
        np.append(0, table["gist"].str.len_bytes().to_numpy().cumsum(dtype=np.int64)),
        twin,
        table["root"].is_not_null().to_numpy(writable=True),
        *(table[name].to_numpy(writable=True) for name in names),
    )
    return table.select("row", "id", "root", marked="sure", head=pl.Series(head))


def _handle(name: pl.Expr) -> pl.Expr:
    return pl.when(name.is_not_null()).then(name.hash()).otherwise(0)


@kernel
def _match(
    letters: Integers,
    starts: Integers,
    twin: Integers,
    rooted: Flags,
    key: Keys,
    body: Keys,
    author: Keys,
    named: Keys,
    credit: Keys,
    marked: Flags,
    cut: Flags,
) -> Integers:
    """For each row, the row that begins its chain. Rows come by key, then time.

    The latest candidate of the highest rank wins. By the account that the marker names: the same
    body (7), the same gist (6), or a gist that one of the two has cut (5). By anyone: the same
    body (4 and 3), the same gist (2) or a cut one (1). Words added or dropped at the end pass only
    for the named account (2).
    """
    head = np.empty(len(key), np.int64)
    heads = np.empty(len(key), np.int64)
    count = 0
    for row in range(len(key)):
        if row > 0 and key[row] != key[row - 1]:
            count = 0
        best, best_rank = row, 0
        if not rooted[row] and (marked[row] or credit[row] != 0):
            if marked[row] and twin[row] >= 0 and key[twin[row]] == key[row]:
                best, best_rank = head[twin[row]], 4
            source = named[row] if marked[row] else credit[row]
            length = starts[row + 1] - starts[row]
            for place in range(count - 1, max(count - _LOOK_BACK, 0) - 1, -1):
                other = heads[place]
                origin = named[other] if marked[other] else author[other]
                by_source = source != 0 and source == origin
                # Two people who credit the same outlet did not reshare each other.
                if not marked[row] and not by_source and credit[other] == source:
                    continue
                other_length = starts[other + 1] - starts[other]
                if body[other] == body[row]:
                    rank = 7 if by_source else 3
                elif length == other_length and length > 0:
                    rank = 6 if by_source else 2 if length >= _KEY_LENGTH else 0
                elif min(length, other_length) < _KEY_LENGTH:
                    rank = 0
                elif cut[row] if length < other_length else cut[other] and marked[other]:
                    rank = 5 if by_source else 1
                else:
                    rank = 2 if by_source else 0
                if rank <= best_rank:
                    continue
                at = min(length, other_length) - 1
                while at >= 0 and letters[starts[row] + at] == letters[starts[other] + at]:
                    at -= 1
                if at < 0:
                    best, best_rank = other, rank
                    if rank == 7:
                        break
        head[row] = best
        if best == row and not (rooted[row] and marked[row] and twin[row] >= 0):
            heads[count] = row
            count += 1
    return head
