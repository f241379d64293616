"""Files played as if they were the stream."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from cascadence.base.errors import InputError, SettingError
from cascadence.base.files import PathLike
from cascadence.collecting.feed import Change, Feed, Item
from cascadence.collecting.filters import Filter
from cascadence.corpus.corpus import Corpus
from cascadence.corpus.reading import read
from cascadence.forecast.observation import require_clock
from cascadence.formats.json_text import has_a_record_a_line
from cascadence.formats.opening import Opened, list_files, open_file, reading_errors

_BLOCK_BYTES = 1_000_000


def recorded(files: Sequence[Path], feed: Feed) -> Iterator[Item]:
    """The messages in files of a recording."""
    for path in files:
        for opened in open_file(path, None):
            yield from _messages(opened, feed)


def replayed(
    inputs: Sequence[PathLike], feed: Feed, wanted: Filter, memory: str | None
) -> Iterator[Item]:
    """Jetstream's messages as they were recorded; or, failing any, other posts in time order."""
    files = [path for source in inputs for path, _ in list_files(source)]
    others, played = [], False
    for path in files:
        for opened in open_file(path, None):
            if _is_jetstream(opened):
                played = True
                yield from _messages(opened, feed)
            elif opened.head.strip():
                others.append(opened.name)
    if not played:
        yield from posts_of(_read(inputs, memory), wanted)
    elif others:
        names = ", ".join(others[:3])
        logging.getLogger("cascadence").warning("Left out, as not from Jetstream: %s.", names)


def _is_jetstream(opened: Opened) -> bool:
    marked = b'"time_us"' in opened.head or b".subscribeEvents#" in opened.head
    return marked and has_a_record_a_line(opened.head)


def _messages(opened: Opened, feed: Feed) -> Iterator[Item]:
    with reading_errors(opened.name):
        while block := opened.whole_lines(_BLOCK_BYTES):
            for raw in block.split(b"\n"):
                if raw and (change := feed.decode(raw)) and feed.admit(change):
                    yield change, raw
    feed.broken += len(opened.cut_short)


def _read(inputs: Sequence[PathLike], memory: str | None) -> Corpus:
    try:
        return read(inputs, memory=memory)
    except InputError as error:
        remedy = "`watch` has no options for reading: give them to `convert`, and replay its file."
        raise InputError(f"{error} {remedy}") if " --" in str(error) else error from None


def posts_of(corpus: Corpus, wanted: Filter) -> Iterator[Item]:
    """A corpus's events in time order."""
    require_clock(corpus)
    text = ["text"] * corpus.has("text")
    if wanted.words and not text:
        raise SettingError("--word chooses by text, and this input has none.")
    if wanted.authors and not corpus.partitions.count(pl.col("root").str.starts_with("at://")):
        raise SettingError("--account chooses among Bluesky posts, and this input has none.")
    for events in corpus.in_time_order(text):
        rows = events.select("id", pl.col("time").dt.epoch("us") / 1e6, "root", *text)
        for row in rows.iter_rows():
            yield Change(*row), b""
