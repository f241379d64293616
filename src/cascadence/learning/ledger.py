"""Running statistics by key, read as they stood at any point in a stream of entries."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats, Integers, Keys, kernel, prefetch
from cascadence.base.hashing import find_keys

NOBODY = np.uint64(0)
"""The key of an unknown. Its entries are dropped, and it reads as blank."""

RECORD = np.dtype(
    [
        ("key", "u8"),
        ("tag", "u8"),  # the latest tag that an entry carried
        ("last", "f8"),  # time of the latest entry
        ("span", "f4"),  # seconds from the first entry to the latest
        ("gap", "f4"),  # seconds between the latest two
        ("count", "f4"),
        ("positive", "f4"),  # entries with a value above zero
        ("total", "f4"),
        ("squares", "f4"),
        ("peak", "f4"),
        ("recent", "f4"),  # mean value, with most weight on the latest few entries
        ("fast", "f4"),  # entries, fading with time, as of `last`
        ("slow", "f4"),
    ]
)
# A 32-bit float can count no further, so the sums are halved here and keep their ratios.
_LARGEST_COUNT = 2**24
_LEAD = 8


def look_up(table: pl.DataFrame, keys: Keys, missing: Any) -> dict[str, np.ndarray]:
    """For each of the keys, the other columns of a table that is in the order of its ``key``."""
    rows = find_keys(table["key"].to_numpy(), keys)
    found = np.flatnonzero(rows >= 0)
    columns = {}
    for column in table.drop("key")[rows[found]]:
        values = column.to_numpy()
        columns[column.name] = np.full(len(keys), missing, values.dtype)
        columns[column.name][found] = values
    return columns


@dataclass(frozen=True)
class Fading:
    """Seconds in which the two fading counts fall by a factor e, and a silent key is forgotten."""

    fast: float
    slow: float
    memory: float = np.inf


class Ledger:
    """Results depend on the order of entries alone, not on how they are divided among calls."""

    _records: np.ndarray
    _index: Integers
    _count: int

    def __init__(self, fading: Fading, stored: pl.DataFrame | None = None) -> None:
        self.fading = fading
        self._hold(np.zeros(0, RECORD) if stored is None else stored.to_numpy(structured=True), 0)

    @property
    def bytes(self) -> int:
        return self._count * RECORD.itemsize + self._index.nbytes

    def replay(
        self,
        keys: Keys,
        times: Floats,
        values: np.ndarray | None,
        asked: Keys,
        after: Integers,
        tags: Keys | None = None,
    ) -> np.ndarray:
        """Add entries. Give the record of each ``asked`` key once ``after`` of them were added.

        >>> ann, times = np.ones(2, np.uint64), np.array([0.0, 60.0])
        >>> Ledger(Fading(60, 600)).replay(ann, times, None, ann, np.array([0, 2]))["count"]
        array([0., 2.], dtype=float32)
        """
        if self._count + len(keys) >= len(self._records):
            self._hold(self._remembered(times[0]) if len(keys) else self._held, len(keys))
        found = np.zeros(len(asked), RECORD)
        self._count = _replay(
            self._records,
            self._index,
            self._count,
            np.array(keys, np.uint64),
            np.array(times, np.float64),
            np.zeros(len(keys)) if values is None else np.array(values, np.float64),
            np.zeros(len(keys), np.uint64) if tags is None else np.array(tags, np.uint64),
            np.array(asked, np.uint64),
            np.array(after, np.int64),
            np.argsort(after, kind="stable"),
            found,
            float(self.fading.fast),
            float(self.fading.slow),
            float(self.fading.memory),
        )
        return found

    def read(self, asked: Keys) -> np.ndarray:
        return self.replay(asked[:0], np.empty(0), None, asked, np.zeros(len(asked), np.int64))

    def store(self, now: float) -> pl.DataFrame:
        records = self._remembered(now)
        return pl.from_numpy(records[np.argsort(records["key"])])

    @property
    def _held(self) -> np.ndarray:
        return self._records[1 : self._count + 1]

    def _remembered(self, now: float) -> np.ndarray:
        held = self._held
        return (
            held if np.isinf(self.fading.memory) else held[now - held["last"] <= self.fading.memory]
        )

    def _hold(self, records: np.ndarray, more: int) -> None:
        """Record 0 stays blank, so that an empty place in the index points at a blank."""
        self._count = len(records)
        self._records = np.zeros(2 * (self._count + more + 1), RECORD)
        self._records[1 : self._count + 1] = records
        self._index = np.zeros(1 << (3 * len(self._records) // 2).bit_length(), np.uint32)
        mask = np.uint64(len(self._index) - 1)
        waiting = np.arange(1, self._count + 1, dtype=np.uint32)
        places = records["key"] & mask
        while len(waiting):
            free = self._index[places] == 0
            self._index[places[free]] = waiting[free]
            lost = self._index[places] != waiting
            waiting, places = waiting[lost], (places[lost] + np.uint64(1)) & mask


@kernel
def _replay(
    records: np.ndarray,
    index: Integers,
    count: int,
    keys: Keys,
    times: Floats,
    values: Floats,
    tags: Keys,
    asked: Keys,
    after: Integers,
    order: Integers,
    found: np.ndarray,
    fast: float,
    slow: float,
    memory: float,
) -> int:
    mask = len(index) - 1
    entry = question = 0
    for _ in range(len(keys) + len(asked)):
        # A large ledger is mostly waiting for memory, so ask early for what is soon needed.
        for lead in (_LEAD, 2 * _LEAD):
            entering = keys[entry + lead] if entry + lead < len(keys) else NOBODY
            asking = asked[order[question + lead]] if question + lead < len(asked) else NOBODY
            for place in (np.int64(entering) & mask, np.int64(asking) & mask):
                if lead == _LEAD:
                    # A record may lie across two cache lines.
                    prefetch(records, index[place])
                    prefetch(records, index[place] + 1)
                else:
                    prefetch(index, place)
        reading = question < len(asked) and after[order[question]] <= entry
        key = asked[order[question]] if reading else keys[entry]
        place = np.int64(key) & mask
        while index[place] != 0 and records[index[place]]["key"] != key:
            place = (place + 1) & mask
        if reading:
            found[order[question]] = records[index[place]]
            question += 1
            continue
        time, value, tag = times[entry], values[entry], tags[entry]
        entry += 1
        if key == 0:
            continue
        if index[place] == 0:
            count += 1
            index[place] = count
        record = records[index[place]]
        if record["count"] == 0 or time - record["last"] > memory:
            records[index[place]] = records[0]
            record["key"] = key
            record["last"] = time
        gap = time - record["last"] if time > record["last"] else 0.0
        record["last"] += gap
        record["span"] += gap
        record["gap"] = gap
        record["count"] += 1
        record["positive"] += value > 0
        record["total"] += value
        record["squares"] += value * value
        if value > record["peak"]:
            record["peak"] = value
        record["recent"] += (value - record["recent"]) / (
            record["count"] if record["count"] < 4 else 4.0
        )
        record["fast"] = record["fast"] * np.exp(-gap / fast) + 1
        record["slow"] = record["slow"] * np.exp(-gap / slow) + 1
        if record["count"] == _LARGEST_COUNT:
            record["count"] /= 2
            record["positive"] /= 2
            record["total"] /= 2
            record["squares"] /= 2
        if tag != 0:
            record["tag"] = tag
    return count
