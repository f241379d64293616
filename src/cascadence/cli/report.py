"""`report` and `demo`."""

import logging
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cascadence.base.errors import SettingError
from cascadence.cli.collect import Collecting
from cascadence.cli.commands import command, group
from cascadence.cli.options import By, Draws, Seed, TreeOptions
from cascadence.cli.output import Printing
from cascadence.cli.source import Source

if TYPE_CHECKING:
    from cascadence.reporting.page import Page

app = group()


@command(app, example="cascadence demo")
def demo(
    printing: Printing,
    output: Annotated[
        str, Option("-o", "--output", metavar="FOLDER", help="Write here.")
    ] = "cascadence-demo",
    events: Annotated[int, Option(metavar="N", help="Posts and reshares to generate.")] = 40_000,
    seed: Seed = 0,
) -> None:
    """Generate a corpus, and write its report."""
    from cascadence.demonstration import demo

    _announce(demo(output, events=events, seed=seed), str(Path(output, "report.html")), printing)


@command(
    app,
    example="cascadence report tweets.jsonl --follows follows.csv -o report.html\n"
    "cascadence report https://bsky.app/profile/example.org/post/3kabc -o report.html",
)
def report(
    source: Source,
    printing: Printing,
    collecting: Collecting,
    tree_options: TreeOptions,
    output: Annotated[
        str, Option("-o", "--output", metavar="FILE", help="The page to write.")
    ] = "report.html",
    by: By = None,
    draws: Draws = 50,
    title: Annotated[str | None, Option(metavar="TEXT", help="The page's heading.")] = None,
) -> None:
    """Answer all that the data supports, in one web page.

    Given the address of a post on Bluesky or X, it first collects that post's cascade into a
    folder beside the page.
    """
    from cascadence.reporting.page import check_page_name
    from cascadence.reporting.report import report

    check_page_name(output)
    notice = _collect_if_asked(source, collecting, Path(output))
    page = report(
        source.read_all(),
        output,
        by=by,
        since=source.since,
        until=source.until,
        draws=draws,
        title=title,
        notice=notice,
        **{name: value for name, value in asdict(tree_options).items() if value is not None},
    )
    _announce(page, output, printing)


def _collect_if_asked(source: Source, collecting: Collecting, page: Path) -> str:
    """Put collected files in the place of a post's address, and say what was obtained."""
    import polars as pl

    from cascadence.collecting.addresses import is_post_address, parse_post

    inputs = source.inputs or []
    if not any(map(is_post_address, inputs)):
        if collecting.given:
            raise SettingError("Options for collecting apply only when the input is a post's URL.")
        return ""
    if len(inputs) > 1:
        raise SettingError(
            "A post's URL must be the only input. For several posts, run `cascadence collect` on "
            "each, and then report on the files."
        )
    # The folder lasts, so that an interrupted run resumes and nothing is paid for twice.
    name = parse_post(inputs[0]).key.replace(":", "-")
    collected = collecting.collect(inputs[0], page.parent / "cascadence-data" / f"post-{name}")
    source.inputs = [str(collected.events)]
    if collected.follows:
        source.follows = [*(source.follows or []), str(collected.follows)]
    # The cascade was seen up to its collection, so a long silence before then is real.
    latest = pl.read_parquet(collected.events, glob=False).select(pl.max("time")).item()
    source.until = source.until or max(collected.time, latest + timedelta(seconds=1)).isoformat()
    # The last sentence names local files, which have no place in a page that gets shared.
    *obtained, files = collected.summary().sentences
    logging.getLogger("cascadence").info(files)
    return " ".join(obtained)


def _announce(page: "Page", path: str, printing: Printing) -> None:
    from cascadence.base.display import Summary

    summary = page.summary()
    sentences = [*summary.sentences, f"Wrote {path}. Open it in a browser."]
    printing.show(Summary(sentences, facts={"output": path, **summary.facts}))
