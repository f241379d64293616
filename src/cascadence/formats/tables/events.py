"""From a table's rows to events."""

import logging
import re

import polars as pl

from cascadence.base.errors import InputError
from cascadence.base.units import counted
from cascadence.formats.cells import unescape
from cascadence.formats.options import ReadOptions
from cascadence.formats.schema import COUNTS, EVENTS, KIND, ORIGIN, Batch, Tally
from cascadence.formats.tables.exports import unfold
from cascadence.formats.tables.layouts import PLAIN, Layout
from cascadence.formats.tables.rows import Rows
from cascadence.formats.tables.values import (
    as_text,
    read_counts,
    read_ids,
    read_kinds,
    without_missing,
)
from cascadence.formats.times import TimeReader

_LINKS = ("id", "root", "parent", "quoted")
# Columns that may help to read others, and are carried along as they are.
_HINTS = ("url", "date", "hour", "zone")
_CLOCK = r"^(?:1899-12-3\d )?(\d\d?:\d\d\S*(?: ?[aApP][mM])?)$"
UNDATED = "no time that can be read; write times like 2024-03-01T18:30:00Z"
_UNKNOWN_KIND = "a kind other than post, repost or quote; mend or rename the column"
_INTERNAL = ("_position", "_parent", "_seconds", "_range", "via_name")
_ID, _ROOT, _KIND = pl.col("id"), pl.col("root"), pl.col("kind")


def lost_digits(rows: Rows, column: str, lost: pl.Series, cells: pl.Series) -> InputError:
    return InputError(
        f"Ids in the column {column!r} have lost their last digits, in "
        f"{counted(int(lost.sum()), 'row')} ({'; '.join(rows.examples(lost, cells))}). A "
        "spreadsheet, or a program that read them as floats, rounded them, so different ids "
        "may now look alike. Go back to the first export, and import its id columns as text."
    )


def skip_rows(rows: Rows, tally: Tally, reason: str, faulty: pl.Series, cells: pl.Series) -> None:
    if faulty.any():
        tally.skip(reason, rows.examples(faulty, cells), int(faulty.sum()))


def blank_rows(rows: Rows, among: pl.Series) -> pl.Series:
    """Which of these rows are empty, or repeat the header, as joining files leaves."""
    if not among.any():
        return among
    cells = [as_text(column).str.strip_chars().fill_null("") for column in rows.frame.filter(among)]
    pairs = zip(cells, rows.header, strict=True)
    blank = pl.DataFrame([(cell == "") | (cell == name.strip()) for cell, name in pairs])
    return among.clone().scatter(
        among.arg_true(), blank.select(pl.all_horizontal(pl.all())).to_series()
    )


class EventTable:
    """Reads the pieces of tables that share one header."""

    def __init__(self, layout: Layout, places: dict[str, int], options: ReadOptions) -> None:
        self._layout, self._places, self._options = layout, places, options
        self._times = TimeReader(options)
        self._warned: set[str] = set()

    def read(self, rows: Rows) -> Batch:
        cells = {ours: rows.frame.to_series(at) for ours, at in self._places.items()}
        if "origin" in cells and not _holds_origins(cells["origin"]):
            del cells["origin"]
        if prefix := self._layout.id_prefix:
            for ours in cells.keys() & {*_LINKS, "user", "original_user", "quoted_user"}:
                cells[ours] = as_text(cells[ours]).str.strip_prefix(prefix)
        columns = {"time": self._read_time(cells)}
        columns |= self._read_links(rows, cells)
        for ours in cells:
            if ours not in columns and ours not in (*_HINTS, "kind"):
                columns[ours] = self._read_column(rows, ours, cells)
        if "kind" in cells:
            kinds, words = read_kinds(cells["kind"])
            # A column such as `post_type` may say photo or video, and is then carried along.
            if kinds.count() or not words.count():
                columns |= {"kind": kinds, "word": words}
            else:
                del cells["kind"]
        events = pl.DataFrame(columns)

        tally = Tally()
        tally += rows.tally
        kept = self._usable(rows, events, cells, tally)
        carried = self._carried(rows, cells)
        if not kept.all():
            events, carried = events.filter(kept), [column.filter(kept) for column in carried]
        name = rows.container if self._layout is PLAIN else self._layout.name
        tally.formats[name] += events.height
        if self._layout is PLAIN:
            titles = ((ours, self._title(rows, ours)) for ours in cells if ours in EVENTS)
            tally.columns |= {(ours, title) for ours, title in titles if title != ours}
        events, extra, edits = unfold(events, self._options.fold_quotes)
        events = _settled(events).with_columns(carried)
        events = pl.concat([events, *extra], how="diagonal")
        if "reposter_user" in cells:
            # Such a repost shares its original's row, which passed by the original's time.
            undated = events["time"].is_null() & events["origin"].is_null()
            if count := int(undated.sum()):
                tally.skip(UNDATED, [f"{rows.name}, the time of a repost"], count)
                events = events.filter(~undated)
        return Batch(events, edits=edits, tally=tally)

    def _read_time(self, cells: dict[str, pl.Series]) -> pl.Series:
        """From one column, or from a date, a time of day and perhaps an offset."""
        apart = self._places.get("date") != self._places["time"]
        clock = cells["time"] if apart else cells.get("hour")
        if (
            "date" in cells
            and clock is not None
            and as_text(clock.drop_nulls().head(10)).str.contains(_CLOCK).any()
        ):
            # A workbook gives a bare time of day the date of its day zero.
            days = as_text(cells["date"]).str.strip_suffix(" 00:00:00")
            joined = days + " " + as_text(clock).str.replace(_CLOCK, "$1")
            if "zone" in cells:
                offset = as_text(cells["zone"]).str.extract(r"^([+-]\d\d:?\d\d)$")
                joined += offset.set(joined.str.contains(r":\d\d.*[Zz+-]"), None).fill_null("")
            cells["time"] = days.zip_with(days.str.contains(r"\d:\d\d").fill_null(False), joined)
        return self._times.read(cells["time"])

    def _read_links(self, rows: Rows, cells: dict[str, pl.Series]) -> dict[str, pl.Series]:
        # Text columns are judged together, so that one id is treated alike wherever it stands.
        names = [ours for ours in _LINKS if ours in cells]
        together = [ours for ours in names if cells[ours].dtype == pl.String]
        height, found = rows.frame.height, {}
        for group in filter(None, [together, *([ours] for ours in names if ours not in together)]):
            ids, lost = read_ids(pl.concat([cells[ours] for ours in group]), rows.typed, True)
            for at, ours in enumerate(group):
                found[ours] = ids.slice(at * height, height), lost.slice(at * height, height)
        ids, lost = found["id"]
        if not rows.typed:
            lost |= _collided(ids, cells["time"])
        if "url" in cells and not rows.typed:
            exact = as_text(cells["url"]).str.extract(r"/status(?:es)?/(\d+)")
            ratio = ids.str.replace(",", ".").cast(float, strict=False) / exact.cast(
                float, strict=False
            )
            error = (ratio - 1).abs()
            rounded = (
                (lost & (error < 0.01)) | (ids.str.ends_with("0") & (error < 1e-14))
            ).fill_null(False)
            if "root" in found:
                roots, lost_roots = found["root"]
                own = (rounded & (roots == ids) & ~lost_roots).fill_null(False)
                found["root"] = exact.zip_with(own, roots), lost_roots
            ids, lost = exact.zip_with(rounded, ids), lost & ~rounded
        found["id"] = ids, lost
        for ours in names:
            if found[ours][1].any():
                raise lost_digits(rows, self._title(rows, ours), found[ours][1], cells[ours])
        return {ours: found[ours][0] for ours in names}

    def _title(self, rows: Rows, ours: str) -> str:
        return rows.header[self._places[ours]].strip()

    def _read_column(self, rows: Rows, ours: str, cells: dict[str, pl.Series]) -> pl.Series:
        role, _, meaning = ours.rpartition("_")
        column = cells[ours]
        if meaning == "time":
            return self._times.read(column)
        if meaning == "user":
            users, lost = read_ids(column, rows.typed, rows.container == "CSV")
            handle = f"{role}_name".lstrip("_")
            if not lost.any():
                return users
            if handle not in cells or (lost & cells[handle].is_null()).any():
                raise lost_digits(rows, self._title(rows, ours), lost, column)
            self._warn(
                rows, ours, "ids that a spreadsheet rounded, so handles stand in", lost, column
            )
            return self._read_column(rows, handle, cells).zip_with(lost, users)
        if meaning in (*COUNTS, "reshares"):
            counts, faulty = read_counts(column)
            if faulty.any() and (faulty := faulty & ~blank_rows(rows, faulty)).any():
                self._warn(
                    rows, ours, "values that are no counts, taken as missing", faulty, column
                )
            return counts
        texts = as_text(column)
        if ours == "origin":
            return texts.cast(ORIGIN, strict=False)
        if self._layout is not PLAIN:
            texts = without_missing(texts)
            if meaning == "text" and self._layout.replacements:
                texts = texts.str.replace_many(dict(self._layout.replacements))
        elif meaning == "name" and rows.container == "CSV":
            texts = without_missing(texts)
        return unescape(texts) if rows.container == "CSV" else texts

    def _warn(self, rows: Rows, ours: str, what: str, faulty: pl.Series, cells: pl.Series) -> None:
        places = "; ".join(rows.examples(faulty, cells))
        message = f"The column {self._title(rows, ours)!r} has {what} ({places})."
        if self._options.strict:
            raise InputError(f"{message} Mend them, or leave out --strict.")
        if ours not in self._warned:
            self._warned.add(ours)
            logging.getLogger("cascadence").warning("%s", message)

    def _usable(
        self, rows: Rows, events: pl.DataFrame, cells: dict[str, pl.Series], tally: Tally
    ) -> pl.Series:
        undated = events["time"].is_null()
        if "origin" in events:
            undated &= events["origin"].fill_null("observed") == "observed"
        faults = {"no id": (events["id"].is_null(), cells["id"]), UNDATED: (undated, cells["time"])}
        if "kind" in events:
            unknown = events["kind"].is_null() & events["word"].is_not_null()
            faults[_UNKNOWN_KIND] = (unknown, cells["kind"])
        dropped = blank_rows(rows, events["id"].is_null() | undated)
        if dropped.any():
            tally.ignored["empty rows"] += int(dropped.sum())
        for reason, (faulty, values) in faults.items():
            skip_rows(rows, tally, reason, faulty & ~dropped, values)
            dropped |= faulty
        return ~dropped

    def _carried(self, rows: Rows, cells: dict[str, pl.Series]) -> list[pl.Series]:
        used = {self._places[ours] for ours in cells if ours not in (*_HINTS, "is_repost")}
        names = {*EVENTS, *_INTERNAL}
        carried = []
        for at, title in enumerate(rows.header):
            name, column = title.strip(), rows.frame.to_series(at)
            if at in used or not name or re.match(self._layout.dropped, name):
                continue
            if rows.container == "CSV":
                name = unescape(pl.Series([name]))[0]
                column = unescape(without_missing(column))
            elif column.dtype in (pl.Categorical, pl.Enum):
                column = column.cast(pl.String)
            name = name.lstrip("_") if name.startswith(_INTERNAL[:4]) else name
            while name in names:
                name += "_"
            if rows.header.count(title) > 1 and name != title.strip() and name not in self._warned:
                self._warned.add(name)
                message = "%s has two columns named %r. Column %d is kept as %r."
                logging.getLogger("cascadence").warning(message, rows.name, title, at + 1, name)
            names.add(name)
            carried.append(column.alias(name))
        return carried


def _holds_origins(cells: pl.Series) -> bool:
    """A table's own `origin`, such as a country, is carried along instead."""
    words = without_missing(as_text(cells).unique()).drop_nulls()
    return bool(words.is_in([*ORIGIN.categories, "origin"]).all())


def _collided(ids: pl.Series, times: pl.Series) -> pl.Series:
    """Long ids that end in zeros and stand for several events, however few there are."""
    round_ids = (ids.str.len_bytes() >= 18) & ids.str.ends_with("000")
    suspects = pl.DataFrame({"id": ids, "time": times}).filter(round_ids).unique()["id"]
    shared = suspects.filter(suspects.is_duplicated() & suspects.str.contains(r"^\d{15}0+$"))
    return ids.is_in(shared.implode()).fill_null(False) if len(shared) else round_ids & False


def _settled(events: pl.DataFrame) -> pl.DataFrame:
    """Make `root` say what the table means by an empty cell."""
    if "word" in events:
        # A reply names the post that it answers, but does not reshare it.
        reply = pl.col("word").is_in(["reply", "replied_to", "comment"]).fill_null(False)
        links = [name for name in ("root", "parent") if name in events]
        events = events.with_columns(pl.when(~reply).then(name).alias(name) for name in links)
    if "root" in events:
        reshare = pl.col("parent").is_not_null() if "parent" in events else pl.lit(False)
        if "kind" in events:
            reshare |= _KIND.eq_missing(pl.lit("repost", KIND))
        events = events.with_columns(root=pl.coalesce(_ROOT, pl.when(~reshare).then(_ID)))
        if "user" in events:
            stand_in = (pl.col("user") == "-1") & _ROOT.eq_missing(_ID)
            events = events.with_columns(user=pl.when(~stand_in).then("user"))
    return events.select(name for name in EVENTS if name in events)
