"""The cascades of a stream that are worth keeping, within a fixed amount of memory."""

import math
import sys
from array import array
from bisect import bisect_left, bisect_right

from cascadence.collecting.filters import Filter
from cascadence.formats.platforms.bluesky import POST

# Costs in CPython, with the dictionaries that index them, which are copied as they grow.
_CASCADE_BYTES, _REPOST_BYTES = 520, 220
_KEPT_WHEN_FULL = 0.8
_MOST_TIMES = 20_000


class Cascade:
    __slots__ = (
        "counted_from",
        "deleted",
        "earlier",
        "keys",
        "next_check",
        "posted",
        "root",
        "text",
        "times",
        "wanted",
    )

    def __init__(self, root: str, counted_from: float, wanted: bool) -> None:
        self.root = root
        self.counted_from = counted_from
        """Every repost from this time on is in ``times``."""
        self.wanted = wanted
        self.deleted = False
        self.posted: float | None = None
        self.text: str | None = None
        self.times = array("d")
        self.keys = array("q")
        self.earlier = 0
        """Reposts that are counted, and whose times were dropped to save memory."""
        self.next_check = 0.0
        """The size at which an alert is next considered."""

    @property
    def observed(self) -> int:
        return self.earlier + len(self.times)

    @property
    def is_shown(self) -> bool:
        return bool(self.times) and self.wanted and not self.deleted

    @property
    def last(self) -> float:
        return self.times[-1] if self.times else self.posted or self.counted_from

    @property
    def weight(self) -> int:
        return _CASCADE_BYTES + sys.getsizeof(self.text) + _REPOST_BYTES * len(self.times)

    def count_since(self, time: float) -> int:
        return len(self.times) - bisect_left(self.times, time)


class Tracker:
    """Times are Unix seconds. Each method returns the cascade that it changed, if any."""

    def __init__(self, wanted: Filter, room: int) -> None:
        self.cascades: dict[str, Cascade] = {}
        self.forgotten = 0
        self.filter, self._room = wanted, room
        # An undone repost is named by its own address alone, so that must lead to its cascade.
        self._reposts: dict[int, Cascade] = {}
        self._weight = 0
        self._whole_from = math.inf

    def post(self, uri: str, time: float, text: str) -> Cascade | None:
        cascade = self._find(uri, time)
        if cascade is not None and cascade.posted is None:
            self._weight -= cascade.weight
            cascade.posted = time
            cascade.wanted = self.filter.accepts_text(text)
            cascade.text = text if cascade.wanted else None
            self._weight += cascade.weight
        return cascade

    def repost(self, uri: str, time: float, root: str) -> Cascade | None:
        key = hash(uri)
        if key in self._reposts or (cascade := self._find(root, time)) is None:
            return None
        place = bisect_right(cascade.times, time)
        cascade.times.insert(place, time)
        cascade.keys.insert(place, key)
        self._reposts[key] = cascade
        self._weight += _REPOST_BYTES
        if len(cascade.times) > _MOST_TIMES:
            self._shorten(cascade)
        return cascade

    def delete(self, uri: str, time: float) -> Cascade | None:
        key = hash(uri)
        if cascade := self._reposts.pop(key, None):
            place = cascade.keys.index(key)
            del cascade.keys[place], cascade.times[place]
            self._weight -= _REPOST_BYTES
        elif f"/{POST}/" in uri and (cascade := self._find(uri, time)):
            # It stays, so that a repost that arrives late does not bring it back.
            cascade.deleted = True
        return cascade

    def _find(self, root: str, time: float) -> Cascade | None:
        self._whole_from = time if self._whole_from == math.inf else self._whole_from
        if self._weight > self._room:
            self._make_room(time)
        cascade = self.cascades.get(root)
        if cascade is None and self.filter.accepts_author(root):
            cascade = Cascade(root, self._whole_from, wanted=not self.filter.words)
            self.cascades[root] = cascade
            self._weight += cascade.weight
        return cascade

    def _shorten(self, cascade: Cascade) -> None:
        dropped = _MOST_TIMES // 4
        for key in cascade.keys[:dropped]:
            del self._reposts[key]
        del cascade.keys[:dropped], cascade.times[:dropped]
        cascade.earlier += dropped
        cascade.counted_from = cascade.times[0]
        self._weight -= dropped * _REPOST_BYTES

    def _drop(self, cascade: Cascade) -> None:
        for key in cascade.keys:
            del self._reposts[key]
        del self.cascades[cascade.root]
        self._weight -= cascade.weight

    def _make_room(self, now: float) -> None:
        """Forget the longest quiet. A cascade 100 times as large may be quiet 10 times as long."""

        def worth(cascade: Cascade) -> float:
            size = math.sqrt(1 + cascade.observed) if cascade.wanted else 0.001
            return size / (max(now - cascade.last, 0) + 1)

        for cascade in sorted(self.cascades.values(), key=worth):
            if self._weight <= _KEPT_WHEN_FULL * self._room:
                return
            self._drop(cascade)
            if cascade.is_shown:
                self.forgotten += 1
                self._whole_from = max(self._whole_from, cascade.last)
