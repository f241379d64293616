"""The times that platforms put inside their ids. Each is null for an id of another form."""

import polars as pl

from cascadence.formats.schema import TIME

TID_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"
_BASE_32_DIGITS = "0123456789abcdefghijklmnopqrstuv"


def _shifted(ids: pl.Expr, bits: int, least: float) -> pl.Expr:
    number = ids.cast(pl.Int64, strict=False)
    return pl.when(number >= int(least)).then(number // 2**bits)


def twitter_time(ids: pl.Expr) -> pl.Expr:
    """Ids from before November 2010 are plain counters."""
    return ((_shifted(ids, 22, 3e10) + 1_288_834_974_657) * 1000).cast(TIME)


def weibo_time(ids: pl.Expr) -> pl.Expr:
    seconds = _shifted(ids, 22, 3e15)
    return (pl.when(seconds < 2**33).then(seconds + 515_483_463) * 1_000_000).cast(TIME)


def bluesky_time(ids: pl.Expr) -> pl.Expr:
    """From the record key (a TID) that ends an ``at://`` address."""
    key = ids.str.extract(r"^at://.*/([2-7ab][2-7a-z]{12})$")
    digits = key.str.replace_many(list(TID_DIGITS), list(_BASE_32_DIGITS))
    return (digits.str.to_integer(base=32, strict=False) // 2**10).cast(TIME)


CLOCKS = (twitter_time, weibo_time, bluesky_time)
