"""`collect` and `watch`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cascadence.cli.commands import command, group
from cascadence.cli.options import Model
from cascadence.cli.output import Output, Printing

if TYPE_CHECKING:
    from cascadence.base.files import PathLike
    from cascadence.collecting.result import Collected
    from cascadence.collecting.services import Services
    from cascadence.collecting.session import Watched

app = group()


def _address(name: str, what: str) -> Any:
    return Option(metavar="URL", help=f"{what}  [env: CASCADENCE_{name}]")


BlueskyApi = Annotated[str | None, _address("BLUESKY_API", "Bluesky's public API.")]


def _services(**settings: Any) -> "Services":
    from cascadence.collecting.services import Services

    return Services(**{name: value for name, value in settings.items() if value is not None})


@dataclass
class Collecting:
    quotes: Annotated[bool, Option("--quotes", help="Also collect quotes of the post.")] = False
    following: Annotated[
        bool | None,
        Option(
            "--following/--no-following",
            help="Collect who follows whom.  [default: on Bluesky, and not on X]",
            show_default=False,
        ),
    ] = None
    budget: Annotated[
        str | None,
        Option(metavar="DOLLARS", help="The most to spend on X, over all runs for this post."),
    ] = None
    refresh: Annotated[
        bool, Option("--refresh", help="Ask again for replies that an earlier run saved.")
    ] = False
    concurrency: Annotated[
        int | None, Option(metavar="N", help="Requests at once.  [default: 8]")
    ] = None
    timeout: Annotated[
        str | None, Option(metavar="DURATION", help="Patience with one request.  [default: 30s]")
    ] = None
    bluesky_api: BlueskyApi = None
    backlinks: Annotated[str | None, _address("BACKLINKS", "The backlink index.")] = None
    plc_directory: Annotated[str | None, _address("PLC_DIRECTORY", "The DID directory.")] = None
    trusted_pds: Annotated[
        str | None, _address("TRUSTED_PDS", "Your own data server, if it is not public HTTPS.")
    ] = None
    x_api: Annotated[str | None, _address("X_API", "X's API.")] = None

    @property
    def given(self) -> bool:
        return any(getattr(self, field.name) is not field.default for field in fields(Collecting))

    def collect(self, url: str, folder: "PathLike") -> "Collected":
        from cascadence.collecting.collect import collect

        settings = {field.name: getattr(self, field.name) for field in fields(Collecting)}
        own = ("quotes", "following", "budget", "refresh")
        options = {name: settings.pop(name) for name in own}
        return collect(url, folder, **options, services=_services(**settings))


@command(app, example="cascadence collect https://bsky.app/profile/HANDLE/post/KEY -o cascade")
def collect(
    url: Annotated[str, Argument(metavar="URL", help="A post on Bluesky or X.")],
    folder: Annotated[
        str, Option("-o", "--output", metavar="FOLDER", help="Write events and follows here.")
    ],
    collecting: Collecting,
    printing: Printing,
) -> None:
    """Fetch a post's cascade from Bluesky or X.

    Bluesky needs no login. X needs --budget, and a bearer token in X_BEARER_TOKEN. If a run is cut
    short, the same command goes on where it stopped.
    """
    printing.show(collecting.collect(url, folder).summary())


@command(
    app,
    example="cascadence watch --word flood --alert 500 --record floods\n"
    "cascadence watch --replay floods -o risers.csv",
)
def watch(
    output: Output,
    replay: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Play a recording (file, folder or glob), not the stream."),
    ] = None,
    record: Annotated[
        str | None, Option(metavar="FOLDER", help="Keep the events, for any command to read.")
    ] = None,
    word: Annotated[
        list[str] | None,
        Option("--word", "--words", metavar="WORD,...", help="Only posts with one of these."),
    ] = None,
    account: Annotated[
        list[str] | None,
        Option("--account", "--accounts", metavar="NAME,...", help="Only posts by one of these."),
    ] = None,
    alert: Annotated[
        int | None,
        Option(metavar="N", help="Print a JSON line when a cascade is likely to reach N reposts."),
    ] = None,
    horizon: Annotated[
        str | None, Option(metavar="DURATION", help="The age to forecast to.  [default: 24h]")
    ] = None,
    model: Model = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="Start here; the stream keeps about 36 hours.")
    ] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Stop at this time.")] = None,
    duration: Annotated[
        str | None, Option(metavar="DURATION", help="Stop after this long.")
    ] = None,
    memory: Annotated[
        str | None, Option(metavar="SIZE", help="Keep within this much memory.  [default: 500MB]")
    ] = None,
    jetstream: Annotated[
        list[str] | None, _address("JETSTREAM", "A Jetstream server, v1 or v2.")
    ] = None,
    bluesky_api: BlueskyApi = None,
) -> None:
    """Follow Bluesky live: the fastest risers, and how far they will go.

    Stop it with Ctrl-C, which prints the last table and writes -o.
    """
    import json

    from cascadence.base.errors import SettingError
    from cascadence.collecting.watch import watch

    if replay and jetstream:
        raise SettingError("--replay plays a file in place of --jetstream. Give one of the two.")
    output.check()

    def print_alert(line: dict[str, Any]) -> None:
        print(json.dumps(line), file=sys.stderr if output.as_json else sys.stdout, flush=True)

    with _live_table() if sys.stderr.isatty() else nullcontext() as show:
        watched = watch(
            replay=replay or None,
            record=record,
            words=_split(word),
            accounts=_split(account),
            alert=alert,
            horizon=horizon,
            model=model,
            since=since,
            until=until,
            duration=duration,
            memory=memory,
            on_alert=print_alert,
            on_update=show,
            services=_services(jetstream=jetstream or None, bluesky_api=bluesky_api),
        )
    summary = watched.summary()
    # Alerts are for another program to read, so nothing else may share their stream.
    with redirect_stdout(sys.stderr if alert and not output.as_json else sys.stdout):
        if output.output or output.as_json:
            output.table(watched.risers, *summary.sentences, **summary.facts)
        else:
            output.show(summary)


def _split(values: list[str] | None) -> list[str]:
    return [part for value in values or [] for part in value.split(",")]


@contextmanager
def _live_table() -> Iterator[Callable[["Watched"], None]]:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    # Alerts that go to the same terminal must appear above the table, and unbroken.
    live = Live(
        console=Console(file=sys.stderr, soft_wrap=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )

    def show(watched: "Watched") -> None:
        lines = Text(str(watched.glance())).split()
        for line in lines:
            line.truncate(live.console.width, overflow="ellipsis")
        live.update(Text("\n").join(lines), refresh=True)

    with live:
        yield show
