"""Charts. One Vega-Lite definition serves the page, notebooks, and SVG, PNG and PDF files.

The page holds finished SVG, which needs no script to show. Definitions are plain dictionaries:
``altair.Chart.from_dict(chart.spec)`` opens one for restyling.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from cascadence.base.display import printable
from cascadence.base.files import PathLike, replacing
from cascadence.formats.outputs import check_picture

Spec = dict[str, Any]

INK, MUTED, GRID = "#1d2733", "#566270", "#e6e9ed"
# Okabe and Ito's palette, whose colours stay apart under the common kinds of colour blindness.
BLUE, ORANGE = "#0072b2", "#d55e00"
PALETTE = (BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", "#e69f00")

_TEXT = {"labelFontSize": 12, "labelColor": MUTED, "titleFontSize": 12, "titleColor": INK}
_THEME = {
    "font": "Helvetica Neue, Arial, Liberation Sans, sans-serif",
    "background": "white",
    "view": {"stroke": None},
    "axis": {
        **_TEXT,
        "titleFontWeight": "normal",
        "titlePadding": 8,
        "gridColor": GRID,
        "domainColor": "#aab2bb",
        "tickColor": "#aab2bb",
        "labelLimit": 170,
        "labelOverlap": True,
    },
    "legend": {**_TEXT, "orient": "top", "title": None, "columns": 2, "labelLimit": 175},
    "title": {"anchor": "start", "fontSize": 14, "color": INK, "offset": 12},
    "range": {"category": PALETTE},
    "mark": {"color": BLUE},
    "line": {"strokeWidth": 2},
    "text": {"color": INK, "fontSize": 12},
    "aria": False,
}
# Two fit side by side on a desktop, and one is still legible on a phone.
_WIDTH = 420


@dataclass(frozen=True, eq=False, repr=False)
class Chart:
    """A titled chart. The functions of :mod:`cascadence.reporting.plots` make the usual kinds."""

    title: str
    data: pl.DataFrame
    marks: Spec
    """Vega-Lite without data, size or theme: ``mark`` and ``encoding``, or ``layer``."""
    caption: str = ""
    """How to read it. The page shows this under the chart."""
    height: int = 280

    @property
    def spec(self) -> Spec:
        """The whole Vega-Lite definition."""
        floats, strings = pl.selectors.float(), pl.selectors.string()
        rows = self.data.with_columns(
            pl.when(floats.is_finite()).then(floats.round_sig_figs(6)).name.keep(),
            strings.map_elements(printable, pl.String),
        )
        return {
            "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
            "title": printable(self.title),
            "width": _WIDTH,
            "height": self.height,
            "autosize": {"type": "fit", "contains": "padding"},
            "data": {"values": msgspec.to_builtins(rows.to_dicts())},
            "config": _THEME,
            **self.marks,
        }

    def svg(self) -> str:
        import vl_convert

        return vl_convert.vegalite_to_svg(self.spec, allowed_base_urls=[])

    def save(self, path: PathLike) -> None:
        """Write the chart as .svg, .pdf, or .png at print resolution."""
        import vl_convert

        writers = {
            ".svg": str.encode,
            ".pdf": vl_convert.svg_to_pdf,
            ".png": lambda svg: vl_convert.svg_to_png(svg, ppi=300),
        }
        check_picture(path)
        write: Any = writers[Path(path).suffix.lower()]
        with replacing(path) as draft:
            draft.write_bytes(write(self.svg()))

    def _repr_svg_(self) -> str:
        return self.svg()

    def __repr__(self) -> str:
        return f"Chart({self.title!r})"
