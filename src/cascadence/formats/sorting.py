"""Telling a file's format by its content, and cutting it into pieces for the right reader."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import msgspec

from cascadence.base.errors import InputError
from cascadence.base.threads import in_threads
from cascadence.formats import json_text
from cascadence.formats.casflow import looks_like_casflow, read_casflow
from cascadence.formats.faults import UnrecognisedError, UnrelatedError, shown, too_deep
from cascadence.formats.opening import Opened
from cascadence.formats.options import ReadOptions
from cascadence.formats.platforms.decoding import content_of, lines_of, parse, recognise
from cascadence.formats.platforms.harvest import Chunk
from cascadence.formats.schema import Batch
from cascadence.formats.tables.containers import json_rows, read_columnar, sheet_rows
from cascadence.formats.tables.delimited import read_delimited
from cascadence.formats.tables.rows import Rows
from cascadence.formats.workbooks import read_sheets

Piece = Batch | Rows | Chunk

# Larger chunks of JSON are no faster, and leave a core idle for longer at the end.
JSON_BYTES = 32_000_000
_RECORDS_TRIED = 50
_REFUSED = {
    rb"(?s).{257}ustar": "a tar archive. Unpack it, and give the folder",
    rb"SQLite format 3": "an SQLite database. Export its posts as CSV or Parquet",
    rb"RD[ABX][23]\n|X\n\0\0\0": "an R data file. Export its posts as CSV or Parquet",
    rb"\x80[\x02-\x05]": "a Python pickle. Export its posts as CSV or Parquet",
}
_UNRELATED = {
    rb"\s*\Z": "empty",
    rb"(?i)\s*<(!doctype html|html)": "a web page",
    rb"(?s)\s*<(\?xml|svg|graphml|gexf)": "XML, such as a graph or a picture",
    rb"%PDF": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8": "a picture",
}


def pieces_of(opened: Opened, options: ReadOptions, size: int) -> Iterator[Piece]:
    head = opened.head
    if re.match(rb"\s*window\.YTD\.", head):
        raise InputError(
            f"{opened.name} is part of a personal X archive, which cannot give cascades: it holds "
            "one account's posts, and names neither the posts that it retweeted nor who retweeted "
            "it. Give a collection made through the API or Zeeschuimer."
        )
    for pattern, what in _REFUSED.items():
        if re.match(pattern, head):
            raise UnrecognisedError(f"{opened.name} is {what}.")
    for pattern, what in _UNRELATED.items():
        if re.match(pattern, head) and (what != "empty" or _is_blank(opened)):
            raise UnrelatedError(f"{opened.name} is {what}. Give a file of posts or follows.")
    if opened.is_columnar:
        yield from read_columnar(opened, size)
    elif opened.is_workbook:
        for sheet, cells in read_sheets(opened):
            if cells.height:
                yield sheet_rows(f"{opened.name}, sheet {sheet}", cells, options.columns)
    elif json_text.looks_like_json(head):
        yield from _json_pieces(opened, options, min(size, JSON_BYTES))
    elif looks_like_casflow(head):
        yield from read_casflow(opened, size)
    elif re.match(rb"[^\n\0-\x08]*+[\0-\x08]", head):
        raise UnrecognisedError(
            f"{opened.name} is binary data of no known format. If it is text, name its encoding, "
            "as in --encoding utf-16-le."
        )
    else:
        # Each short cell takes several times its length in memory.
        yield from read_delimited(opened, size // 2, options.columns)


def _is_blank(opened: Opened) -> bool:
    while data := opened.stream.read(JSON_BYTES):
        if not data.isspace():
            raise UnrecognisedError(f"{opened.name} begins with pages of blanks. Remove them.")
    return True


def _json_pieces(opened: Opened, options: ReadOptions, size: int) -> Iterator[Piece]:
    name, by_line = opened.name, json_text.has_a_record_a_line(opened.head)
    unit = "line" if by_line else "record"
    contents = (json_text.split_lines if by_line else json_text.split_document)(opened, size)
    if (first := next(contents, None)) is None:
        raise UnrelatedError(f"{name} is an empty JSON array. Give a file of posts or follows.")
    platform = _platform(name, lines_of(name, first), options)
    contents = chain([first], contents)
    if platform:
        yield from (Chunk(name, platform, part, unit, at == 0) for at, part in enumerate(contents))
        return

    def numbered() -> Iterator[tuple[bytes, int]]:
        line = 1
        for content in contents:
            yield (data := content_of(name, content)), line
            line += data.count(b"\n")

    several = map if len(first) < size else in_threads
    yield from several(lambda part: json_rows(name, part[0], unit, part[1]), numbered())


def _platform(name: str, lines: Iterator[bytes], options: ReadOptions) -> str | None:
    """The format of the file's first records, or None for a table of its own design."""
    asides, others = [], 0
    start = ""
    for line in islice(filter(bytes.strip, lines), _RECORDS_TRIED):
        start = start or shown(line[:80].decode(errors="replace").strip())
        try:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                record = parse(line)
                named = set(options.columns.values())
                if named and isinstance(record, dict) and named <= record.keys():
                    return None
                if (format := recognise(record)) is None:
                    others += 1
                elif format.record:
                    return format.name
                else:
                    asides.append(format.name)
        except RecursionError:
            raise too_deep(name) from None
    if not asides and not others:
        raise UnrecognisedError(
            f"{name} seems to be JSON, but its first records are broken or cut off (line 1: "
            f"{start}). Copy or export it again, as UTF-8 or with --encoding."
        )
    return asides[0] if len(asides) > others else None
