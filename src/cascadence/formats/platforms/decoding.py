"""Recognising records, and decoding chunks of lines into compact rows."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import GenericAlias
from typing import Any

import msgspec

from cascadence.formats.faults import shown, too_deep
from cascadence.formats.platforms import (
    bluesky,
    mastodon,
    twitter_v1,
    twitter_v2,
    twitter_web,
    weibo,
)
from cascadence.formats.platforms.harvest import Chunk, ForeignError, Format, Harvest, UnusableError

BROKEN = "not valid JSON, or cut off"
_CACHED_BYTES = 262_144


def _decline(record: Any, harvest: Harvest) -> None:
    raise ForeignError


def _aside(name: str, *keys: str) -> Format:
    """Sound records that hold nothing of use here."""
    return Format(name, lambda record: record.keys() >= set(keys), None, _decline)


def _is_notice(record: dict[str, Any]) -> bool:
    keys = record.keys() - {"__twarc"}
    is_empty_page = bool(keys) and keys <= {"errors", "meta", "error", "$type", "message"}
    return is_empty_page or (len(keys) == 1 and keys <= twitter_v1.NOTICES)


# Zeeschuimer's and Weibo's records would also pass for Twitter's, so they come first.
_KNOWN = (
    bluesky.JETSTREAM,
    twitter_web.FORMAT,
    weibo.FORMAT,
    mastodon.FORMAT,
    twitter_v1.FORMAT,
    twitter_v2.FORMAT,
    bluesky.API,
    Format("stream notices", _is_notice, None, _decline),
    _aside("Mastodon accounts, which carry no boost times", "acct", "username"),
    _aside("Twitter id lists, with no word of whose list they are", "ids", "next_cursor"),
    _aside("Twitter user profiles", "screen_name", "id_str", "statuses_count", "description"),
)
FORMATS = {format.name: format for format in _KNOWN}


def recognise(record: Any) -> Format | None:
    if isinstance(record, list):
        record = record[0] if record else None
    if not isinstance(record, dict):
        return None
    return next((format for format in _KNOWN if format.recognises(record)), None)


def parse(line: bytes) -> Any:
    """Any JSON value, allowing for Python's NaN, and for the half emoji that a cut text ends in."""
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError:
        return msgspec.json.decode(_NOT_JSON.sub(_mended, line))


def _mended(found: re.Match[bytes]) -> bytes:
    return _HALF_EMOJI.sub(lambda sign: sign[1] or rb"\ufffd", found[1]) if found[1] else b"null"


_NOT_JSON = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity')
_HALF_EMOJI = re.compile(rb"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}")


@cache
def _decoder(name: str) -> "msgspec.json.Decoder[Any]":
    record = FORMATS[name].record or dict
    return msgspec.json.Decoder(record | GenericAlias(list, record), strict=False)


@dataclass
class Decoded:
    """Rows as JSON Lines, which cross between processes and into Polars at little cost."""

    events: bytes = b""
    follows: bytes = b""
    accounts: bytes = b""
    deleted: list[str] = field(default_factory=list)
    edits: dict[str, str] = field(default_factory=dict)
    formats: Counter[str] = field(default_factory=Counter)
    ignored: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    examples: list[tuple[str, int, int, str]] = field(default_factory=list)
    """Of skipped records: the reason, the chunk, the line in it, and a detail."""
    lines: list[int] = field(default_factory=list)
    """The number of lines in each chunk."""
    ends: list[int] = field(default_factory=list)
    """The number of events after each chunk."""


def decode(chunks: list[Chunk], with_quoted: bool) -> Decoded:
    harvest, result = Harvest(with_quoted), Decoded()
    for index, chunk in enumerate(chunks):
        harvest.file = chunk.name
        try:
            _decode_chunk(chunk, index, harvest, result)
        except RecursionError:
            raise too_deep(chunk.name) from None
        result.ends.append(len(harvest.events))
    encode = msgspec.json.Encoder().encode_lines
    result.events = encode([*harvest.events, *harvest.embedded()])
    result.follows, result.accounts = encode(harvest.follows), encode(harvest.accounts)
    result.deleted, result.edits, result.ignored = harvest.deleted, harvest.edits, +harvest.ignored
    return result


def content_of(name: str, content: bytes | range) -> bytes:
    if isinstance(content, bytes):
        return content
    with Path(name).open("rb") as file:
        file.seek(content.start)
        return file.read(len(content))


def lines_of(name: str, content: bytes | range) -> Iterator[bytes]:
    if isinstance(content, bytes):
        yield from io.BytesIO(content)
        return
    with Path(name).open("rb", buffering=_CACHED_BYTES) as file:
        file.seek(content.start)
        # In pieces that stay in the processor's cache; `readlines` stops once past its hint.
        while (left := content.stop - file.tell()) > 0:
            hint = min(left - 1, _CACHED_BYTES)
            if not (lines := file.readlines(hint) if hint else [file.read(1)]):
                return
            yield from lines


def _decode_chunk(chunk: Chunk, index: int, harvest: Harvest, result: Decoded) -> None:
    def credit(name: str) -> None:
        if fresh := len(harvest.events) + len(harvest.follows) - result.formats.total():
            result.formats[name] += fresh

    usual = FORMATS[chunk.format]
    typed, take = _decoder(usual.name).decode, usual.take
    number = 0
    for number, line in enumerate(lines_of(chunk.name, chunk.content), 1):
        try:
            value = typed(line)
            if type(value) is list:
                for record in value:
                    take(record, harvest)
            else:
                take(value, harvest)
        except (ValueError, msgspec.DecodeError, ForeignError, UnusableError):
            credit(usual.name)
            for name, reason, detail in _second_look(line, harvest):
                if name:
                    credit(name)
                    continue
                result.skipped[reason] += 1
                if result.skipped[reason] <= 5:
                    result.examples.append((reason, index, number, detail))
    credit(usual.name)
    result.lines.append(number)


def _second_look(line: bytes, harvest: Harvest) -> Iterator[tuple[str, str, str]]:
    """Take a line that is not the file's usual record, and give each record's format or fault."""
    if not line.strip(b" \t\r\n\0"):
        return
    try:
        value = parse(line.removeprefix(b"\xef\xbb\xbf"))
    except UnicodeDecodeError:
        yield "", "not UTF-8; name the encoding with --encoding", ""
        return
    except msgspec.DecodeError:
        yield "", BROKEN, shown(line[:60].decode(errors="replace").strip())
        return
    for record in value if isinstance(value, list) else [value]:
        format = recognise(record)
        try:
            if format is None:
                raise ForeignError
            if format.record is None:
                harvest.ignored[format.name] += 1
                continue
            format.take(msgspec.convert(record, format.record, strict=False), harvest)
            yield format.name, "", ""
        except ForeignError:
            yield "", "JSON that is no post of a known platform", shown(record)
        except msgspec.ValidationError as error:
            if format is bluesky.JETSTREAM and bluesky.is_of_another_app(record):
                harvest.ignored[bluesky.OTHER] += 1
            else:
                yield "", "a field of the wrong type", str(error)
        except UnusableError as error:
            yield "", str(error), ""
