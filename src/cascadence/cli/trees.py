"""Commands on trees: trees, shape, spreaders and remove."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cascadence.cli.commands import command, group
from cascadence.cli.options import By, Draws, TreeOptions
from cascadence.cli.output import Output
from cascadence.cli.source import Source

app = group()


@command(app, "cascadence trees tweets.jsonl --follows follows.csv -o trees.gexf")
def trees(
    source: Source,
    choice: TreeOptions,
    output: Output,
    draws: Annotated[
        int, Option(metavar="N", help="Give this many random trees, not the likeliest parents.")
    ] = 0,
) -> None:
    """Who reshared from whom: each reshare's parent, with its probability."""
    output.check()
    found = choice.reconstruct(source.read())
    is_graph = Path(output.output or "").suffix.lower() in (".graphml", ".gexf")
    output.table(found.frames(draws, is_graph), found.rests_on, parents=found.model.name)


@command(app, "cascadence shape tweets.jsonl\ncascadence shape events.csv --by label")
def shape(
    source: Source, choice: TreeOptions, output: Output, by: By = None, draws: Draws = 50
) -> None:
    """Size, depth, breadth and virality of each cascade, or of groups with --by."""
    from cascadence.trees import comparison, shapes

    output.check()
    found = choice.reconstruct(source.read())
    if by:
        compared = comparison.compare(found, by, draws)
        verdicts = compared.summary().sentences
        output.table(compared.table, found.rests_on, *verdicts, parents=found.model.name, by=by)
    else:
        output.table(shapes.shapes_by_size(found, draws), found.rests_on, parents=found.model.name)


@command(app, "cascadence spreaders tweets.jsonl --follows follows.csv -o spreaders.csv")
def spreaders(
    source: Source,
    choice: TreeOptions,
    output: Output,
    draws: Draws = 50,
    top: Annotated[
        int, Option(metavar="K", help="p_top is the chance of being among the first K.")
    ] = 10,
) -> None:
    """Who started cascades, who passed them on, and how sure that is."""
    from cascadence.trees import ranking

    output.check()
    found = choice.reconstruct(source.read())
    output.table(
        ranking.spreader_frames(found, draws, top), found.rests_on, parents=found.model.name
    )


@command(
    app, "cascadence remove tweets.jsonl --top 20\ncascadence remove dump/ --accounts bots.csv"
)
def remove(
    source: Source,
    choice: TreeOptions,
    output: Output,
    accounts: Annotated[
        str | None, Option(metavar="FILE", help="The accounts to remove: ids or handles.")
    ] = None,
    top: Annotated[
        int | None, Option(metavar="K", help="Pick the K accounts whose removal loses the most.")
    ] = None,
    keep_originals: Annotated[
        bool, Option("--keep-originals", help="Remove only the accounts' reshares.")
    ] = False,
    draws: Draws = 50,
) -> None:
    """The reshares that would have been lost without some accounts."""
    from cascadence.formats.inputs import read_accounts
    from cascadence.trees import removal

    output.check()
    listed = read_accounts(accounts, source.encoding) if accounts else None
    found = choice.reconstruct(source.read())
    table = removal.remove(found, listed, top=top, keep_originals=keep_originals, draws=draws)
    total = table.drop("user", "name", strict=False).row(-1, named=True)
    verdict = removal.describe_removal(table)
    output.table(table, found.rests_on, verdict, parents=found.model.name, **total)
