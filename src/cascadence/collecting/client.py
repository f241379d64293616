"""JSON requests that are paced, retried, and never repeated once they have finished."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from threading import Event, Lock
from typing import Any, Protocol, Self, TypeVar

import httpx
import msgspec
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from cascadence.base.progress import progress
from cascadence.collecting.journal import Journal
from cascadence.collecting.pacing import Pace
from cascadence.collecting.public_https import PublicOnly, UnsafeAddress
from cascadence.collecting.services import ServiceError, Services

T = TypeVar("T")
R = TypeVar("R")

FIRST_BACKOFF_SECONDS = 0.5
_ATTEMPTS, _ATTEMPTS_WHEN_THROTTLED = 6, 15
_FAILURES_WHEN_DOWN = 10
_REDIRECTS = 5
_LARGEST_REPLY = 16_000_000
_LONGEST_WAIT, _LONGEST_WAIT_FOR_STRANGERS = 3600, 360
# Answers about the thing that was asked for, which asking again would not change.
_FINAL_REFUSALS = (400, 404, 410)


def backoff(attempt: int) -> float:
    """Seconds to wait after so many failures in a row: doubling, with jitter, up to a minute."""
    return min(FIRST_BACKOFF_SECONDS * 2.0 ** min(attempt - 1, 20), 60) * random.uniform(0.7, 1)


class Refusal(ServiceError):
    """The service answered, and said no."""

    def __init__(self, service: str, status: int, body: bytes) -> None:
        self.status, self.said = status, body[:2000].decode(errors="replace")
        super().__init__(f"{service} refused a request with status {status}: {self.said[:300]}")


class _Passing(Exception):
    """A failure that may pass, so the request is sent again."""


class _Throttled(_Passing):
    pass


@dataclass(frozen=True)
class Service:
    name: str
    address: str
    trusted: bool = True
    """Whether the user chose the address. Any other must be public HTTPS."""
    token: str | None = field(default=None, repr=False)
    limited_with: str | None = None
    """The name of a service whose rate limit this one shares."""


Outcome = tuple[int, bytes]
Send = Callable[[Mapping[str, Any]], Outcome]
Meter = Callable[[Send], Outcome]
"""Stands around each attempt of a paid request, and adds the parameters that set its price."""


class Paged(Protocol):
    @property
    def cursor(self) -> str | None: ...


P = TypeVar("P", bound=Paged)


def pages(fetch: Callable[[str | None], P]) -> Iterator[P]:
    """Each page, until the cursor ends or repeats. An empty page may have more behind it."""
    cursor, used = None, set()
    while True:
        page = fetch(cursor)
        yield page
        cursor = page.cursor
        if not cursor or cursor in used:
            return
        used.add(cursor)


class Client:
    def __init__(
        self, services: Services, journal: Journal | None = None, guard: PublicOnly | None = None
    ) -> None:
        self.services, self._journal = services, journal
        self.sent = self.reused = 0
        self._stop, self._lock = Event(), Lock()
        self._paces: dict[str, Pace] = {}
        self._failures: Counter[str] = Counter()
        headers = {"Accept": "application/json", "User-Agent": services.user_agent}
        timeout = services.timeout_seconds
        self._open = httpx.Client(headers=headers, timeout=timeout)
        self._guarded = httpx.Client(
            headers={**headers, "Accept-Encoding": "identity"},
            timeout=timeout,
            transport=guard or PublicOnly(),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()
        self._guarded.close()

    def each(self, job: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
        """Run a job on every item, several at once. An error lets requests in flight finish."""
        pool = ThreadPoolExecutor(self.services.concurrency)
        try:
            with progress(label, len(items)) as advance:
                futures = [pool.submit(job, item) for item in items]
                for future in futures:
                    # Polars' signal handler keeps Ctrl-C from ending a wait that has no time limit.
                    while not future.done():
                        wait([future], timeout=0.5)
                    future.result()
                    advance(1)
        except BaseException:
            self._stop.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
        return [future.result() for future in futures]

    def is_down(self, service: Service) -> bool:
        """Whether so many requests in a row have failed for good that no more are sent."""
        return self._failures[service.name] >= _FAILURES_WHEN_DOWN

    def _pace(self, service: Service) -> Pace:
        name = service.limited_with or service.name
        patience = _LONGEST_WAIT if service.trusted else _LONGEST_WAIT_FOR_STRANGERS
        return self._paces.setdefault(name, Pace(name, self._stop, patience))

    def get(
        self,
        service: Service,
        path: str,
        parameters: Mapping[str, Any],
        shape: type[T],
        meter: Meter | None = None,
    ) -> T:
        """The reply, from the journal if it is there. Parameters that are None are left out."""
        given = {name: value for name, value in parameters.items() if value is not None}
        request = f"{service.name} {path}?{httpx.QueryParams(given)}"
        if self._journal and (saved := self._journal.reply(request)):
            with self._lock:
                self.reused += 1
            status, body = saved
        else:
            status, body = self._persist(service, path, given, shape, meter)
            if self._journal and (status == 200 or status in _FINAL_REFUSALS):
                self._journal.save(request, status, body)
        if status != 200:
            raise Refusal(service.name, status, body)
        return msgspec.json.decode(body, type=shape)

    def _persist(
        self, service: Service, path: str, given: dict[str, Any], shape: type, meter: Meter | None
    ) -> Outcome:
        if self.is_down(service):
            raise ServiceError(f"{service.name} has stopped answering.")
        pace = self._pace(service)

        def send(attempt: int, extra: Mapping[str, Any]) -> Outcome:
            response, body = self._follow(service, path, {**given, **extra})
            pace.heed(response.status_code, response.headers, backoff(attempt))
            return response.status_code, body

        retrying = Retrying(
            retry=retry_if_exception_type((_Passing, httpx.RequestError)),
            stop=_has_tried_enough,
            wait=lambda state: 0 if _was_throttled(state) else backoff(state.attempt_number),
            sleep=self._rest,
            reraise=True,
        )
        try:
            for attempt in retrying:
                with attempt, pace.turn():
                    sending = partial(send, attempt.retry_state.attempt_number)
                    status, body = meter(sending) if meter else sending({})
                    _require_answer(status, body, shape)
        except (_Passing, httpx.RequestError) as error:
            with self._lock:
                self._failures[service.name] += 1
            reason = _hide(service, str(error).encode()).decode() or type(error).__name__
            raise ServiceError(f"{service.name} did not answer ({reason}).") from None
        self._failures[service.name] = 0
        return status, body

    def _rest(self, seconds: float) -> None:
        self._stop.wait(seconds)

    def _follow(
        self, service: Service, path: str, parameters: Mapping[str, Any]
    ) -> tuple[httpx.Response, bytes]:
        try:
            url = home = httpx.URL(service.address.rstrip("/") + path, params=parameters or None)
            for _ in range(_REDIRECTS):
                at_home = (url.scheme, url.netloc) == (home.scheme, home.netloc)
                if service.token and not at_home:
                    raise ServiceError(
                        f"{service.name} redirects to another host, which must not see the token."
                    )
                response, body = self._exchange(url, service.trusted and at_home, service.token)
                if not response.next_request:
                    return response, _hide(service, body)
                url = response.next_request.url
        except (httpx.InvalidURL, ValueError):
            raise UnsafeAddress(f"{service.name} has no valid address.") from None
        raise ServiceError(f"{service.name} redirects without end.")

    def _exchange(
        self, url: httpx.URL, trusted: bool, token: str | None
    ) -> tuple[httpx.Response, bytes]:
        with self._lock:
            self.sent += 1
        deadline = time.monotonic() + 2 * self.services.timeout_seconds
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        body = bytearray()
        with (self._open if trusted else self._guarded).stream(
            "GET", url, headers=headers
        ) as reply:
            if not trusted and reply.headers.get("content-encoding", "identity") != "identity":
                # A few compressed bytes can unpack to more than the machine's memory.
                raise ServiceError(f"{url.host} compressed its reply without being asked.")
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > _LARGEST_REPLY:
                    raise ServiceError(f"{url.host} sent a reply that is far too large.")
                if time.monotonic() > deadline:
                    raise _Passing("its reply was too slow")
        return reply, bytes(body)


def _require_answer(status: int, body: bytes, shape: type) -> None:
    if status == 429:
        raise _Throttled("it keeps throttling")
    if status >= 500 or status == 408:
        raise _Passing(f"status {status}")
    if status == 200:
        try:
            msgspec.json.decode(body, type=shape)
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            raise _Passing(f"its reply cannot be read: {error}") from None


def _was_throttled(state: RetryCallState) -> bool:
    return state.outcome is not None and isinstance(state.outcome.exception(), _Throttled)


def _has_tried_enough(state: RetryCallState) -> bool:
    most = _ATTEMPTS_WHEN_THROTTLED if _was_throttled(state) else _ATTEMPTS
    return state.attempt_number >= most


def _hide(service: Service, said: bytes) -> bytes:
    """A server that quotes the token back must not get it into a message or the journal."""
    token = (service.token or "").encode()
    # A stand-in as short as a word is no secret, and would match parts of sound replies.
    return said.replace(token, b"[token]") if len(token) >= 8 else said
