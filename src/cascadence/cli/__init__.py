"""The command: options and printing only. Libraries load inside commands, so help is quick."""

import io
import logging
import signal
import sys
from contextlib import nullcontext
from importlib import import_module

import typer

from cascadence import __version__
from cascadence.base.errors import CascadenceError
from cascadence.base.progress import showing_progress
from cascadence.cli.commands import group

_TOPICS = ("report", "data", "trees", "parents", "rate", "popularity", "forecast", "collect")


def build_app() -> typer.Typer:
    app = group(
        "Who spread a post, from whom, and how far will it go.\n\n"
        "Start with `cascadence demo`, then `cascadence report tweets.jsonl -o report.html`."
    )
    app.callback()(_main_options)
    for topic in _TOPICS:
        app.add_typer(import_module(f"{__name__}.{topic}").app)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"cascadence {__version__}")
        raise typer.Exit


def _main_options(
    version: bool = typer.Option(
        False, "--version", help="Print the version.", callback=_print_version, is_eager=True
    ),
) -> None:
    pass


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from cascadence.base.display import printable

        # Messages quote users' values, which must not drive the terminal.
        print(*map(printable, record.getMessage().split("\n")), sep="\n", file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    log = logging.getLogger("cascadence")
    log.handlers, log.propagate = [_Terminal()], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # A scheduler's stop must clean up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with showing_progress() if sys.stderr.isatty() else nullcontext():
            build_app()(arguments, prog_name="cascadence")
    except CascadenceError as error:
        log.error("Error: %s", error)
        sys.exit(1)
