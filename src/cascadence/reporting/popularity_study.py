"""A popularity evaluation as a page, a figure and tables."""

from pathlib import Path

import polars as pl

from cascadence.base.files import PathLike, filling
from cascadence.formats.outputs import PICTURES, write_table
from cascadence.popularity.evaluation import Evaluation
from cascadence.reporting.blocks import Details, Section, Table
from cascadence.reporting.charts import Chart
from cascadence.reporting.page import Page
from cascadence.reporting.plots import Axis, lines, points
from cascadence.reporting.sections import popularity

_MOST_POINTS = 1000
_HEADERS = {
    "f1": "F1",
    "average_precision": "average precision",
    "first_average_precision": "the same, first messages",
    "calibration_error": "calibration error",
    "best_set": "best set",
    "plus_temporal": "plus temporal",
    "plus_activity": "plus activity",
}


def distribution_chart(evaluation: Evaluation) -> Chart:
    """The paper's Figure 1."""
    bins = evaluation.distribution.with_columns(pl.col("reshares") + 5)
    # The crowded end keeps every bin, and the long tail is thinned.
    tail = bins[_MOST_POINTS // 2 :].reverse()
    shown = pl.concat(
        [bins[: _MOST_POINTS // 2], tail.gather_every(2 * tail.height // _MOST_POINTS + 1)]
    )
    return points(
        "Figure 1: the distribution of reshares",
        shown,
        Axis("reshares", "Reshares (middle of a bin of ten)", log=True),
        Axis("messages", "Messages", log=True),
    )


def evaluation_page(evaluation: Evaluation) -> Page:
    calibration = lines(
        f"Calibration ({evaluation.binary['method'][-1]})",
        evaluation.calibration,
        Axis("predicted", "Predicted chance", format="%"),
        Axis("observed", "Share reshared", format="%"),
        diagonal=True,
    )
    empty = evaluation.classes.filter(pl.col("messages") == 0)["reshares"]
    volume = Table(
        "Table 2: accuracy for each class",
        evaluation.classes,
        "Average precision is the default method's, for reaching the class or a higher one."
        + "".join(f" The class {name} is empty." for name in empty),
        _HEADERS,
    )
    sections = [
        Section(
            "Will it be reshared?",
            evaluation.notes,
            [
                Table("Table 2: the binary task", evaluation.binary, headers=_HEADERS),
                calibration,
                Details(
                    "Each fold",
                    [Table("Scores by test period", evaluation.folds, headers=_HEADERS)],
                ),
            ],
        ),
        Section(
            "How much?",
            blocks=[
                volume,
                distribution_chart(evaluation),
                Table("Table 1: the most reshared messages", evaluation.top),
            ],
        ),
    ]
    if content := evaluation.content:
        sections.append(
            Section(
                popularity.TITLE,
                [content.verdict, content.evidence],
                [popularity.signals_chart(content)],
            )
        )
    return Page("Predicting popular messages", sections, "After Hong, Dan and Davison (2011)")


def write_evaluation(evaluation: Evaluation, path: PathLike) -> None:
    """Write the page, Figure 1 or Table 2, by the extension; without one, a folder of them all."""
    suffix = Path(path).suffix.lower()
    if suffix == ".html":
        evaluation_page(evaluation).save(path)
    elif suffix in PICTURES:
        distribution_chart(evaluation).save(path)
    elif suffix:
        write_table(evaluation.binary, path)
    else:
        with filling(path) as folder:
            evaluation_page(evaluation).save(folder / "index.html")
            distribution_chart(evaluation).save(folder / "distribution.svg")
            for name, table in evaluation.tables.items():
                write_table(table, folder / f"{name}.csv")
