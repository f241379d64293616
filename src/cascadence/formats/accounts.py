"""Lists of accounts."""

import csv
import io
import logging
import os
import re
from collections.abc import Iterator
from typing import Any

import msgspec
import polars as pl

from cascadence.base.errors import InputError
from cascadence.formats.opening import Opened, list_files, open_file, reading_errors
from cascadence.formats.tables.containers import is_table, json_rows, read_columnar, read_table
from cascadence.formats.tables.delimited import HEADER_WITHIN
from cascadence.formats.tables.events import lost_digits
from cascadence.formats.tables.layouts import Header
from cascadence.formats.tables.rows import Rows, numbered
from cascadence.formats.tables.values import read_ids
from cascadence.formats.workbooks import read_sheets

_WHOLE = 2**40


def read_accounts(source: Any, encoding: str | None = None) -> list[str]:
    """The distinct ids or @handles in a file, a table or a list.

    A table gives its column of accounts (``user``, ``account``, ``id``, ``handle`` and so on),
    or else its first. A header is optional.

    >>> read_accounts(["@ann", 17, "@ann"])
    ['@ann', '17']
    """
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "columns"):
        return list(dict.fromkeys(str(account) for account in source))
    accounts: list[str] = []
    for rows in read_table(source, _WHOLE) if is_table(source) else _file_rows(source, encoding):
        at = Header(rows.name, rows.header, {}).accounts() or 0
        cells = rows.frame.to_series(at)
        ids, lost = read_ids(cells, rows.typed, not rows.typed)
        if lost.any():
            raise lost_digits(rows, rows.header[at] or "1", lost, cells)
        accounts += ids.drop_nulls().to_list()
    if not accounts:
        name = "The table" if is_table(source) else source
        raise InputError(f"{name} lists no accounts. Give one id or @handle on each line.")
    return list(dict.fromkeys(accounts))


def _file_rows(source: Any, encoding: str | None) -> Iterator[Rows]:
    for path, _ in list_files(source):
        for opened in open_file(path, encoding):
            with reading_errors(opened.name):
                yield from (rows for rows in _opened_rows(opened) if rows.frame.width)


def _opened_rows(opened: Opened) -> Iterator[Rows]:
    name = opened.name
    if opened.is_columnar:
        yield from read_columnar(opened, _WHOLE)
    elif opened.is_workbook:
        _, cells = next(read_sheets(opened))
        yield _listed(name, [[cell or "" for cell in row] for row in cells.rows()])
    elif opened.head.lstrip().startswith((b"[", b"{")):
        data = opened.stream.read()
        try:
            listed = msgspec.json.decode(data, type=list[str | int])
            yield _listed(name, [[str(account)] for account in listed])
        except (msgspec.DecodeError, RecursionError):
            one_line = data.replace(b"\n", b"") if data.lstrip().startswith(b"[") else data
            yield json_rows(name, one_line, "line", 1)
    else:
        text = opened.stream.read().decode()
        separator = max(",;\t", key=text.count)
        # The commas in 4,203,239,195 part no cells.
        if re.search(r"(?m)^\d{1,3}(,\d{3})+\r?$", text) and text.strip().count("\n"):
            separator = "\t"
        try:
            rows = list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(
                f"{name} is no list of accounts ({error}). Give one on each line."
            ) from None
        yield _listed(name, rows)


def _is_heading(rows: list[list[str]], at: int) -> bool:
    """Below full rows, a word such as "user" in a later column is a note and no header."""
    column = Header("", rows[at], {}).accounts() or 0
    return column == 0 or not all(len(row) == len(rows[at]) and all(row) for row in rows[:at])


def _listed(name: str, rows: list[list[str]]) -> Rows:
    """One column of accounts, from below any title and header."""
    filled = [at for at, row in enumerate(rows) if "".join(row).strip()]
    start, column = (filled or [0])[0], 0
    for at in filled[:HEADER_WITHIN]:
        if any(re.fullmatch(r"'?@\S+|\d+", cell.strip()) for cell in rows[at][:1]):
            break
        found = Header(name, rows[at], {}).accounts()
        if found is not None and (len(rows[at]) == 1 or at in filled[:1] or _is_heading(rows, at)):
            start, column = at + 1, found
            break
        # Further down, a word such as "name" is an account, unless only a title stands above it.
        if len(rows[at]) == 1 and not re.search(r"\S\s\S|^#|^sep=|^```|:$", rows[at][0].strip()):
            break
    body = rows[start:]
    if filled == [start] or all(cell[:1] in "@" for row in body for cell in row):
        body = [[cell] for row in body for cell in row]
    elif [start] == filled[:1] and any(any(row[1:]) for row in body):
        logging.getLogger("cascadence").warning(
            "%s has several cells on a line and no header. Only the first is read as an account.",
            name,
        )
    cells = [row[column] if column < len(row) else "" for row in body]
    kept = [None if cell.lstrip().startswith(("#", "```", "sep=")) else cell for cell in cells]
    if " " in "".join(cells[:1]).strip() and cells[1:2] == [""] and start == 0:
        kept[0] = None  # A title, set off by an empty line.
    frame = pl.DataFrame([pl.Series(kept, dtype=pl.String)])
    return Rows(name, "CSV", ("",), frame, numbered(name, "line", start + 1))
