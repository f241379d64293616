"""Commands on popularity: fit, predict and evaluate."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cascadence.base.files import writing_errors
from cascadence.cli.commands import command, group
from cascadence.cli.options import Model, Seed
from cascadence.cli.output import ModelOutput, Output, Printing
from cascadence.cli.source import Source

if TYPE_CHECKING:
    import polars as pl

app = group("Will a message be reshared, and how much?", "popularity")


@dataclass
class Task:
    horizon: Annotated[
        str,
        Option(metavar="DURATION|none", help="How long reshares count; none is the paper's label."),
    ] = "24h"
    classes: Annotated[
        str,
        Option(
            "--classes", "--edges", metavar="LIST", help="The least count of each class above 0."
        ),
    ] = "1,100,10000"
    seed: Seed = 0


@command(app, "cascadence popularity fit tweets.jsonl --until 2024-03-01 -o popularity.json")
def fit(
    source: Source,
    task: Task,
    output: ModelOutput,
    method: Annotated[
        str,
        Option(
            metavar="default|paper",
            help="Calibrated boosted trees, or the 2011 paper's logistic regression.",
        ),
    ] = "default",
) -> None:
    """Learn which messages get reshared."""
    from cascadence import popularity

    model = popularity.fit(
        source.read_all(), method, since=source.since, until=source.until, **asdict(task)
    )
    output.model(model)


@command(
    app,
    "cascadence popularity predict new.jsonl --model popularity.json -o scores.csv\n"
    'cascadence popularity predict --model popularity.json --text "We are hiring" --user ann',
)
def predict(
    source: Source,
    output: Output,
    model: Model = None,
    text: Annotated[
        list[str] | None, Option(metavar="DRAFT", help="Score this draft; repeat it to compare.")
    ] = None,
    user: Annotated[
        str | None, Option(metavar="ACCOUNT", help="The draft's account: its id or handle.")
    ] = None,
    at: Annotated[
        str | None,
        Option(metavar="TIME", help="When it would be posted.  [default: the end of history]"),
    ] = None,
    reasons: Annotated[
        bool, Option("--reasons", help="Add the main reasons behind each score.")
    ] = False,
    seed: Annotated[int, Option(metavar="N", help="Changes nothing: no step is random.")] = 0,
) -> None:
    """The chance that each message, or a draft, is reshared, and how much."""
    from cascadence import popularity
    from cascadence.popularity.scoring import given_model

    output.check()
    loaded = given_model(model)
    corpus = source.read_all() if source.inputs else None
    names = ", ".join(f"{number}: {name}" for number, name in enumerate(loaded.target.class_names))
    about = f"Expect a reshare from p_reshared {loaded.threshold:.2f}. Reshares by class: {names}."
    if (text, user, at) == (None, None, None):
        rows = popularity.predictions(
            corpus, loaded, since=source.since, until=source.until, reasons=reasons
        )
        output.table(rows, about, view=_reasons_view, threshold=loaded.threshold)
        return
    row = popularity.predict(
        corpus, loaded, text=text, user=user, at=at, since=source.since, until=source.until
    )
    if text and len(text) > 1:
        best = row.sort("p_reshared", descending=True, maintain_order=True).row(0, named=True)
        output.table(
            row,
            f"{best['id'].capitalize()} is likeliest to be reshared: {best['p_reshared']:.1%}.",
            "That is how such messages have fared, not proof that rewording works. "
            "`popularity evaluate` measures how much the text predicts.",
            about,
            view=_reasons_view,
            threshold=loaded.threshold,
            best=best["id"],
        )
        return
    facts = row.row(0, named=True)
    why = [f"Reason: {reason}" for reason in facts["reasons"].split("; ")]
    chance = f"The chance of a reshare is {facts['p_reshared']:.1%}."
    shown = row if output.output or output.as_json else row.drop("reasons")
    output.table(shown, chance, *why, about, threshold=loaded.threshold, **facts)


@command(
    app, "cascadence popularity evaluate tweets.csv --chains exact --horizon none -o study.html"
)
def evaluate(
    source: Source,
    task: Task,
    printing: Printing,
    output: Annotated[
        str | None,
        Option(
            "-o",
            "--output",
            metavar="FILE|FOLDER",
            help="Write a page (.html), Figure 1 (.svg, .png, .pdf), Table 2 (.csv and so on), "
            "or all of them to a folder.",
        ),
    ] = None,
    method: Annotated[
        str | None, Option(metavar="default|paper", help="Only this one, and not both.")
    ] = None,
    period: Annotated[str, Option(metavar="DURATION", help="The length of a test period.")] = "7d",
    folds: Annotated[
        int | None, Option(metavar="N", help="How many test periods.  [default: 4]")
    ] = None,
) -> None:
    """Does the wording matter, and how well can reshares be predicted?

    This also repeats the experiments of Hong, Dan and Davison (2011).
    """
    from cascadence import popularity
    from cascadence.formats.outputs import PICTURES

    if output and Path(output).suffix.lower() not in ("", ".html", *PICTURES):
        Output(output=output).check()
    _check_folder(output)
    done = popularity.evaluate(
        source.read_all(),
        method,
        period=period,
        folds=folds,
        since=source.since,
        until=source.until,
        **asdict(task),
    )
    if output:
        from cascadence.reporting.popularity_study import write_evaluation

        write_evaluation(done, output)
    summary = done.summary()
    sentences = [
        *summary.sentences,
        f"Wrote {output}." if output else "-o study.html draws the figures.",
    ]
    printing.show(replace(summary, sentences=sentences, facts={**summary.facts, "output": output}))


def _reasons_view(scores: "pl.DataFrame") -> "pl.DataFrame":
    """Reasons take the place of the classes, as a terminal has no room for both."""
    return scores.select("id", "p_reshared", "reasons") if "reasons" in scores else scores


def _check_folder(output: str | None) -> None:
    """Refuse a place that cannot be written before the work, and not after it."""
    if output:
        with writing_errors(output):
            TemporaryFile(dir=Path(output).resolve().parent).close()
