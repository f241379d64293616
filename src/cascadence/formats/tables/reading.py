"""Deciding what each table holds, and reading its pieces in batches of a useful size."""

import logging
from collections.abc import Iterator
from pathlib import Path

from cascadence.base.errors import InputError
from cascadence.base.units import counted
from cascadence.formats.faults import UnrecognisedError, UnrelatedError, shown
from cascadence.formats.options import ReadOptions
from cascadence.formats.schema import FOLLOWS, Batch
from cascadence.formats.tables.delimited import UNNAMED, is_numbered
from cascadence.formats.tables.events import EventTable
from cascadence.formats.tables.follows import FollowTable
from cascadence.formats.tables.layouts import Header
from cascadence.formats.tables.rows import Rows, joined
from cascadence.formats.times import DateOrderError

# How many batches may wait for a date that shows the order of day and month.
_PATIENCE = 4
_LOG = logging.getLogger("cascadence")


class TableReader:
    """Takes pieces of tables in turn; call :meth:`flush` after the last."""

    def __init__(self, options: ReadOptions, batch_bytes: int, for_follows: bool) -> None:
        self._options, self._batch_bytes, self._for_follows = options, batch_bytes, for_follows
        self._readers: dict[tuple[str, ...], EventTable | FollowTable] = {}
        self._held: list[Rows] = []
        self._size = 0.0
        self.unused = {ours for ours in options.columns if (ours in FOLLOWS) == for_follows}
        """What --column names that no table had so far."""
        self.headers: list[str] = []

    def add(self, rows: Rows) -> Iterator[Batch]:
        if rows.header not in self._readers or not any(rows.header):
            self._readers[rows.header] = self._reader(rows)
        if self._held and _shape(rows) != _shape(self._held[0]):
            yield from self.flush()
        self._held.append(rows)
        self._size += rows.frame.estimated_size() + 16 * rows.frame.height * rows.frame.width
        if self._size > self._batch_bytes / 2:
            yield from self.flush(final=self._size > _PATIENCE * 2 * self._batch_bytes)

    def flush(self, final: bool = True) -> Iterator[Batch]:
        if not self._held:
            return
        rows = joined(self._held)
        try:
            batch = self._readers[rows.header].read(rows)
        except DateOrderError as error:
            if not final:
                return
            raise InputError(
                f"{rows.place(error.row)}: the date {shown(error.value)} is ambiguous, or the "
                "dates disagree on whether the day or the month comes first. Give --date-order dmy "
                "or --date-order mdy; convert files that differ in this one by one."
            ) from None
        self._held, self._size = [], 0
        yield batch

    def _reader(self, rows: Rows) -> EventTable | FollowTable:
        header = Header(rows.name, rows.header, self._options.columns)
        self.unused = {ours for ours in self.unused if header.chosen(ours) is None}
        named = ", ".join(map(shown, [name for name in rows.header if name][:12]))
        self.headers.append(f"{rows.name} has {named or 'no header'}")
        expected = self._for_follows or "follow" in Path(rows.name).name.lower()
        layout, places = header.events()
        is_events = {"id", "time"} <= places.keys() and not header.has("follower followee")
        if (self._for_follows or not is_events) and (ends := header.follows(expected)):
            return FollowTable(ends, self._options)
        if is_events and self._for_follows:
            raise UnrelatedError(f"{rows.name} holds posts. --follows takes follower and followee.")
        if is_events:
            if "user" not in places:
                _LOG.warning(
                    "%s has no column of accounts; name it with --column user=NAME.", rows.name
                )
            return EventTable(layout, places, self._options)
        # pandas and R write row numbers first, under an empty name.
        columns = range(is_numbered(rows.header), len(rows.header))
        if expected and all(map(UNNAMED.fullmatch, rows.header)) and len(columns) in (2, 3):
            return FollowTable(dict(zip(FOLLOWS, columns, strict=False)), self._options)
        needed = ("follower", "followee") if self._for_follows else ("id", "time")
        lacking = [ours for ours in needed if ours not in places]
        example = " ".join(f"--column {ours}=NAME" for ours in lacking)
        if not named:
            hint = "" if self._for_follows else " A list of follows goes with --follows."
            raise UnrecognisedError(
                f"{rows.name} seems to be a table of {counted(len(rows.header), 'column')} without "
                f"a header. Add a first row that names {' and '.join(lacking)}.{hint}"
            )
        given = [self._options.columns[ours] for ours in lacking if ours in self._options.columns]
        raise UnrecognisedError(
            f"{rows.name} is a table with no column {' or '.join(map(repr, given or lacking))}. "
            f"Its columns are {named}. Say which to use, with {example}."
        )


def _shape(rows: Rows) -> tuple[object, ...]:
    return rows.container, rows.header, rows.frame.dtypes
