"""Progress bars. They are drawn only inside :func:`showing_progress`, and only for slow steps."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Timer
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")

_PATIENCE_SECONDS = 1.0
_display: ContextVar["Progress | None"] = ContextVar("display", default=None)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Draw the progress of the block's steps on standard error."""
    from rich.console import Console
    from rich.progress import Progress

    display = Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=False, get_time=time.monotonic
    )
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
        if display.live.is_started:
            display.stop()


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """One step of work. Call the given function with each amount done, out of ``total``."""
    display = _display.get()
    if display is None:
        yield lambda amount: None
        return
    task = display.add_task(label, total=total)
    reveal = Timer(_PATIENCE_SECONDS, display.start)
    reveal.start()
    try:
        yield lambda amount: display.advance(task, amount)
    finally:
        reveal.cancel()
        reveal.join()
        display.remove_task(task)
        if not display.tasks and display.live.is_started:
            display.stop()


def tracked(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    """The items, each counted as done when the next one is asked for."""
    with progress(label, total) as advance:
        for item in items:
            yield item
            advance(1)
