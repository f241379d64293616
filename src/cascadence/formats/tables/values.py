"""Ids, counts and kinds from cells, with what spreadsheets do to them undone or found out."""

import math

import numpy as np
import polars as pl

from cascadence.formats.cells import MISSING, unescape
from cascadence.formats.schema import KIND

_CELL = pl.col("cell")
_NOTHING = ["", *MISSING]
_EXPONENT = r"^(?<whole>\d)(?:[.,](?<fraction>\d+)[eE]\+?|[eE]\+)(?<power>\d\d?)$"
_ODD_ID = r"^$|^[\s'=０-９]|\s$|^[0-9]+(?:[.,\s’][0-9.,\s’Ee+]*|[Ee]\+[0-9]+)$"
_GROUPED = r"^[1-9]\d{0,2}(?:[, '’\u00a0\u202f]\d{3})+$"
_KINDS = {
    "post": "post tweet original status reply replied_to comment root",
    "repost": "repost retweet retweeted reposted reshare share reblog boost rt forward",
    "quote": "quote quoted quote_tweet quote_post qt",
}
# The exponent of Chernoff's bound on a Poisson count: odds of about 1 in 8,000.
_LEAST_SURPRISE = 9
_POWERS = 10 ** np.arange(6, dtype=np.uint64)
_MULTIPLIERS = {"k": 1e3, "m": 1e6, "万": 1e4, "亿": 1e8}


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Object):
        return pl.Series(
            cells.name, [None if v is None else str(v) for v in cells.to_list()], pl.String
        )
    return cells.cast(pl.String, strict=False)


def without_missing(cells: pl.Series) -> pl.Series:
    """Null for the empty cell, and for the words that R, pandas and databases write for it."""
    missing = cells.is_in(_NOTHING).fill_null(False)
    return cells.set(missing, None) if missing.any() else cells


def read_ids(cells: pl.Series, typed: bool, words_are_null: bool) -> tuple[pl.Series, pl.Series]:
    """The ids as text, and which of them have lost digits."""
    intact = pl.repeat(False, len(cells), eager=True)
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
        exact = 2**24 if cells.dtype == pl.Float32 else 2**53
        lost = ((cells.abs() >= exact) | (cells != cells.round())).fill_null(False)
        whole = cells.cast(pl.Int64, strict=False).cast(pl.String)
        return cells.cast(pl.String).zip_with(lost, whole), lost
    if cells.dtype.is_integer():
        return cells.cast(pl.String), intact
    ids, lost = as_text(cells), intact
    is_number = ids.head(1).cast(pl.UInt64, strict=False).count()
    if is_number and ids.cast(pl.UInt64, strict=False).count() == ids.count():
        return ids, intact if typed else _zeroed(ids)
    if words_are_null:
        ids = without_missing(ids)
    odd = (
        ids.to_frame("cell").lazy().select(_CELL.str.contains(_ODD_ID).arg_true()).collect()["cell"]
    )
    if len(odd):
        repaired, rounded = _repaired(ids.gather(odd).str.strip_chars(), typed, words_are_null)
        ids, lost = ids.clone().scatter(odd, repaired), intact.scatter(odd, rounded)
    return ids, lost if typed else lost | _zeroed(ids)


def _repaired(ids: pl.Series, typed: bool, words_are_null: bool) -> tuple[pl.Series, pl.Series]:
    ids = without_missing(ids) if words_are_null else ids.replace("", None)
    if not typed:
        # People guard long numbers from their spreadsheet as '123 or ="123".
        ids = unescape(ids).str.replace(r"""^(?:'(\d{12,})|="(\d+)")$""", "$1$2")
        ids = ids.str.replace_many(list("０１２３４５６７８９"), list("0123456789"))
        grouped, dotted = ids.str.contains(_GROUPED), ids.filter(ids.str.contains(r"^\d+\.[\d.]+$"))
        # Points part thousands only if all do, since 1.25 and 10.0.0.1 are ids of their own.
        in_thousands = r"^[1-9]\d{0,2}(?:\.\d{3})+$"
        if dotted.str.contains(in_thousands).all() and not dotted.str.ends_with(".000").all():
            grouped |= ids.str.contains(in_thousands)
        ids = ids.str.replace_all(r"\D", "").zip_with(grouped, ids)
    lost = pl.repeat(False, len(ids), eager=True)
    # 12.0 is 12, unless it stands beside ids such as 12.1.
    if not ids.str.contains(r"^\d+\.\d*[1-9]\d*$").any():
        lost = ids.str.contains(r"^\d{17,}\.0+$")
        ids = ids.zip_with(lost, ids.str.replace(r"^(\d+)[.,]0+$", "$1"))
    parts = ids.str.extract_groups(_EXPONENT).struct.unnest().with_columns(cell=ids)
    digits = pl.col("whole") + pl.col("fraction").fill_null("")
    length = pl.col("power").cast(pl.UInt32, strict=False) + 1
    # Spreadsheets round to an exponent only from 12 digits on.
    exact = (length < 12) | ((digits.str.len_bytes() == length) & (length < 17))
    exact &= digits.str.strip_chars_end("0").str.len_bytes() <= length
    whole = digits.str.pad_end(length, "0").str.head(length)
    found = parts.select(id=pl.when(exact).then(whole).otherwise(_CELL), lost=~exact)
    return found["id"], (lost | found["lost"]).fill_null(False)


def _zeroed(ids: pl.Series) -> pl.Series:
    """Ids with only zeros after 15 digits, if chance cannot explain how many there are."""
    numbers = ids.cast(pl.UInt64, strict=False)
    long = numbers.filter(numbers >= 10**15)
    # Sorting out repeats is slow, and needed only if the zeros stand out even with them.
    zeroed = _unlikely(long, 3)
    if len(zeroed):
        zeroed = _unlikely(long.unique(), _LEAST_SURPRISE)
    if not len(zeroed):
        return pl.repeat(False, len(ids), eager=True)
    return numbers.is_in(zeroed.implode()).fill_null(False)


def _unlikely(long: pl.Series, least_surprise: float) -> pl.Series:
    numbers = long.to_numpy()
    tail = np.zeros(len(numbers), np.int8)
    for digits in range(15, 20):
        tail += numbers >= 10**digits
    rest = numbers % _POWERS[tail]
    others = rest > 0
    zeroed = long.filter(~others)
    # Twitter's ids are often multiples of a power of two, so each zero has odds of 1 in 5.
    expected = sum(np.count_nonzero(tail == digits) / 5**digits for digits in range(1, 6))
    # Made-up ids go in round steps, or count up from a round number.
    if len(zeroed) <= expected or (others.sum() > 2 and not (rest % 10).any()):
        return zeroed.clear()
    zeroed = zeroed.filter(~zeroed.is_in(pl.Series((numbers - rest)[others]).implode()))
    count = len(zeroed)
    surprise = count * math.log(count / expected) - count + expected if count > expected else 0
    return zeroed if surprise > least_surprise else zeroed.clear()


def read_counts(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The counts, and which cells hold something that is no count."""
    if cells.dtype.is_numeric():
        given = cells.fill_nan(None).round() if cells.dtype.is_float() else cells
        counts = given.cast(pl.Int64, strict=False)
    else:
        given = as_text(cells)
        counts = given.cast(pl.Int64, strict=False)
        if counts.null_count() > given.null_count():
            given = without_missing(given.str.normalize("NFKC").str.strip_chars())
            counts = _spelled_counts(given)
    negative = (counts < 0).fill_null(False)
    if negative.any():
        counts = counts.set(negative, None)
    return counts, counts.is_null() & given.is_not_null()


def _spelled_counts(cells: pl.Series) -> pl.Series:
    # A count is whole, so 1.234 is in thousands, unless every cell is written like 12.000.
    decimal = r"^(\d+)[.,]0+$"
    if cells.str.contains(decimal).all() and cells.str.contains(r"^(0|\d{4,})[.,]|\.").any():
        return cells.str.replace(decimal, "$1").cast(pl.Int64, strict=False)
    grouped = _CELL.str.contains(r"^[1-9]\d{0,2}(?:[,. '’]\d{2,3})*[,. '’]\d{3}(?:[.,]0{1,2})?$")
    whole = _CELL.str.replace(r"[.,]0{1,2}$", "").str.replace_all(r"\D", "")
    plain = pl.when(grouped).then(whole).otherwise(_CELL.str.replace(",", ".", literal=True))
    unit = _CELL.str.tail(1).str.to_lowercase().replace_strict(_MULTIPLIERS, default=1.0)
    number = plain.str.replace(r"\s?[kKmM万亿]$", "").cast(pl.Float64, strict=False) * unit
    return cells.to_frame("cell").select(number.round().cast(pl.Int64, strict=False)).to_series()


def read_kinds(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The kinds, and each cell as one plain word."""
    texts = as_text(cells)
    distinct = texts.drop_nulls().unique()
    plain = without_missing(distinct.str.normalize("NFKC").str.strip_chars(" .\t"))
    plain = plain.str.to_lowercase().str.replace_all(r"[ -]", "_")
    kinds = {word: kind for kind, words in _KINDS.items() for word in words.split()}
    known = pl.Series([kinds.get(word) for word in plain], dtype=KIND)
    return (
        texts.replace_strict(distinct, known, default=None, return_dtype=KIND),
        texts.replace_strict(distinct, plain, default=None, return_dtype=pl.String),
    )
