"""Commands on spread rates: rate fit, rate predict, rate study and simulate."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Option

from cascadence.base.errors import SettingError
from cascadence.cli.commands import command, group
from cascadence.cli.options import By, TreeOptions
from cascadence.cli.output import ModelOutput, Output, Printing
from cascadence.cli.source import Source

if TYPE_CHECKING:
    from cascadence.base.display import Summary

app = group()
rate_app = group("What an audience is worth, in direct reshares.", "rate")
app.add_typer(rate_app)

RateModelName = Annotated[
    str | None,
    Option(
        metavar="FILE|published", help="A model that `rate fit` wrote, or the paper's equation."
    ),
]


@command(rate_app, "cascadence rate fit tweets.jsonl --follows follows.csv -o rate.json")
def fit(
    source: Source,
    choice: TreeOptions,
    output: ModelOutput,
    method: Annotated[
        str,
        Option(
            metavar="count|paper",
            help="A count model of every event, or the 2015 paper's regression, whose default "
            "parents are least-followed.",
        ),
    ] = "count",
    features: Annotated[
        str | None,
        Option(
            metavar="LIST",
            help="For --method paper: any of followers,friends,posts,time.  "
            "[default: followers,friends]",
        ),
    ] = None,
) -> None:
    """Fit how many direct reshares a post or reshare gets."""
    from cascadence.spread import rate

    output.model(rate.fit(source.read(), method, features=features, **asdict(choice)))


@command(rate_app, "cascadence rate predict posts.csv --model rate.json -o expected.csv")
def predict(source: Source, output: Output, model: RateModelName = None) -> None:
    """The direct reshares that each event can expect, with an 80% interval."""
    from cascadence.spread import rate

    output.check()
    loaded = rate.load(model)
    caution = loaded.notes[:2] if loaded.method != "count" else []
    output.table(rate.predictions(source.read(), loaded), *caution, method=loaded.method)


@command(rate_app, "cascadence rate study tweets.jsonl --follows follows.csv -o study/")
def study(
    source: Source,
    printing: Printing,
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="FOLDER", help="Write the page, tables and figures here."),
    ] = None,
    by: By = None,
    sets: Annotated[
        int | None,
        Option(metavar="N", help="How many data sets.  [default: 5 cascades, or 10 groups]"),
    ] = None,
    figures: Annotated[
        list[str] | None,
        Option("--figures", "--format", metavar="svg|png|pdf", help="Repeatable.  [default: svg]"),
    ] = None,
    rank_by: Annotated[
        str | None, Option(metavar="followers|friends", help="What Rules 2 and 3 compare.")
    ] = None,
    ignore_recorded: Annotated[
        bool, Option("--ignore-recorded", help="Apply the rules even where parents are recorded.")
    ] = False,
    seed: Annotated[int, Option(metavar="N", help="Changes nothing: no step is random.")] = 0,
) -> None:
    """Repeat every experiment of de França, Goya and Penteado (2015) on your data."""
    from cascadence.reporting.study import figure_formats, write_study
    from cascadence.spread import rate

    if figures and not output:
        raise SettingError("Figures need a folder to go to. Add -o FOLDER.")
    formats = figure_formats(figures or "svg")
    done = rate.study(
        source.read(), by, sets=sets, rank_by=rank_by, ignore_recorded=ignore_recorded
    )
    summary = done.summary()
    if output:
        summary = replace(summary, tables={})
        output = str(write_study(done, output, formats))
    printing.show(_after_writing(summary, output=output))


@dataclass
class Start:
    followers: Annotated[
        int | None, Option(metavar="N", help="Without a graph: the author's followers.")
    ] = None
    friends: Annotated[
        int | None, Option(metavar="N", help="With --followers: the accounts that it follows.")
    ] = None
    seeds: Annotated[
        list[str] | None,
        Option("--seeds", "--from", metavar="A,B", help="On a graph: accounts that post first."),
    ] = None
    accounts: Annotated[str | None, Option(metavar="FILE", help="The same, listed in a file.")] = (
        None
    )

    def options(self) -> dict[str, Any]:
        from cascadence.formats.inputs import read_accounts

        seeds = [name.strip() for names in self.seeds or [] for name in names.split(",")]
        seeds += read_accounts(self.accounts) if self.accounts else []
        given = seeds if self.seeds or self.accounts else None
        return {"followers": self.followers, "friends": self.friends, "seeds": given}


@command(
    app,
    "cascadence simulate --model rate.json --followers 5000\n"
    "cascadence simulate --follows graph.csv --seeds ann,bo --rate 0.02 --trees who.csv",
)
def simulate(
    source: Source,
    choice: TreeOptions,
    output: Output,
    start: Start,
    model: RateModelName = None,
    rate: Annotated[
        float | None, Option(metavar="P", help="On a graph: one chance for every follower.")
    ] = None,
    rates: Annotated[
        str | None, Option(metavar="FILE", help="On a graph: a table of user, rate.")
    ] = None,
    full_graph: Annotated[
        bool, Option("--full-graph", help="Take the graph as full, whatever the counts suggest.")
    ] = False,
    runs: Annotated[int, Option(metavar="N", help="How many cascades to simulate.")] = 1000,
    trees: Annotated[
        str | None, Option(metavar="FILE", help="Write who infected whom in each run.")
    ] = None,
) -> None:
    """How far a post would go: its size, depth and reach.

    Without --model, --rate or --rates, the rates are fitted on INPUT.
    """
    from cascadence.formats.outputs import write_table
    from cascadence.spread import simulation

    output.check()
    Output(output=trees).check()
    if rate is not None and rates is not None:
        raise SettingError("Give either --rate or --rates, not both.")
    stated = rates if rate is None else rate
    fitting = source.inputs and model is None and stated is None
    if not fitting and choice != TreeOptions(seed=choice.seed):
        raise SettingError("--parents and its options apply only where rates are fitted on INPUT.")
    data, graph = _read(source)
    result = simulation.simulate(
        choice.reconstruct(data) if fitting else data,
        model,
        **start.options(),
        follows=graph,
        rates=stated,
        full_graph=full_graph,
        runs=runs,
        seed=choice.seed,
    )
    if trees:
        write_table(result.infection_frames(), trees)
    if output.output:
        write_table(result.runs, output.output)
    output.show(_after_writing(result.summary(), output=output.output, trees=trees))


def _read(source: Source) -> tuple[Any, Any]:
    """The corpus; or, where follows come without events, the graph."""
    from cascadence.spread.network import STAND_IN_POST, Network

    if source.inputs or source.since or (source.until and not source.follows):
        return source.read(), None
    if not source.follows:
        return None, None
    source.inputs = cast(Any, [STAND_IN_POST])
    return None, Network.of(source.read().follow_edges)


def _after_writing(summary: "Summary", **files: str | None) -> "Summary":
    written = [f"Wrote {file}." for file in files.values() if file]
    return replace(summary, sentences=summary.sentences + written, facts=summary.facts | files)
