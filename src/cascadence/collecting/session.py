"""One watch in progress: what each event does to the cascades, the recording and the alerts."""

from collections import deque
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from cascadence.base.display import SHOWN_ROWS, Summarised, Summary
from cascadence.base.errors import SettingError
from cascadence.base.units import counted
from cascadence.collecting.alerts import Alert, Alerts
from cascadence.collecting.feed import Change, Feed
from cascadence.collecting.recording import Gap, Recording
from cascadence.collecting.risers import FORECASTS, Forecaster, fastest
from cascadence.collecting.tracker import Cascade, Tracker

_HELD_MESSAGES = 10_000


@dataclass(frozen=True, repr=False)
class Watched(Summarised):
    risers: pl.DataFrame
    """The cascades in memory that have a repost, the fastest first."""
    time: datetime | None
    """Of the latest event, or the given end of a replay."""
    events: int
    duplicates: int
    broken: int
    forgotten: int
    """Quiet cascades that were dropped to keep within memory."""
    gaps: list[Gap]
    alerts: list[Alert]
    """The latest thousand."""
    recorded: int
    recording: Path | None

    def summary(self) -> Summary:
        up_to = f", up to {self.time:%Y-%m-%d %X} UTC" if self.time else ""
        sentences = [f"Watched {counted(self.events, 'event')}{up_to}."]
        counts = {
            "Repeated events, counted once": self.duplicates,
            "Broken messages, skipped": self.broken,
            "Quiet cascades, forgotten to keep within --memory": self.forgotten,
        }
        sentences += [f"{what}: {count:,}." for what, count in counts.items() if count]
        if len(self.gaps) > 3:
            sentences.append(f"There were {len(self.gaps):,} gaps. These are the last three.")
        sentences += map(str, self.gaps[-3:])
        if self.recording:
            sentences.append(f"Recorded {counted(self.recorded, 'event')} in {self.recording}.")
        facts = {**vars(self), "recording": self.recording and str(self.recording)}
        table = facts.pop("risers").head(SHOWN_ROWS).select("root", *FORECASTS, "recent", "text")
        return Summary(sentences, {"": table}, facts)

    def glance(self) -> Summary:
        """The summary for a narrow screen: numbers first, then the text or else the address."""
        table = self.risers.select("recent", *FORECASTS, post=pl.coalesce("text", "root"))
        return Summary(self.summary().sentences, {"": table.head(SHOWN_ROWS)})


class Session:
    def __init__(
        self,
        tracker: Tracker,
        forecaster: Forecaster,
        alerts: Alerts | None,
        recording: Recording | None,
    ) -> None:
        self.feed = Feed()
        self.gaps: list[Gap] = []
        self.events = 0
        self._tracker, self._forecaster = tracker, forecaster
        self._alerts, self._recording = alerts, recording
        self._now = 0.0
        # Reposts that came before their post, whose words will decide whether they are recorded.
        self._held: deque[tuple[Cascade, bytes]] = deque(maxlen=_HELD_MESSAGES)

    def track(self, change: Change) -> Cascade | None:
        if change.time > self._now:
            self._now = change.time
        if change.root is None:
            return self._tracker.delete(change.uri, change.time)
        if change.root == change.uri:
            return self._tracker.post(change.uri, change.time, change.text or "")
        return self._tracker.repost(change.uri, change.time, change.root)

    def take(self, change: Change, raw: bytes) -> None:
        if self._alerts:
            self._alerts.check_if_due(self._now, change.time, self.events)
        self.events += 1
        cascade = self.track(change)
        if self._recording:
            self._record(self._recording, change, raw, cascade)
        if self._alerts and cascade and change.root:
            self._alerts.consider(cascade, self._now)

    def _record(
        self, recording: Recording, change: Change, raw: bytes, cascade: Cascade | None
    ) -> None:
        if not raw:
            raise SettingError("--record keeps Jetstream's messages, and this input has none.")
        if self._tracker.filter.is_open:
            recording.add(raw)
        elif cascade and cascade.wanted:
            if change.uri == change.root and cascade.times and self._tracker.filter.words:
                self._release(recording, cascade)
            recording.add(raw)
        elif cascade and cascade.posted is None:
            self._held.append((cascade, raw))

    def _release(self, recording: Recording, cascade: Cascade) -> None:
        for early in [entry for entry in self._held if entry[0] is cascade]:
            self._held.remove(early)
            recording.add(early[1])

    def note(self, gap: Gap) -> None:
        self.gaps.append(gap)
        if self._recording:
            self._recording.note(gap)

    def end_at(self, time: float) -> None:
        """Take the time from the last event up to this one as silence."""
        self.rest()
        self._now = max(self._now, time)

    def rest(self) -> None:
        """Do now what was waiting for more events."""
        if self._alerts:
            self._alerts.check(self._now)

    def result(self, most: int | None = None) -> Watched:
        cascades = fastest(self._tracker.cascades.values(), self._now, most)
        return Watched(
            risers=self._forecaster.table(cascades, self._now),
            time=datetime.fromtimestamp(self._now, UTC) if self._now else None,
            events=self.events,
            duplicates=self.feed.duplicates,
            broken=self.feed.broken,
            forgotten=self._tracker.forgotten,
            gaps=list(self.gaps),
            alerts=list(self._alerts.latest) if self._alerts else [],
            recorded=self._recording.written if self._recording else 0,
            recording=self._recording.folder if self._recording else None,
        )
