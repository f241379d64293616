"""Sending no faster than a service's rate-limit headers allow."""

import logging
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from threading import Condition, Event

from cascadence.base.units import spell_duration
from cascadence.collecting.services import ServiceError

_EARLIEST_STAMP = 1e9
_WAKE_SECONDS = 0.2


class Stopped(Exception):
    """The run is ending, so the request was not sent."""


class Pace:
    """The allowance that the threads share at one service."""

    def __init__(self, name: str, stop: Event, longest_wait: float) -> None:
        self._name, self._stop, self._longest_wait = name, stop, longest_wait
        self._changed = Condition()
        # Until a reply tells the limit, requests go one at a time.
        self._allowance = 1.0
        self._in_flight = 0
        self._window = 0.0
        self._renewal = self._paused_until = self._announced = 0.0

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._changed:
            while not self._is_open():
                self._changed.wait(_WAKE_SECONDS)
            self._in_flight += 1
        try:
            yield
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def _is_open(self) -> bool:
        if self._stop.is_set():
            raise Stopped
        now = time.monotonic()
        if now >= self._renewal:
            self._allowance = max(self._allowance, 1)
        opening = max(self._paused_until, self._renewal if self._allowance < 1 else 0)
        if opening - now > self._longest_wait:
            raise ServiceError(f"{self._name} asks for a wait of {spell_duration(opening - now)}.")
        if opening - now > 5 and now >= self._announced:
            self._announced = opening
            logging.getLogger("cascadence").info(
                "Waiting %s for the rate limit of %s.", spell_duration(opening - now), self._name
            )
        return now >= opening and self._in_flight < self._allowance

    def heed(self, status: int, headers: Mapping[str, str], backoff: float) -> None:
        """Take in a reply's headers. A throttled reply that names no wait pauses by ``backoff``."""
        # The server's own clock, where it tells it, so that a wrong one here does no harm.
        server_now = _date(headers.get("date")) or time.time()
        remaining, reset = (
            _number(headers.get(f"ratelimit-{name}") or headers.get(f"x-rate-limit-{name}"))
            for name in ("remaining", "reset")
        )
        delay = _number(headers.get("retry-after"))
        if retry_at := _date(headers.get("retry-after")):
            delay = retry_at - server_now
        if reset is not None and reset < _EARLIEST_STAMP:
            reset += server_now
        if status == 429 and delay is None:
            delay = max(backoff, (reset or 0) - server_now)
        with self._changed:
            now = time.monotonic()
            if delay is not None and status >= 400:
                self._paused_until = max(self._paused_until, now + delay)
            if remaining is None or reset is None:
                if now >= self._renewal and status < 429:
                    self._allowance = math.inf
            elif reset > self._window or now >= self._renewal:
                self._window, self._allowance = reset, remaining
                self._renewal = now + reset - server_now
            elif reset == self._window:
                self._allowance = min(self._allowance, remaining)


def _number(text: str | None) -> float | None:
    with suppress(ValueError):
        if math.isfinite(number := float(text or "")):
            return number
    return None


def _date(text: str | None) -> float | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text or "")
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
