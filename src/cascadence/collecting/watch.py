"""Following Bluesky as it happens, to notice what is about to spread."""

import logging
import math
import os
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from cascadence.base.display import SHOWN_ROWS
from cascadence.base.errors import InputError, SettingError, require_at_least
from cascadence.base.files import PathLike
from cascadence.base.units import Duration, Moment, to_bytes, to_moment, to_seconds
from cascadence.collecting.addresses import parse_account
from cascadence.collecting.alerts import Alert, Alerts
from cascadence.collecting.bluesky_api import BlueskyApi
from cascadence.collecting.client import Client
from cascadence.collecting.feed import Item
from cascadence.collecting.filters import Filter
from cascadence.collecting.recording import Gap, Recording, recorded_gaps
from cascadence.collecting.replay import posts_of, recorded, replayed
from cascadence.collecting.result import Ledger
from cascadence.collecting.risers import Forecaster
from cascadence.collecting.services import Services
from cascadence.collecting.session import Session, Watched
from cascadence.collecting.stream import Stream
from cascadence.collecting.tracker import Tracker
from cascadence.corpus.reading import as_corpus
from cascadence.forecast import ForecastModel
from cascadence.forecast.prediction import choose_horizon

_LIBRARY_BYTES, _LEAST_BYTES = 280_000_000, 300_000_000
_TICK_SECONDS = 1.0


def watch(
    replay: Any = None,
    *,
    record: PathLike | None = None,
    words: str | Sequence[str] = (),
    accounts: str | Sequence[str] = (),
    alert: int | None = None,
    horizon: Duration | None = None,
    model: ForecastModel | PathLike | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    duration: Duration | None = None,
    memory: str | None = None,
    on_alert: Callable[[Alert], object] | None = None,
    on_update: Callable[[Watched], object] | None = None,
    services: Services | None = None,
) -> Watched:
    """Follow Bluesky's posts and reposts, and forecast the cascades that are rising.

    It returns at ``until``, after ``duration``, at the end of a replay, or when it is interrupted.
    A cascade whose original was never seen is counted from when the watch began.

    Args:
        replay: Files, folders, globs, a table or a corpus to play, in place of the live stream.
        record: A folder in which to keep the events that pass the filters. If it holds a
            recording, the stream resumes from that recording's end.
        words: Only posts with one of these words or phrases, in any case.
        accounts: Only posts by one of these handles or DIDs.
        alert: Tell ``on_alert``, once, of each cascade whose median forecast reaches this size.
        horizon: The age to forecast to: the model's, or 24 hours. For a post that is older
            already, it is counted from now.
        model: A model from :func:`cascadence.forecast.fit`. None is needed.
        since: Start from this time.
        until: See nothing from this time on.
        duration: Stop after this long: by the clock if live, and by the events' times in a replay.
        memory: A bound such as ``"1GB"``. The default is 500 MB.
        on_alert: Called with each alert.
        on_update: Called about once a second with the fastest risers so far.
        services: Addresses and limits, if not the usual ones.
    """
    services = services or Services()
    inputs = [replay] if isinstance(replay, str | os.PathLike) else replay
    start = to_moment(since, "--since").timestamp() if since else None
    end = to_moment(until, "--until").timestamp() if until else math.inf
    if start and start >= end:
        raise SettingError("--until is not after --since. Give a later time.")
    length = math.inf if duration is None else to_seconds(duration, "--duration")
    forecaster = _forecaster(horizon, model)
    if alert is not None:
        require_at_least("--alert", alert, 1)
    wanted = Filter(_several(words), _authors(_several(accounts), services, inputs is None))
    tracker = Tracker(wanted, _room(memory or "500MB"))
    alerts = Alerts(alert, forecaster, on_alert) if alert else None
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        recording = stack.enter_context(closing(Recording(Path(record)))) if record else None
        session = Session(tracker, forecaster, alerts, recording)
        if inputs is None:
            items = _live(session, services, recording, start, end, length)
        else:
            items = _played(session, inputs, wanted, memory, start or -math.inf, end, length)
        next_tick = time.monotonic() + _TICK_SECONDS
        for item in stack.enter_context(closing(items)):
            if item:
                session.take(*item)
            else:
                session.rest()
            if (now := time.monotonic()) >= next_tick:
                if recording:
                    recording.flush()
                if on_update:
                    on_update(session.result(SHOWN_ROWS))
                # However large the table, drawing it takes a small share of the time.
                next_tick = now + max(_TICK_SECONDS, 10 * (time.monotonic() - now))
    session.rest()
    return session.result()


def _live(
    session: Session,
    services: Services,
    recording: Recording | None,
    start: float | None,
    end: float,
    length: float,
) -> Generator[Item | None, None, None]:
    log = logging.getLogger("cascadence")
    if recording and recording.earlier_files and start is None:
        log.info("Resuming from the end of the recording in %s.", recording.folder)
        for change, _ in recorded(recording.earlier_files[-2:], session.feed):
            session.track(change)

    def report(gap: Gap) -> None:
        log.warning("%s", gap)
        session.note(gap)

    deadline = time.monotonic() + length
    with closing(Stream(services, session.feed, start, report).items()) as items:
        for item in items:
            if item and item[0].time >= end:
                if not session.events:
                    raise SettingError("The stream starts after --until. Give an earlier --since.")
                return
            yield item
            if time.monotonic() >= deadline:
                return


def _played(
    session: Session,
    inputs: Any,
    wanted: Filter,
    memory: str | None,
    start: float,
    until: float,
    length: float,
) -> Generator[Item | None, None, None]:
    if isinstance(inputs, list | tuple):
        for gap in (gap for source in inputs for gap in recorded_gaps(Path(source))):
            if gap.end.timestamp() > start and gap.start.timestamp() < until:
                session.note(gap)
        items = replayed(inputs, session.feed, wanted, memory)
    else:
        items = posts_of(as_corpus(inputs), wanted)
    end, reached = until, False
    for item in items:
        if start <= item[0].time < end:
            if not session.events:
                end = min(end, item[0].time + length)
            yield item
        reached |= item[0].time >= end
    if not session.events:
        raise InputError("There is no post or repost to replay in that input and period.")
    if reached or end == until < math.inf:
        session.end_at(end)


def _several(values: str | Sequence[str]) -> Sequence[str]:
    return [values] if isinstance(values, str) else values


def _authors(accounts: Sequence[str], services: Services, is_live: bool) -> list[str]:
    actors = [parse_account(account) for account in accounts]
    handles = [actor for actor in actors if not actor.startswith("did:")]
    if not handles:
        return actors
    if not is_live:
        raise SettingError(
            f"A replay stays offline, and cannot look up {handles[0]}. Give the account's DID."
        )
    with Client(services) as client:
        return client.each(BlueskyApi(client, Ledger()).did, actors, "Looking up handles")


def _forecaster(horizon: Duration | None, model: ForecastModel | PathLike | None) -> Forecaster:
    fitted = None if model is None else ForecastModel.given(model)
    return Forecaster(choose_horizon(horizon, fitted), fitted)


def _room(memory: str) -> int:
    """Bytes for cascades. The rest goes to libraries, and to making the last table."""
    size = to_bytes(memory, "--memory")
    if size < _LEAST_BYTES:
        raise SettingError(f"--memory cannot be {memory}. A watch needs 300MB or more.")
    return (size - _LIBRARY_BYTES) * 2 // 3
