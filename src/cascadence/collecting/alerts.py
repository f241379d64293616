"""Saying once, of each cascade, that it is likely to pass a size."""

import math
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from cascadence.collecting.addresses import web_address
from cascadence.collecting.risers import FORECASTS, Forecaster
from cascadence.collecting.tracker import Cascade

Alert = dict[str, Any]

_LEAST_EVIDENCE = 5
_GROWTH_BETWEEN_CHECKS = 1.05
_BATCH_SECONDS = 5
# A batch costs as much as hundreds of events, so a long replay of a thin stream must ration them.
_FREE_BATCHES, _EVENTS_FOR_A_BATCH = 300, 2000
# A cascade with this share of the size that has grown by this factor does not wait its turn.
_URGENT_SHARE, _URGENT_GROWTH = 0.05, 1.25


class Alerts:
    """Each cascade is forecast again as it grows, in batches timed by the stream's own clock."""

    def __init__(
        self, size: int, forecaster: Forecaster, tell: Callable[[Alert], object] | None
    ) -> None:
        self._size, self._forecaster, self._tell = size, forecaster, tell
        self._least = min(size, max(_LEAST_EVIDENCE, size // 100))
        self._waiting: dict[str, Cascade] = {}
        self.latest: deque[Alert] = deque(maxlen=1000)
        self._deadline = math.inf
        self._batches = 0
        self._urgent = False

    def check_if_due(self, now: float, time: float, events: int) -> None:
        """Call this before each event, with its time and the number of events so far."""
        if time >= self._deadline and (
            self._urgent or self._batches < _FREE_BATCHES + events // _EVENTS_FOR_A_BATCH
        ):
            self._batches += 1
            self.check(now)

    def consider(self, cascade: Cascade, now: float) -> None:
        if cascade.wanted and cascade.observed >= max(self._least, cascade.next_check):
            self._waiting[cascade.root] = cascade
            self._deadline = min(self._deadline, now + _BATCH_SECONDS)
            overdue = max(cascade.next_check * _URGENT_GROWTH, self._size * _URGENT_SHARE)
            self._urgent |= cascade.observed >= min(overdue, self._size)

    def check(self, now: float) -> None:
        cascades = [cascade for cascade in self._waiting.values() if cascade.is_shown]
        self._waiting, self._deadline, self._urgent = {}, math.inf, False
        if not cascades:
            return
        rows = self._forecaster.table(cascades, now).iter_rows(named=True)
        for cascade, row in zip(cascades, rows, strict=True):
            if row["predicted"] < self._size:
                cascade.next_check = min(cascade.observed * _GROWTH_BETWEEN_CHECKS, self._size)
                continue
            cascade.next_check = math.inf
            self.latest.append(
                {name: row[name] for name in ("root", *FORECASTS)}
                | {
                    "size": self._size,
                    "time": datetime.fromtimestamp(now, UTC).isoformat(),
                    "horizon": row["horizon"].isoformat(),
                    "url": web_address(cascade.root),
                    "text": cascade.text,
                }
            )
            if self._tell:
                self._tell(self.latest[-1])
