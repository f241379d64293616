"""Commands on trees: trees, shape, spreaders and remove."""

from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cascadence.cli.commands import command, group
from cascadence.cli.options import By, Draws, TreeOptions
from cascadence.cli.output import Output
from cascadence.cli.source import Source

if TYPE_CHECKING:
    import polars as pl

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
    """Who reshared from whom, with the probability of each link."""
    output.check()
    found = choice.reconstruct(source.read())
    is_graph = Path(output.output or "").suffix.lower() in (".graphml", ".gexf")
    output.table(
        found.frames(draws, is_graph), *found.summary().sentences, parents=found.model.name
    )


@command(app, "cascadence shape tweets.jsonl\ncascadence shape events.csv --by label")
def shape(
    source: Source, choice: TreeOptions, output: Output, by: By = None, draws: Draws = 50
) -> None:
    """Size, depth, breadth and virality, by cascade or by group."""
    from cascadence.trees import comparison, shapes

    output.check()
    found = choice.reconstruct(source.read())
    if by:
        compared = comparison.compare(found, by, draws)
        verdicts = compared.summary().sentences
        output.table(
            compared.table,
            *found.summary().sentences,
            *verdicts,
            view=_comparison_view,
            parents=found.model.name,
            by=by,
        )
    else:
        output.table(
            shapes.shapes_by_size(found, draws),
            *found.summary().sentences,
            parents=found.model.name,
        )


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
    """Who started cascades, who passed them on, and how surely."""
    from cascadence.trees import ranking

    output.check()
    found = choice.reconstruct(source.read())
    frames = ranking.spreader_frames(found, draws, top)
    leaders = next(frames)
    output.table(
        chain([leaders], frames),
        *found.summary().sentences,
        *ranking.describe_leaders(leaders, top),
        view=_spreader_view,
        parents=found.model.name,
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
    """What would have been lost without some accounts."""
    from cascadence.base.units import counted
    from cascadence.formats.inputs import read_accounts
    from cascadence.trees import removal

    output.check()
    listed = read_accounts(accounts, source.encoding) if accounts else None
    found = choice.reconstruct(source.read())
    table = removal.remove(found, listed, top=top, keep_originals=keep_originals, draws=draws)
    total = table.drop("user", "name", strict=False).row(-1, named=True)
    sentences = [*found.summary().sentences, removal.describe_removal(table)]
    if keep_originals:
        sentences.append("Only their reshares are removed; their own posts stay.")
    elif total["own_originals"]:
        sentences.append(
            f"That includes the cascades of {counted(total['own_originals'], 'post')} that they "
            "wrote. --keep-originals counts only what they passed on."
        )
    output.table(table, *sentences, parents=found.model.name, **total)


def _comparison_view(table: "pl.DataFrame") -> "pl.DataFrame":
    matched = ("matched_difference", "matched_difference_low")
    return _leading_with(table, "group", "measure", "mean", *matched, "difference")


def _spreader_view(table: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    if "rank_best" in table:
        ranks = pl.format("{}-{}", "rank_best", "rank_worst")
        table = table.with_columns(ranks=ranks).drop("rank_best", "rank_worst")
    counts = ("originated", "direct", "downstream", "downstream_low")
    return _leading_with(table, "user", "name", *counts, "p_top", "ranks", "direct_low")


def _leading_with(table: "pl.DataFrame", *names: str) -> "pl.DataFrame":
    """These columns first, since a narrow terminal leaves out the last."""
    return table.select(name for name in dict.fromkeys([*names, *table.columns]) if name in table)
