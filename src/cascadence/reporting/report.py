"""The report: every answer that the data supports, as one page."""

from concurrent.futures import Future
from importlib import import_module
from typing import Any

from cascadence.base.errors import InsufficientDataError, SettingError, require_at_least
from cascadence.base.files import PathLike
from cascadence.base.progress import tracked
from cascadence.base.units import Moment, counted, to_moment
from cascadence.corpus.corpus import Corpus
from cascadence.corpus.reading import as_corpus
from cascadence.reporting.blocks import Section
from cascadence.reporting.charts import Chart
from cascadence.reporting.context import Context
from cascadence.reporting.page import Page, check_page_name
from cascadence.reporting.renderer import Renderer
from cascadence.reporting.sizes import as_it_stood
from cascadence.reporting.wording import day
from cascadence.trees.reconstruction import DEFAULT_DRAWS, Trees, reconstruct

SECTIONS = (
    "data",
    "links",
    "spreaders",
    "shapes",
    "explorer",
    "groups",
    "removal",
    "spread",
    "popularity",
    "forecast",
)


def report(
    data: Any,
    path: PathLike | None = None,
    *,
    by: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    draws: int = DEFAULT_DRAWS,
    title: str | None = None,
    notice: str = "",
    **tree_options: Any,
) -> Page:
    """Answer every question that the data supports, in one HTML file that works offline.

    A section that the data cannot support says what would unlock it. The result prints its
    findings, shows whole in a notebook, and has the ``charts`` to save on their own.

    Args:
        data: Trees, a corpus, or anything that :func:`read` takes.
        path: Where to write the page. Without it nothing is written.
        by: A column of the originals, whose groups are compared.
        since: Answer for posts from this time on. Earlier ones serve as history.
        until: See nothing from this time on.
        draws: Trees drawn for the 80% intervals; 0 for none.
        title: The page's heading.
        notice: A paragraph to stand above the findings, such as where the data came from.
        tree_options: ``parents``, ``window``, ``seed`` and the rest of :func:`reconstruct`'s.
    """
    require_at_least("--draws", draws, 0)
    if path is not None:
        check_page_name(path)
    given = isinstance(data, Trees)
    if given and (tree_options or since or until):
        raise SettingError(
            "These trees already have their period, model and seed. Pass the corpus to set others."
        )
    history = as_it_stood(as_corpus(data), until)
    corpus = history.between(since=since)
    if not corpus.census.events:
        raise InsufficientDataError("The data holds no posts. `cascadence inspect` says why.")
    if by is not None:
        corpus.require_column(by)
    start = None if since is None else to_moment(since, "--since")
    with Renderer() as renderer:
        trees = data if given else reconstruct(corpus, **tree_options)
        context = Context(trees.corpus, trees, history, start, trees.seed, draws, by)
        sections: list[Section] = []
        pending: dict[Chart, Future[str]] = {}
        for name in tracked(SECTIONS, "Writing the report", len(SECTIONS)):
            sections.append(_section(name, context))
            pending |= {chart: renderer.svg(chart) for chart in sections[-1].charts}
        drawings = {chart: svg.result() for chart, svg in pending.items()}
    heading = title or "Who spread it, from whom, and how far"
    page = Page(heading, sections, _subtitle(corpus), notice, drawings)
    if path is not None:
        page.save(path)
    return page


def _section(name: str, context: Context) -> Section:
    module = import_module(f"cascadence.reporting.sections.{name}")
    try:
        section: Section = module.section(context)
    except InsufficientDataError as error:
        return Section(module.TITLE, needs=str(error))
    return section


def _subtitle(corpus: Corpus) -> str:
    census = corpus.census
    days = dict.fromkeys(day(end) for end in (census.start, census.end) if end)
    sizes = f"{counted(census.cascades, 'cascade')} and {counted(census.reshares, 'reshare')}"
    return f"{sizes}, {' to '.join(days)}"
