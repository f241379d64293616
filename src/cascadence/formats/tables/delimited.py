"""CSV and its relatives. Polars reads the sound parts, and the csv module any with faults."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from statistics import mode

import polars as pl

from cascadence.base.errors import InputError
from cascadence.formats.faults import UnrecognisedError, shown
from cascadence.formats.opening import Opened
from cascadence.formats.schema import Tally
from cascadence.formats.tables.layouts import known_names
from cascadence.formats.tables.rows import Rows

HEADER_WITHIN = 40
_SEPARATORS = ",\t;| "
_LINES_IN_A_CELL = 1000
UNNAMED = re.compile(r"(column_|f|V|_c)?\d?")
"""What libraries call a column that has no name."""


def is_numbered(header: Sequence[str]) -> bool:
    """Whether this is the header of a table without names, written with its row numbers."""
    return tuple(header[:3]) in (("", "0", "1"), ("", "V1", "V2"))


def find_header(rows: Sequence[Sequence[str]], chosen: Mapping[str, str]) -> tuple[int, bool]:
    """The row at which the table begins, below any title, and whether that row names columns."""
    scores = [known_names(row, chosen) for row in rows]
    if max(scores, default=0) >= 2:
        return scores.index(max(scores)), True
    widths = [0 if row and row[0].startswith(("#", "%")) else sum(map(bool, row)) for row in rows]
    usual = mode(list(filter(None, widths[::-1])) or [0])
    start = next((at for at, width in enumerate(widths) if width >= min(usual, 2) and width), 0)
    if rows and is_numbered(rows[start]):
        return start, True
    below = [row for row in rows[start + 1 :] if any(row)]
    if not below or _has_digits(rows[start]) or not all(map(_has_digits, below)):
        return start, False
    # Words above numbers are a header; but in a list of follows, both may be handles.
    return start, usual > 2 or all(row[0].strip().isdigit() for row in below)


def _has_digits(row: Sequence[str]) -> bool:
    return any(re.search(r"\d", cell) for cell in row)


@dataclass(frozen=True)
class _Dialect:
    separator: str
    spaced: bool
    header: tuple[str, ...]
    """Empty names if there is no header."""
    lines_above: int
    merit: tuple[float, ...]


def _try_separator(lines: list[str], separator: str, chosen: Mapping[str, str]) -> _Dialect:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], [0]
    with suppress(csv.Error):
        for row in islice(reader, HEADER_WITHIN):
            rows.append(row)
            ends.append(reader.line_num)
            if known_names(row, chosen) >= 4:
                break
    if not rows:
        return _Dialect(separator, False, (), 0, ())
    start, named = find_header(rows, chosen)
    first = rows[start]
    body = [len(row) for row in rows[start:] if row]
    regular = body.count(len(first)) / max(len(body), 1)
    # Prose is full of spaces and of words such as "time", so spaces must part every line alike.
    plausible = len(first) > 1 and (
        separator != " " or (regular > 0.9 and len(first) <= 2 * len(body) + 8 * named)
    )
    merit = (plausible, known_names(first, chosen) if named else 0, separator != " ", regular)
    spaced = f"{separator} " in lines[ends[start]]
    width = len(first) if named else len("\0".join(first).rstrip("\0").split("\0"))
    header = tuple(first) if named else ("",) * width
    return _Dialect(separator, spaced, header, ends[start + named], merit)


def _sniff(opened: Opened, chosen: Mapping[str, str]) -> _Dialect:
    lines = [line.decode(errors="replace") for line in islice(io.BytesIO(opened.head), 400)]
    best = _try_separator(lines, ",", chosen)
    if best.merit[1:2] < (4,):
        others = (_try_separator(lines, separator, chosen) for separator in _SEPARATORS[1:])
        best = max([best, *others], key=lambda dialect: dialect.merit)
    if not best.merit or not best.merit[0]:
        opened.rest_of_line()
        raise UnrecognisedError(
            f"{opened.name} seems to be plain text or a single column, not a table or JSON. "
            f"It begins {shown(''.join(lines[:1]).strip())}. Give a file of posts or follows."
        )
    return best


def read_delimited(opened: Opened, size: int, chosen: Mapping[str, str]) -> Iterator[Rows]:
    dialect = _sniff(opened, chosen)
    line, titles = 1, dialect.lines_above - any(dialect.header)
    for _ in range(dialect.lines_above):
        _decoded(opened.rest_of_line(), opened.name, line)
        line += 1
    # A first line of full width fixes the number of columns, whatever the first row holds.
    ruler = dialect.separator.join(["x"] * len(dialect.header)).encode() + b"\n"
    while True:
        data = _whole_rows(opened, size)
        frame = None
        if not dialect.spaced and not _is_cut_off(data, dialect):
            with suppress(pl.exceptions.PolarsError):
                frame = pl.read_csv(
                    ruler + data, has_header=False, separator=dialect.separator, infer_schema=False
                )
        if frame is None or _swallowed_rows(frame, data, dialect):
            rows, count = _read_carefully(opened, data, dialect, line)
        else:
            frame, count = frame.slice(1), data.count(b"\n")
            place = partial(_line_of, opened.name, frame, line)
            rows = Rows(opened.name, "CSV", dialect.header, frame, place)
        if titles:
            rows.tally.ignored["lines above the table"] += titles
        yield rows
        line, titles = line + count, 0
        if len(data) < size:
            return


def _whole_rows(opened: Opened, size: int) -> bytes:
    parts = [opened.whole_lines(size)]
    quotes = parts[0].count(b'"') if b'"' in parts[0] else 0
    while quotes % 2 and len(parts) < _LINES_IN_A_CELL and (more := opened.rest_of_line()):
        parts.append(more)
        quotes += more.count(b'"')
    return b"".join(parts)


def _is_cut_off(data: bytes, dialect: _Dialect) -> bool:
    """Whether the file may end within a row, which Polars would fill up without a word."""
    last = data[data.rfind(b"\n") + 1 :]
    whole = last.count(dialect.separator.encode()) + 1 == len(dialect.header) and b'"' not in last
    return bool(last) and not whole


def _swallowed_rows(frame: pl.DataFrame, data: bytes, dialect: _Dialect) -> bool:
    """Whether stray quotation marks in a tab-separated file may have joined its rows."""
    if dialect.separator != "\t" or b'"' not in data:
        return False
    return any(column.str.contains(r"\n.*\t|\t.*\n").any() for column in frame)


def _line_of(name: str, frame: pl.DataFrame, first: int, row: int) -> str:
    breaks = sum(column.str.count_matches("\n", literal=True).sum() for column in frame.head(row))
    return f"{name}, line {first + row + breaks}"


def _decoded(data: bytes, name: str, line: int) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        if error.reason == "unexpected end of data":
            return data.decode(errors="replace")
        line += data.count(b"\n", 0, error.start)
        raise InputError(
            f"{name}, line {line}: the byte {data[error.start]:#x} is not UTF-8. Save the file as "
            "UTF-8, or name its encoding, as in --encoding cp1252 or --encoding gb18030."
        ) from None


def _read_carefully(opened: Opened, data: bytes, dialect: _Dialect, first: int) -> tuple[Rows, int]:
    lines = io.StringIO(_decoded(data, opened.name, first), newline="\n").readlines()
    parse: Callable[..., Iterator[list[str]]] = partial(
        csv.reader, delimiter=dialect.separator, skipinitialspace=dialect.spaced, strict=True
    )
    width, at = len(dialect.header), 0

    def feed() -> Iterator[str]:
        nonlocal at
        while True:
            if at == len(lines):
                if not (more := opened.rest_of_line()):
                    return
                lines.append(_decoded(more, opened.name, first + at))
            at += 1
            yield lines[at - 1]

    reader, rows, numbers, tally = parse(feed()), [], [], Tally()
    while (start := at) < len(lines):
        fault = ""
        try:
            row = next(reader)
            if at - start > 1 and all(line.count("\t") == width - 1 for line in lines[start:at]):
                raise csv.Error
        except csv.Error:
            # Quotation marks that enclose nothing are text, as in most tab-separated files.
            row = lines[start].rstrip("\r\n").split(dialect.separator)
            if len(row) != width or not lines[start].endswith("\n"):
                fault = "a quotation mark that is not closed"
            at = start + 1
            reader = parse(feed())
        if any(row[width:]) and not fault:
            fault = "more cells than the header has; put quotation marks around text"
        if len(row) < width and any(row) and not lines[at - 1].endswith("\n"):
            fault = "the last line is cut off"
        if fault:
            tally.skip(
                fault, [f"{opened.name}, line {first + start}: {shown(lines[start].strip())}"]
            )
        else:
            rows.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
            numbers.append(first + start)
    frame = pl.DataFrame(rows, {str(at): pl.String for at in range(width)}, orient="row")

    def place(row: int) -> str:
        return f"{opened.name}, line {numbers[row]}"

    return Rows(opened.name, "CSV", dialect.header, frame, place, tally), len(lines)
