"""What other tools' tables say beyond each row's own event: embedded posts, edits and flags."""

import polars as pl

from cascadence.formats.cells import NO_LINK
from cascadence.formats.schema import EVENTS, KIND, ORIGIN

_ID, _ROOT = pl.col("id"), pl.col("root")
_EMBEDDED = pl.lit("embedded", ORIGIN)
_FLAGGED = pl.col("is_repost").str.to_lowercase().is_in(["yes", "true", "1"]).fill_null(False)


def unfold(
    rows: pl.DataFrame, with_quoted: bool
) -> tuple[pl.DataFrame, list[pl.DataFrame], pl.DataFrame | None]:
    """The rows' own events, further events found in them, and later versions of edited posts."""
    extra, has_kinds = [], "kind" in rows
    if "references" in rows and "root" not in rows:
        rows = rows.with_columns(root=_referenced("retweeted"), quoted=_referenced("quoted"))
    if "is_repost" in rows and not (has_kinds and "root" in rows):
        rows = rows.with_columns(kind=pl.when(_FLAGGED).then(pl.lit("repost", KIND)))
    if "is_repost" in rows and "root" not in rows:
        rows = _with_marked_reposts(rows)
    if "original_user" in rows and "root" in rows:
        rows, originals = _with_originals(rows)
        extra.append(originals)
    if with_quoted and "quoted_user" in rows and "quoted" in rows:
        extra.append(_described(rows, "quoted", "quoted"))
    if "reposter_user" in rows:
        rows = rows.with_columns(root=_ID)
        reposts = rows.filter(pl.col("reposter_user").is_not_null())
        own = _ID + "#" + pl.col("reposter_user")
        extra.append(reposts.select(*_parts(rows, "reposter"), _ROOT, id=own))
        rows = rows.with_columns(
            origin=pl.when(pl.col("reposter_user").is_not_null()).then(_EMBEDDED)
        )
    elif "root" in rows and "quoted" in rows and "origin" not in rows and not has_kinds:
        # A retweet of a quote repeats the quote's columns.
        own = (_ROOT.fill_null(_ID) == _ID) | _ROOT.is_in(NO_LINK)
        rows = rows.with_columns(quoted=pl.when(own).then("quoted"))
    edits = None
    if "versions" in rows:
        first = pl.col("versions").str.extract(r"(\d+)")
        edits = rows.select(_ID, first=first).filter(pl.col("first") != _ID)
    return rows, extra, edits


def _referenced(relation: str) -> pl.Expr:
    """Early twarc-csv kept the references as JSON, and pandas writes them as Python prints them."""
    references = pl.col("references").str.replace_all("""["' ]""", "")
    patterns = (rf"type:{relation},id:(\d+)", rf"(?:\{{id:|Tweetid=)(\d+),?type.{relation}")
    return pl.coalesce(references.str.extract(pattern) for pattern in patterns)


def _parts(rows: pl.DataFrame, role: str) -> list[pl.Expr]:
    return [pl.col(f"{role}_{name}").alias(name) for name in EVENTS if f"{role}_{name}" in rows]


def _described(rows: pl.DataFrame, role: str, link: str, *more: pl.Expr) -> pl.DataFrame:
    known = rows.filter(pl.col(link) != _ID, pl.col(f"{role}_user").is_not_null())
    return known.select(*_parts(rows, role), *more, id=link, root=link, origin=_EMBEDDED)


def _with_originals(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    retweet = (_ROOT != _ID).fill_null(False)
    if "kind" in rows:
        retweet &= pl.col("kind").ne_missing(pl.lit("quote", KIND))
    if "text" in rows:
        bare = pl.col("text").str.replace(r"^RT @\w+: ", "")
        whole = pl.coalesce("original_text", bare) if "original_text" in rows else bare
        known = retweet & pl.col("original_user").is_not_null()
        rows = rows.with_columns(text=pl.when(known).then(whole).otherwise("text"))
    # A retweet's row repeats its original's text and total, and what that quotes.
    repeated = [
        name
        for name in ("text", "reshares", "quoted")
        if name in rows and f"original_{name}" not in rows
    ]
    originals = _described(rows.filter(retweet), "original", "root", *map(pl.col, repeated))
    own = [pl.when(~retweet).then(name).alias(name) for name in ("reshares",) if name in rows]
    return rows.with_columns(own), originals


def _with_marked_reposts(rows: pl.DataFrame) -> pl.DataFrame:
    """With no id of the retweeted post, the text must carry the marker by which it is chained."""
    if "reshares" in rows:
        rows = rows.with_columns(reshares=pl.when(~_FLAGGED).then("reshares"))
    if "original_name" in rows and "text" in rows:
        unmarked = _FLAGGED & ~pl.col("text").str.starts_with("RT @")
        marked = pl.when(unmarked).then(pl.format("RT @{}: {}", "original_name", "text"))
        rows = rows.with_columns(text=pl.coalesce(marked, "text"))
    return rows
