"""Sections as one HTML file that works offline."""

import html
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from importlib.resources import files
from itertools import groupby
from pathlib import Path

from cascadence import __version__
from cascadence.base.display import Summary, printable
from cascadence.base.errors import OutputError
from cascadence.base.files import PathLike, replacing
from cascadence.reporting.blocks import Block, Section, Table
from cascadence.reporting.charts import Chart


@dataclass(frozen=True, eq=False, repr=False)
class Page:
    """A titled list of sections. It prints its findings, and shows whole in a notebook."""

    title: str
    sections: Sequence[Section]
    subtitle: str = ""
    notice: str = ""
    """What every reader must know first, such as that the data is generated."""
    drawings: Mapping[Chart, str] = field(default_factory=dict)
    """The SVG of charts that are rendered already, without their titles."""

    @property
    def findings(self) -> list[str]:
        return [section.findings[0] for section in self.sections if section.findings]

    @property
    def charts(self) -> dict[str, Chart]:
        """The page's charts by title, to show or :meth:`~Chart.save` on their own."""
        return {chart.title: chart for section in self.sections for chart in section.charts}

    @cached_property
    def html(self) -> str:
        from jinja2 import Environment, StrictUndefined

        templates = Environment(
            autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        templates.filters |= {"printable": printable, "runs": _runs, "address": self._address}
        templates.filters["kind"] = lambda block: type(block).__name__
        templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
        script = _asset("explorer.js")
        return templates.from_string(_asset("page.html")).render(
            page=self,
            version=__version__,
            style=_asset("page.css"),
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        )

    def _address(self, chart: Chart) -> str:
        # As an image, a chart can be saved from the page, and nothing in it can run.
        svg = self.drawings.get(chart) or replace(chart, title="").svg()
        return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()

    def save(self, path: PathLike) -> None:
        check_page_name(path)
        with replacing(path) as draft:
            draft.write_text(self.html, encoding="utf-8", newline="\n")

    def summary(self) -> Summary:
        sections = [
            {"title": part.title, "findings": part.findings, "needs": part.needs, **part.facts}
            for part in self.sections
        ]
        sentences = [*filter(None, [self.notice]), *self.findings]
        return Summary(sentences, facts={"findings": self.findings, "sections": sections})

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and script apart from the notebook's. Without its own
        # base, a link to a section would load the notebook into the frame.
        framed = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f'<div><iframe title="{html.escape(self.title)}" sandbox="allow-scripts" '
            f'style="width:100%;height:700px;border:0" srcdoc="{html.escape(framed)}">'
            "</iframe></div>"
        )


def check_page_name(path: PathLike) -> None:
    """Refuse a page that cannot be written, before the work and not after it."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"Cannot write {path}: this is a web page, so its name ends in .html.")
    if not Path(path).parent.is_dir():
        raise OutputError(f"Cannot write {path}: its folder does not exist. Make it first.")


def _asset(name: str) -> str:
    return (files("cascadence.reporting") / "assets" / name).read_text(encoding="utf-8")


def _runs(blocks: Sequence[Block]) -> list[tuple[bool, list[Block]]]:
    """Blocks in runs. Consecutive charts and tables share a row, as far as they fit."""
    runs = groupby(blocks, lambda block: isinstance(block, Chart | Table))
    return [(in_row, list(run)) for in_row, run in runs]
