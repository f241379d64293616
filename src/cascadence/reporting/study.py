"""The study of de França et al. as a page, tables and figures."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from cascadence.base.errors import require_choice
from cascadence.base.files import PathLike, filling
from cascadence.base.progress import tracked
from cascadence.formats.outputs import write_table
from cascadence.reporting.blocks import Block, Details, Note, Section, Table
from cascadence.reporting.charts import Chart
from cascadence.reporting.page import Page
from cascadence.reporting.study_figures import study_figures
from cascadence.spread import published
from cascadence.spread.experiments import NEAR_BEST, TITLES, Study

_NUMBERS = {numeral: f"table_{number}" for number, numeral in enumerate(published.TABLES, 1)}
_HEADERS = {
    f"{prefix}{name}": f"{words}{heading}"
    for prefix, words in (("", ""), ("baseline_", "baseline "), ("published_", "paper's "))
    for name, heading in (("r2", "R²"), ("mae", "MAE"), ("mse", "MSE"))
} | {
    "mean_depth": "mean depth",
    "root_pagerank": "root's PageRank",
    "average_path_length": "average path length",
}
_CAPTIONS = {
    "I": "An account counts once in a cascade. Measured events are those with a child who follows "
    "them, and with positive features.",
    "II": "Trained on each set with all features, tested on each other set, and averaged. R1 takes "
    "the latest followed account; R2 the most and R3 the least followed within so many minutes.",
    "III": "With the chosen rule and all features, averaged over the other sets.",
    "IV": "Trained on the chosen set, and averaged over all sets, that one included.",
    "V": "The chosen rule, training set and features.",
    "VI": 'The paper does not define its "average path length". Mean depth is the mean distance '
    "from the original, and virality that between any two events. A group shows its deepest tree.",
    "pooled": "The paper's final form, fitted and scored on every cascade at once. The columns "
    "followers and friends are its exponents.",
}


def figure_formats(formats: str | Iterable[str]) -> list[str]:
    """Checked names of formats.

    >>> figure_formats("svg,PDF")
    ['svg', 'pdf']
    """
    listed = formats if isinstance(formats, str) else ",".join(formats)
    names = [name.strip(" .").lower() for name in listed.split(",")]
    for name in names:
        require_choice("--figures", name, ("svg", "png", "pdf"))
    return list(dict.fromkeys(names))


def write_study(study: Study, path: PathLike, figures: str | Iterable[str] = "svg") -> Path:
    """Write a study into a folder, and return the path of its page.

    The folder gets ``study.html``, a CSV file for each table and for the figures' points, and each
    figure in the formats named: ``svg``, ``png`` or ``pdf``. If the path ends in ``.html``, it is
    the page, and the rest goes into a folder beside it.
    """
    formats = figure_formats(figures)
    folder, page = Path(path), Path(path, "study.html")
    if folder.suffix.lower() in (".html", ".htm"):
        folder, page = folder.with_name(f"{folder.stem}_files"), folder
    charts = study_figures(study)
    tables = {_NUMBERS.get(name, name): table for name, table in study.tables.items()}
    tables |= {f"published_{_NUMBERS[name]}": table for name, table in published.TABLES.items()}
    tables |= {"equation": study.model.coefficients, "points": study.points}
    with filling(folder) as draft:
        for name, table in tables.items():
            write_table(table, draft / f"{name}.csv")
        drawings = {}
        for number, chart in tracked(charts.items(), "Drawing figures", len(charts)):
            # A paper numbers and captions its figures itself, as the page does.
            untitled = replace(chart, title="")
            drawings[chart] = untitled.svg()
            for suffix in formats:
                file = draft / f"figure_{number}.{suffix}"
                if suffix == "svg":
                    file.write_bytes(drawings[chart].encode())
                else:
                    untitled.save(file)
        drawn = replace(study_page(study, charts), drawings=drawings)
        drawn.save(draft / page.name if page.parent == folder else page)
    return page


def study_page(study: Study, charts: Mapping[int, Chart]) -> Page:
    def table(name: str) -> Table:
        shown = study.tables[name].drop("published_mae", "published_mse", strict=False)
        return Table(TITLES[name], _readable(shown), _CAPTIONS[name], _HEADERS)

    def papers(name: str) -> Details:
        figures = Table(
            f"The paper's Table {name}", _readable(published.TABLES[name]), "", _HEADERS
        )
        return Details("The published values", [figures])

    def drawn(*numbers: int) -> list[Block]:
        return [charts[number] for number in numbers if number in charts]

    choices, equation, verdict = study.findings
    how = (
        f"Each table picks the lowest MAE among its rows within {NEAR_BEST} of the best R², which "
        "on the paper's own tables makes the paper's choices. Scores are on beta, the share of an "
        'account\'s followers who reshare. The baseline is "one reshare each", or 1 / followers.'
    )
    caution = Note(
        "A high R² says little here. Followers stand on both sides of the equation, and accounts "
        "that nobody reshared are left out. To predict or simulate, use `cascadence rate fit`."
    )
    data = [*map(Note, study.notes), table("I"), papers("I"), *drawn(1, 2)]
    trials = [block for name in ("II", "III", "IV") for block in (table(name), papers(name))]
    sections = [
        Section("What is the data?", blocks=data),
        Section(
            "Which rule, training set and features?", [choices], [how, *trials, *drawn(3, 4, 5, 6)]
        ),
        Section("What is the final model?", [equation], [table("V"), papers("V"), *drawn(7, 8)]),
        Section("Does it beat a constant?", [verdict], [caution, table("pooled")]),
        Section("How deep are the trees?", blocks=[table("VI"), papers("VI"), *drawn(9)]),
    ]
    subtitle = (
        'The experiments of de França, Goya and Penteado (2015), "The message does not matter: '
        'the influence of the network on information diffusion", repeated on this corpus.'
    )
    return Page("A study of spread rates", sections, subtitle)


def _readable(table: pl.DataFrame) -> pl.DataFrame:
    """Each score beside its baseline and the paper's, and a tick on the chosen row."""
    scores = [name for end in ("r2", "mae", "mse") for name in table.columns if name.endswith(end)]
    if "chosen" in table:
        name = table.columns[0]
        ticked = pl.when("chosen").then(pl.col(name) + " ✓").otherwise(name).alias(name)
        table = table.with_columns(ticked).drop("chosen")
    return table.select(pl.exclude(scores), *scores)
