"""From decoded platform records to batches."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

import polars as pl

from cascadence.formats.clocks import bluesky_time, twitter_time
from cascadence.formats.faults import shown
from cascadence.formats.options import ReadOptions
from cascadence.formats.platforms.decoding import Decoded
from cascadence.formats.platforms.harvest import Account, Chunk, Event, Follow
from cascadence.formats.schema import COUNTS, EVENTS, KIND, ORIGIN, Batch, Tally
from cascadence.formats.times import TimeReader

_ALLOWED_SKEW = timedelta(minutes=2)


def to_batch(chunks: Sequence[Chunk], decoded: Decoded, options: ReadOptions) -> Batch:
    tally = Tally(formats=decoded.formats, ignored=decoded.ignored)
    events, follows = _frame(decoded.events, Event), _frame(decoded.follows, Follow)
    if events is not None:
        events = _finish_events(events, chunks, decoded.ends, options, tally)
    if follows is not None:
        follows = follows.select("follower", "followee", "id", since=_times(follows, options))
    edits = {"id": list(decoded.edits), "first": list(decoded.edits.values())}
    return Batch(
        events=events,
        follows=follows,
        accounts=_frame(decoded.accounts, Account),
        deleted=pl.Series(decoded.deleted, dtype=pl.String) if decoded.deleted else None,
        edits=pl.DataFrame(edits) if decoded.edits else None,
        tally=tally,
    )


def note_faults(
    chunks: Sequence[Chunk], decoded: Decoded, lines_read: Counter[str], tally: Tally
) -> None:
    """Count the skipped records. ``lines_read`` carries each file's place from call to call."""
    before = []
    for chunk, lines in zip(chunks, decoded.lines, strict=True):
        if chunk.first:
            lines_read[chunk.name] = 0
        before.append(lines_read[chunk.name])
        lines_read[chunk.name] += lines
    for reason, count in decoded.skipped.items():
        places = [
            f"{chunks[at].name}, {chunks[at].unit} {before[at] + line}{detail and ': '}{detail}"
            for why, at, line, detail in decoded.examples
            if why == reason
        ]
        tally.skip(reason, places, count)


def _frame(lines: bytes, row: type[Event | Follow | Account]) -> pl.DataFrame | None:
    if not lines:
        return None
    numbers = (*COUNTS, "reshares")
    schema = {name: pl.Int64 if name in numbers else pl.String for name in row.__struct_fields__}
    frame = pl.read_ndjson(lines, schema=schema, ignore_errors=True)
    # Platforms send -1 for a count that is hidden.
    hidden = [name for name in numbers if name in schema and (frame[name] < 0).any()]
    return frame.with_columns(pl.when(pl.col(name) >= 0).then(name) for name in hidden)


def _times(rows: pl.DataFrame, options: ReadOptions) -> pl.Series:
    claimed = TimeReader(replace(options, date_order=options.date_order or "mdy")).read(
        rows["time"]
    )
    if rows["seen"].null_count() == rows.height:
        return claimed
    # A Bluesky client may write any time. One long before the record's arrival is believed only
    # if the record's key agrees, which tells a server's backfill from a backdated post.
    times = rows.select("id", claimed=claimed, seen=TimeReader(options).read(rows["seen"]))
    said, seen = pl.col("claimed"), pl.col("seen")
    earlier = times.select(pl.min_horizontal(said, seen)).to_series()
    early = times.with_row_index().filter(said < seen - _ALLOWED_SKEW)
    agrees = (bluesky_time(pl.col("id")) - said).abs() <= _ALLOWED_SKEW
    backdated = early.filter(~agrees.fill_null(False))
    return earlier.scatter(backdated["index"], backdated["seen"])


def _finish_events(
    rows: pl.DataFrame, chunks: Sequence[Chunk], ends: list[int], options: ReadOptions, tally: Tally
) -> pl.DataFrame:
    events = rows.with_columns(time=_times(rows, options)).cast({"kind": KIND, "origin": ORIGIN})
    if events["time"].has_nulls():
        if all(chunk.format.startswith(("Twitter", "Zeeschuimer")) for chunk in chunks):
            from_id = pl.when(rows["time"].is_null()).then(twitter_time(pl.col("id")))
            observed = pl.col("origin").is_null()
            events = events.with_columns(pl.col("time").fill_null(pl.when(observed).then(from_id)))
        undated = events["time"].is_null() & events["origin"].is_null()
        places = [
            f"{chunks[bisect_right(ends, row)].name}, post {shown(rows['id'][row])}: "
            + shown(rows["time"][row] or "")
            for row in undated.arg_true().head(5)
        ]
        if places:
            tally.skip("no time that can be read", places, int(undated.sum()))
        events = events.filter(~undated)
    linking = ("file", "via_name") if events["file"].null_count() < events.height else ()
    return events.select(*EVENTS, *linking)
