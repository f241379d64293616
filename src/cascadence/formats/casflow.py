"""The ``dataset.txt`` of CasFlow and DeepHawkes: a cascade on each line, as paths of accounts."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import IO, Any
from urllib.parse import unquote

import polars as pl

from cascadence.formats.faults import shown
from cascadence.formats.opening import Opened
from cascadence.formats.schema import TIME, Batch, Tally

_READ = ("id", "user", "time", "root", "parent")
COLUMNS = (*_READ, "origin")
"""What writing needs."""

_SCHEMA = {name: pl.Int64 if name == "time" else pl.String for name in _READ}
_Row = tuple[str, str | None, int, str, str | None]
_LATEST_MICROS = 7e15


def looks_like_casflow(head: bytes) -> bool:
    return bool(re.match(rb"\s*[^\t\n]+\t[^\t\n]+\t[\d.]+\t\d+\t[^\s:]+:[\d.]+(\s|$)", head))


def read_casflow(opened: Opened, size: int) -> Iterator[Batch]:
    number = 0
    # A path of a dozen bytes becomes a row of a hundred.
    while data := opened.whole_lines(size // 8):
        rows: list[_Row] = []
        tally = Tally()
        for line in data.splitlines():
            number += 1
            try:
                rows += _cascade(line.decode()) if line.strip() else []
            except (ValueError, OverflowError):
                place = f"{opened.name}, line {number}: {shown(line[:80].decode(errors='replace'))}"
                tally.skip("not five fields ending in paths such as a/b:seconds", [place])
        tally.formats["CasFlow"] = len(rows)
        events = pl.DataFrame(rows, _SCHEMA, orient="row").cast({"time": TIME})
        yield Batch(events=events, tally=tally)


def _cascade(line: str) -> list[_Row]:
    label, author, posted, _, listed = line.strip().split("\t")
    root = unquote(label)
    pairs = (entry.rsplit(":", 1) for entry in listed.split())
    paths = sorted((float(delay), path.count("/"), path) for path, delay in pairs)
    if not 0 <= (float(posted) + paths[-1][0]) * 1e6 < _LATEST_MICROS or paths[0][0] < 0:
        raise ValueError
    if paths[0][:2] == (0, 0):
        author = paths.pop(0)[2]
    # Of one width, so that ids break ties in order, and agree between files of different lengths.
    ids = [f"{root}.{place:07}r" for place in range(1, len(paths) + 1)]
    # A path that occurs twice is an account that reshared twice: its latest reshare is the parent.
    latest = {path: own for (_, _, path), own in zip(paths[::-1], ids[::-1], strict=True)}
    latest |= {author: root, "": root}
    rows: list[_Row] = [(root, _user(author), round(float(posted) * 1e6), root, None)]
    for (delay, depth, path), own in zip(paths, ids, strict=True):
        above, _, user = path.rpartition("/")
        parent = latest.get(above) or f"{root}.{above}"
        rows.append((own, _user(user), round((float(posted) + delay) * 1e6), root, parent))
        if depth:
            latest[path] = own
    return rows


def _user(name: str) -> str | None:
    """Negative numbers stand in for a hashtag or an unknown account."""
    return None if name[:1] == "-" and name[1:].isdigit() else unquote(name) or None


def _quoted(name: str) -> str:
    return re.sub(r"[\s/:%]", lambda sign: "".join(f"%{b:02X}" for b in sign[0].encode()), name)


def write_casflow(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Events come cascade by cascade, parents first. A reshare with no parent hangs on the root."""
    rows = (
        row
        for frame in frames
        for row in frame.select(
            *(pl.col(name).cast(pl.String) for name in ("root", "id", "parent", "user")),
            pl.col("time").dt.epoch("s"),
            held=pl.col("origin") != "placeholder",
        ).iter_rows()
    )
    for root, events in groupby(rows, itemgetter(0)):
        file.write(_line(root, list(events)).encode())


def _line(root: str, events: list[tuple[Any, ...]]) -> str:
    paths: dict[str, str] = {}
    entries: list[str] = []
    posted = events[0][4]
    for place, (_, own, parent, user, time, held) in enumerate(events, 1):
        name = _quoted(user) if user else str(-place)
        if own == root:
            paths[own] = name
        else:
            paths[own] = f"{paths.get(parent) or paths.setdefault(root, '-1')}/{name}"
        if held or own == root:
            entries.append(f"{paths[own]}:{max(time - posted, 0)}")
    return f"{_quoted(root)}\t{paths[root]}\t{posted}\t{len(entries) - 1}\t{' '.join(entries)}\n"
