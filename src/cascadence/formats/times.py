"""Times, however they are spelled."""

import re
from datetime import UTC, datetime, timedelta

import polars as pl

from cascadence.formats.options import ReadOptions
from cascadence.formats.schema import TIME

_LOCAL = pl.Datetime("us")
_TEXT = (pl.String, pl.Categorical, pl.Enum, pl.Binary)
_RANGE = (datetime(1900, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC))
_ISO = re.compile(
    r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(?:\.\d+)?(Z|[+-][01]\d:?[0-5]\d)?", re.ASCII
)
_TWITTER = re.compile(r"\w{3} \w{3} \d\d \d\d:\d\d:\d\d ([+-][01]\d[0-5]\d) \d{4}", re.ASCII)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = (
    r"(?:t|\b)(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?"
    r"\s*(?:(?<half>[ap])\.?m\.?)?\s*(?<utc>z|utc|gmt)?"
    r"\s*(?:(?<sign>[+-])(?<hours>\d{1,2}?):?(?<minutes>\d\d)?\b)?"
)
_FILLER = r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|\bat\b|\(.*\)|[,·]"
# Brackets mostly hold remarks, but straight after the time of day they may hold its only zone.
_BRACKETED_ZONE = r"([\st][\d:.]+(?:\s*[ap]m)?)\s*\(((?:utc|gmt)[+\-\d:]*|[a-z]{1,2}[sde]t)\)"
_DATES = (
    r"^(?<year>\d{4})[-/.年] ?(?<month>\d\d?)[-/.月] ?(?<day>\d\d?)[日.]?$",
    r"^(?<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]*(?<month>[a-z]{3})[a-z.]*[- /]*(?<year>\d\d|\d{4})$",
    r"^(?<month>[a-z]{3})[a-z.]*[- ]+(?<day>\d\d?)(?:st|nd|rd|th)?[- ]+(?<year>\d{4})$",
    r"^(?<day>\d\d?)\. ?(?<month>\d\d?)\. ?(?<year>\d\d|\d{4})$",
)
_EITHER_ORDER = r"^(?<first>\d\d?)[-/](?<second>\d\d?)(?:[-/](?<year>\d{4})|/(?<short>\d\d))$"
# Spreadsheets count days from 1899-12-30; these are the years 2000 to 2099.
_SERIAL_DAYS = (36_526, 73_050)
_SERIAL_OF_1970 = 25_569


class DateOrderError(Exception):
    """Dates such as 03/04/2024 can be read in both orders, or in neither."""

    def __init__(self, row: int, value: str) -> None:
        self.row, self.value = row, value


class TimeReader:
    """Reads one column piece by piece, and remembers the order of day and month once it shows.

    >>> TimeReader(ReadOptions()).read(pl.Series(["13/4/2024 6:30 PM"])).item().isoformat()
    '2024-04-13T18:30:00+00:00'
    """

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._order = options.date_order

    def read(self, values: pl.Series) -> pl.Series:
        """UTC times; null where a value is no time."""
        if values.dtype == pl.Date or values.dtype == pl.Datetime:
            zoned = getattr(values.dtype, "time_zone", None)
            return values.cast(TIME) if zoned else self._placed(values.cast(_LOCAL))
        if values.dtype.is_numeric():
            times = self._numbers(values)
        elif not isinstance(values.dtype, _TEXT) or values.null_count() == len(values):
            return pl.repeat(None, len(values), dtype=TIME, eager=True)
        else:
            times = self._texts(values.cast(pl.String))
        return times.set(~times.is_between(*_RANGE).fill_null(True), None)

    def _placed(self, local: pl.Series) -> pl.Series:
        if (offset := self._options.offset) is not None:
            return (local - offset).cast(TIME)
        zone = self._options.timezone
        return local.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").cast(
            TIME
        )

    def _numbers(self, values: pl.Series) -> pl.Series:
        number = pl.col("number")
        frame = values.cast(pl.Float64).to_frame("number")
        if frame.select(number.is_between(*_SERIAL_DAYS).all()).item():
            millis = ((number - _SERIAL_OF_1970) * 86_400_000).round()
            return self._placed(frame.select((millis * 1000).cast(pl.Int64).cast(_LOCAL))["number"])
        # Floats hold 15 digits, and so lose the microseconds in a count of nanoseconds.
        nanos = values.cast(pl.Int64, strict=False) // 1000
        scale = pl.when(number < 1e11).then(1e6).when(number < 1e14).then(1e3).otherwise(1.0)
        micros = pl.when(number >= 1e17).then(nanos).when(number >= 0)
        whole = (number * scale).round().cast(pl.Int64, strict=False)
        times = frame.select(micros.then(whole).cast(TIME)).to_series()
        # Digits such as 20240301, with or without minutes and seconds.
        spelled = pl.any_horizontal(number.is_between(2 * n, 2.1 * n) for n in (1e7, 1e11, 1e13))
        if frame.select(spelled.all()).item():
            digits = values.cast(pl.Int64).cast(pl.String).str.pad_end(14, "0")
            local = digits.str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False)
            return times if local.null_count() > times.null_count() else self._placed(local)
        return times

    def _texts(self, texts: pl.Series) -> pl.Series:
        times = self._usual(texts)
        if times.null_count() == texts.null_count():
            return times
        rest = (times.is_null() & texts.is_not_null()).arg_true()
        loose = texts.gather(rest).str.normalize("NFKC").str.strip_chars().str.to_lowercase()
        numbers = loose.str.replace(r"^(\d+),(\d+)$", "$1.$2").cast(pl.Float64, strict=False)
        try:
            found = self._spelled(loose)
        except DateOrderError as error:
            raise DateOrderError(rest[error.row], texts[rest[error.row]]) from None
        if numbers.null_count() < len(numbers):
            # A spreadsheet's 1.6323E+12 has lost the time of day.
            rounded = loose.str.contains(r"^\d(?:[.,]\d{0,8})?e\+")
            found = found.fill_null(self._numbers(numbers.set(rounded, None)))
        return times.scatter(rest, found)

    def _usual(self, texts: pl.Series) -> pl.Series:
        """Those that are spelled like the first, if that is a spelling with a quick way."""
        first, text = texts.drop_nulls()[0], pl.first()
        if first.isdigit():
            return self._numbers(texts.cast(pl.Int64, strict=False))
        if found := _ISO.fullmatch(first):
            zone = found[2]
            fraction = text.str.slice(19).str.strip_suffix(zone or "")
            micros = (("0" + fraction).cast(pl.Float64, strict=False) * 1e6 + 1e-3).floor()
            local = _parsed(text.str.head(19), f"%Y-%m-%d{found[1]}%H:%M:%S") + pl.when(
                text.str.ends_with(zone or "") & (micros < 1e6)
            ).then(micros.cast(pl.Int64, strict=False).cast(pl.Duration("us")))
        elif found := _TWITTER.fullmatch(first):
            zone = found[1]
            local = _parsed(text.str.slice(4), f"%b %d %H:%M:%S {zone} %Y")
        else:
            return pl.repeat(None, len(texts), dtype=TIME, eager=True)
        times = texts.to_frame().lazy().select(local).collect(engine="streaming").to_series()
        if not zone:
            return self._placed(times)
        return (times - (ReadOptions(timezone=zone).offset if zone != "Z" else timedelta())).cast(
            TIME
        )

    def _spelled(self, texts: pl.Series) -> pl.Series:
        compact = r"^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)"
        texts = texts.str.replace(compact, "$1-$2-$3 $4:$5:$6")
        texts = texts.str.replace(_BRACKETED_ZONE, "$1 $2")
        clock = texts.str.extract_groups(_CLOCK).struct.unnest()
        dates = self._dates(texts.str.replace(_CLOCK, " "))

        def part(name: str) -> pl.Expr:
            return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)

        half = pl.col("half")
        hour = pl.when(half.is_null()).then(part("hour"))
        seconds = (
            hour.otherwise(part("hour") % 12 + (half == "p") * 12) * 3600
            + part("minute") * 60
            + part("second")
        )
        micros = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False)
        ahead = (part("hours") * 60 + part("minutes")) * (1 - 2 * (pl.col("sign") == "-"))
        valid = (part("hour") < 24) & (part("minute") < 60) & (part("second") <= 60)
        parts = clock.with_columns(date=dates.cast(_LOCAL)).select(
            local=pl.when(valid).then(
                pl.col("date") + pl.duration(seconds=seconds, microseconds=micros.fill_null(0))
            ),
            ahead=pl.duration(minutes=pl.coalesce(ahead, pl.col("utc").str.len_bytes() * 0)),
        )
        return (parts["local"] - parts["ahead"]).cast(TIME).fill_null(self._placed(parts["local"]))

    def _dates(self, texts: pl.Series) -> pl.Series:
        distinct = texts.unique(maintain_order=True)
        bare = distinct.str.replace_all(_FILLER, " ").str.replace_all(r"\s+", " ")
        bare = bare.str.strip_chars(" -")
        if self._options.date_order == "mdy":
            # Otherwise points mean that the day comes first, as they do wherever they are usual.
            bare = bare.str.replace(_DATES[-1], "$1/$2/$3")
        dates = _date(bare.str.extract_groups(_DATES[0]))
        for pattern in _DATES[1:]:
            dates = dates.fill_null(_date(bare.str.extract_groups(pattern)))
        either = bare.str.extract_groups(_EITHER_ORDER).struct.unnest()
        either = either.with_columns(year=pl.coalesce("year", "short"))
        readings = {
            "dmy": _date(either.rename({"first": "day", "second": "month"}).to_struct()),
            "mdy": _date(either.rename({"first": "month", "second": "day"}).to_struct()),
        }
        differ = readings["dmy"].ne_missing(readings["mdy"])
        if self._order is None and differ.any():
            dmy, mdy = (reading.filter(differ) for reading in readings.values())
            if dmy.has_nulls() == mdy.has_nulls():
                value = distinct.filter(differ)[0]
                raise DateOrderError(texts.index_of(value) or 0, value)
            self._order = "mdy" if dmy.has_nulls() else "dmy"
        dates = dates.fill_null(readings[self._order or "dmy"])
        return texts.replace_strict(distinct, dates, return_dtype=pl.Date)


def _parsed(text: pl.Expr, layout: str) -> pl.Expr:
    return text.str.to_datetime(layout, time_unit="us", strict=False, cache=False)


def _date(parts: pl.Series) -> pl.Series:
    year = pl.col("year")
    spelled = pl.format(
        "{}-{}-{}",
        pl.when(year.str.len_bytes() == 2).then("20" + year).otherwise(year),
        pl.col("month").replace(_MONTHS, [str(month) for month in range(1, 13)]),
        "day",
    )
    return parts.struct.unnest().select(spelled.str.to_date("%Y-%m-%d", strict=False)).to_series()
