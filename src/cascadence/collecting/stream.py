"""Bluesky's Jetstream, followed across dropped connections from where it left off."""

import logging
import time
from collections.abc import Callable, Generator
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlencode, urlsplit

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from cascadence.collecting.client import backoff
from cascadence.collecting.feed import Feed, Item
from cascadence.collecting.recording import Gap
from cascadence.collecting.services import ServiceError, Services
from cascadence.formats.platforms.bluesky import POST, REPOST

_REWIND_SECONDS = 5
_IDLE_SECONDS = 0.5
_FIRST_ATTEMPTS = 6
_log = logging.getLogger("cascadence")


class Stream:
    def __init__(
        self, services: Services, feed: Feed, since: float | None, on_gap: Callable[[Gap], None]
    ) -> None:
        self._services, self._feed, self._since, self._on_gap = services, feed, since, on_gap
        # A sequence number means something only to the server that gave it.
        self._numbered_by: str | None = None

    def items(self) -> Generator[Item | None, None, None]:
        """Each new event, without end; and None now and then while there is none."""
        addresses = self._services.jetstreams
        failures = turn = 0
        has_connected = False
        while True:
            address = addresses[turn % len(addresses)]
            before = self._feed.last
            try:
                with self._connect(address) as connection:
                    has_connected = True
                    yield from self._read(connection, address)
                reason = "it went silent"
            except (OSError, EOFError, WebSocketException) as error:
                if self._was_refused_its_number(error, address):
                    continue
                reason = str(error) or type(error).__name__
            failures = 1 if self._feed.last is not before else failures + 1
            if not has_connected and failures >= _FIRST_ATTEMPTS:
                raise ServiceError(
                    f"Cannot reach Jetstream at {urlsplit(address).hostname} ({reason}). Check "
                    "the connection, or name another server with --jetstream."
                )
            if has_connected:
                _log.info("Lost Jetstream (%s). Reconnecting.", reason)
            turn += failures > 1
            resume = time.monotonic() + backoff(failures)
            while (rest := resume - time.monotonic()) > 0:
                yield None
                time.sleep(min(rest, _IDLE_SECONDS))

    def _was_refused_its_number(self, error: Exception, address: str) -> bool:
        refused = isinstance(error, InvalidStatus) and error.response.status_code == 400
        if refused and self._numbered_by == address:
            self._numbered_by = None
            return True
        return False

    def _connect(self, address: str) -> ClientConnection:
        parts = urlsplit(address)
        is_v2 = parts.path.rstrip("/").endswith(".subscribeEvents")
        name = "collections" if is_v2 else "wantedCollections"
        query: list[tuple[str, object]] = [*parse_qsl(parts.query), (name, POST), (name, REPOST)]
        last = self._feed.last
        if is_v2 and last and last.seq and self._numbered_by == address:
            query.append(("cursor", last.seq))
        elif start := last.time - _REWIND_SECONDS if last else self._since:
            query.append(("cursor", round(start * 1e6)))
        path = parts.path if parts.path.strip("/") else "/subscribe"
        return connect(
            parts._replace(path=path, query=urlencode(query)).geturl(),
            user_agent_header=self._services.user_agent,
            open_timeout=self._services.timeout_seconds,
            close_timeout=0.2,
            max_size=16_000_000,
            max_queue=1024,
        )

    def _read(
        self, connection: ClientConnection, address: str
    ) -> Generator[Item | None, None, None]:
        feed, silence, is_first = self._feed, 0.0, True
        # The last event is within what was asked for, so a server that has it starts no later.
        expected = feed.last.time if feed.last else self._since and self._since + _REWIND_SECONDS
        patience = self._services.timeout_seconds
        while silence < patience:
            try:
                raw = connection.recv(_IDLE_SECONDS, decode=False)
            except TimeoutError:
                silence += _IDLE_SECONDS
                yield None
                continue
            silence = 0
            if (event := feed.decode(raw)) is None:
                continue
            if is_first and expected and event.time > expected:
                start = feed.last.time if feed.last else self._since or expected
                self._on_gap(Gap(*(datetime.fromtimestamp(t, UTC) for t in (start, event.time))))
            is_first = False
            if feed.admit(event):
                self._numbered_by = address
                yield event, raw
