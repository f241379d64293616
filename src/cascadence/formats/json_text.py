"""Cutting JSON text into chunks with one record on each line, whatever its layout."""

import re
from collections.abc import Iterator

import msgspec

from cascadence.base.errors import InputError
from cascadence.formats.faults import LONGEST_RECORD, too_deep, too_long
from cascadence.formats.opening import Opened

_BETWEEN_RECORDS = re.compile(rb"[\s,\[\]]*")
_SKIM = msgspec.json.Decoder(msgspec.Raw)
_MASKS = {b"NaN": b"111", b"Infinity": b"1" * 8, rb"\ud": rb"\u0", rb"\uD": rb"\u0"}
_MENDABLE = re.compile(b"|".join(map(re.escape, _MASKS)))


def looks_like_json(head: bytes) -> bool:
    """Also true if the first line is the tail of a record, as splitting a file by size leaves."""
    return bool(re.match(rb'\s*(\{\s*("|\}|$)|\[\s*([\[{\]]|$))|[^\n]*\n\s*\{\s*"[^"\n]+":', head))


def has_a_record_a_line(head: bytes) -> bool:
    first, _, rest = head.lstrip().partition(b"\n")
    first = first.rstrip()
    if first.startswith(b"["):
        return first.endswith(b"]") and bool(rest.strip())
    return not rest or (first.endswith(b"}") and not rest.startswith(b",")) or rest[:1] == b"{"


def split_lines(opened: Opened, size: int) -> Iterator[bytes | range]:
    """Whole lines. Of a long plain file only their places are given, so that it is read once."""
    stream = opened.stream
    end = opened.path.stat().st_size if opened.path else 0
    if end <= size:
        yield from iter(lambda: opened.whole_lines(end or size), b"")
        return
    while (start := stream.tell()) < end:
        stream.seek(min(start + size, end))
        opened.rest_of_line()
        yield range(start, stream.tell())


def split_document(opened: Opened, size: int) -> Iterator[bytes]:
    """The records of arrays and of indented JSON, without ever holding the whole file."""
    data, done = b"", 0
    while True:
        more = opened.stream.read(max(size, len(data)))
        data += more
        records, rest = _whole_records(data, opened.name, done)
        done += len(records)
        data = data[rest:]
        if len(data) > LONGEST_RECORD:
            raise too_long(opened.name)
        # What is left at the end was cut off, and is counted as such by the decoder.
        records += [data] if data and not more else []
        if records:
            yield b"\n".join(record.replace(b"\n", b"") for record in records) + b"\n"
        if not more:
            return


def _whole_records(data: bytes, name: str, done: int) -> tuple[list[bytes], int]:
    records: list[bytes] = []
    view, start, masked = memoryview(data), 0, False
    while (start := _BETWEEN_RECORDS.match(data, start).end()) < len(data):  # type: ignore[union-attr]
        try:
            _SKIM.decode(view[start:])
            end = len(data)
        except RecursionError:
            raise too_deep(name) from None
        except msgspec.DecodeError as error:
            # msgspec has no way to stop after one value, but says where that value ended.
            if trailing := re.search(r"trailing characters \(byte (\d+)\)", str(error)):
                end = start + int(trailing[1]) - 1
            elif "truncated" in str(error):
                break
            elif not masked:
                # The decoder mends these faults later; here they need only keep their length.
                view, masked = memoryview(_MENDABLE.sub(lambda found: _MASKS[found[0]], data)), True
                continue
            else:
                raise InputError(
                    f"{name} is damaged in record {done + len(records) + 1:,} ({error}). Mend or "
                    "remove that record; with one record on each line, the rest would be read."
                ) from None
        records.append(data[start:end])
        start = end
    return records, start
