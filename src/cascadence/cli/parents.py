"""Commands that learn parent models from recorded parents, and score them."""

from typing import Annotated

from typer import Option

from cascadence.cli.commands import command, group
from cascadence.cli.options import Draws, Seed
from cascadence.cli.output import ModelOutput, Output
from cascadence.cli.source import Source

app = group("Fit a parent model to recorded parents, or score models on them.", name="parents")


@command(app, "cascadence parents fit weibo.parquet -o parents.json")
def fit(source: Source, output: ModelOutput) -> None:
    """Fit the learned model to the data's recorded parents, for --parents FILE."""
    from cascadence.trees import parents

    output.model(parents.fit(source.read()))


@command(app, "cascadence parents score weibo.parquet --follows follows.csv")
def score(
    source: Source,
    output: Output,
    models: Annotated[
        list[str] | None,
        Option(
            "--parents", "--model", metavar="NAME|FILE", help="Score this one, not all. Repeatable."
        ),
    ] = None,
    window: Annotated[
        str | None, Option(metavar="DURATION", help="For most-followed and least-followed.")
    ] = None,
    draws: Draws = 50,
    seed: Seed = 0,
) -> None:
    """Hide the recorded parents, and see how well each model finds them."""
    from cascadence.trees import parents

    output.check()
    corpus = source.read_all().between(until=source.until)
    output.table(
        parents.score(corpus, models, since=source.since, window=window, draws=draws, seed=seed),
        "Lower is better for log_loss, and higher for accuracy and capture; indirect_share should "
        "be near true_indirect_share.",
    )
