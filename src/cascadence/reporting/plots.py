"""The usual kinds of chart. Series differ by dash or shape as well as by colour."""

import math
from dataclasses import dataclass

import polars as pl

from cascadence.reporting.charts import MUTED, Chart, Spec

_DASHES = [[1, 0], [6, 3], [2, 2], [8, 3, 2, 3], [10, 4], [1, 4]]


@dataclass(frozen=True)
class Axis:
    """A column on an axis. Where ``COLUMN_low`` and ``COLUMN_high`` exist, they are drawn too."""

    column: str
    title: str
    log: bool = False
    """Rows that are not positive are then left out."""
    format: str | None = None
    """A d3 format for the labels, such as ``"%"``, or ``"d"`` for whole numbers."""


def lines(
    title: str,
    data: pl.DataFrame,
    x: Axis,
    y: Axis,
    *,
    series: str | None = None,
    diagonal: bool = False,
    caption: str = "",
) -> Chart:
    """A line for each value of the column ``series``, with a band for the interval of ``y``."""
    rows = _rows(data, series, x=x, y=y)
    colour, fill = _by_series(rows, "color"), _by_series(rows, "fill", legend=None)
    dash = _by_series(rows, "strokeDash", scale={"range": _DASHES})
    layers = [{"mark": "line", "encoding": colour | dash}]
    if rows.height <= 40:
        dots = {"type": "point", "filled": True, "opacity": 1}
        layers.append({"mark": dots, "encoding": fill})
    if "y_low" in rows.columns:
        band = {"type": "area", "opacity": 0.15}
        layers.insert(0, {"mark": band, "encoding": fill | _interval("y")})
    return Chart(title, rows, _plane(rows, x, y, layers, diagonal), caption)


def points(
    title: str,
    data: pl.DataFrame,
    x: Axis,
    y: Axis,
    *,
    series: str | None = None,
    diagonal: bool = False,
    caption: str = "",
) -> Chart:
    """A scatter plot. Each point costs time and bytes, so give at most about a thousand."""
    rows = _rows(data, series, x=x, y=y)
    colour = _by_series(rows, "color")
    dots = {"type": "point", "filled": True, "opacity": 0.9 if rows.height < 50 else 0.45}
    layers = [{"mark": dots, "encoding": colour | _by_series(rows, "shape")}]
    if "y_low" in rows.columns:
        whisker = {"type": "rule", "opacity": 0.35}
        stroke = _by_series(rows, "stroke", legend=None)
        layers.insert(0, {"mark": whisker, "encoding": stroke | _interval("y")})
    return Chart(title, rows, _plane(rows, x, y, layers, diagonal), caption)


def bars(title: str, data: pl.DataFrame, label: str, x: Axis, *, caption: str = "") -> Chart:
    """A horizontal bar for each row, in order, with a whisker for its interval.

    On a log axis, where a bar has no start, each is a dot.
    """
    rows = _rows(data, label, x=x)
    mark = {"type": "bar", "height": {"band": 0.65}, "opacity": 0.85}
    layers: list[Spec] = [{"mark": {"type": "circle", "size": 80, "opacity": 1} if x.log else mark}]
    if "x_low" in rows.columns:
        layers.append({"mark": {"type": "rule", "color": "black"}, "encoding": _interval("x")})
    axis = {"title": None, "ticks": False, "domain": False, "labelPadding": 6}
    names = {"field": "series", "type": "nominal", "sort": None, "axis": axis}
    marks = {"encoding": {"x": _position(rows, "x", x), "y": names}, "layer": layers}
    return Chart(title, rows, marks, caption, height=60 + 26 * rows.height)


def _rows(data: pl.DataFrame, series: str | None, **axes: Axis) -> pl.DataFrame:
    """The columns under fixed names, so that no name of the user's is read as Vega's syntax."""
    positive = [pl.col(axis.column) > 0 for axis in axes.values() if axis.log]
    columns = {
        channel + end: pl.col(axis.column + end)
        for channel, axis in axes.items()
        for end in ("", "_low", "_high")
        if axis.column + end in data.columns
    }
    if series:
        columns["series"] = pl.col(series).cast(pl.String)
    rows = data.filter(True, *positive).select(**columns)
    for channel, axis in axes.items():
        if axis.log and (low := f"{channel}_low") in columns:
            floor = pl.min_horizontal(pl.col(low).filter(pl.col(low) > 0).min(), pl.min(channel))
            rows = rows.with_columns(pl.col(low).cast(pl.Float64).clip(floor))
    return rows


def _by_series(rows: pl.DataFrame, channel: str, **more: object) -> Spec:
    field = {"field": "series", "type": "nominal", "sort": None, **more}
    return {channel: field} if "series" in rows.columns else {}


def _interval(channel: str) -> Spec:
    return {channel: {"field": f"{channel}_low"}, f"{channel}2": {"field": f"{channel}_high"}}


def _extent(rows: pl.DataFrame, channel: str) -> tuple[float, float]:
    values = pl.concat(column.cast(pl.Float64) for column in rows.select(f"^{channel}.*$"))
    finite = values.filter(values.is_finite()).round_sig_figs(6).to_list() or [1.0]
    return min(finite), max(finite)


def _position(rows: pl.DataFrame, channel: str, axis: Axis) -> Spec:
    labels: Spec = {"title": axis.title, "tickCount": 5}
    if axis.format:
        labels["format"] = axis.format
    if axis.format == "d":
        labels["tickMinStep"] = 1
    if rows[channel].dtype.is_temporal():
        # Vega's own labels have a 12-hour clock with no AM or PM.
        labels["format"] = {"hours": "%H:%M", "minutes": "%H:%M"}
        return {"field": channel, "type": "temporal", "scale": {"type": "utc"}, "axis": labels}
    scale: Spec = {}
    if axis.log:
        least, most = map(math.log10, _extent(rows, channel))
        steps = (1,) if most - least > 2.2 else (1, 2, 5)
        powers = range(math.floor(least), math.ceil(most) + 1)
        values = [step * 10.0**power for power in powers for step in steps]
        labels = {"title": axis.title, "values": values, "format": axis.format or ",~r"}
        scale = {"type": "log", "nice": False, "padding": 8}
        if most - least < 0.3:
            scale["domain"] = [10**least / 2, 10**most * 2]
    return {"field": channel, "type": "quantitative", "scale": scale, "axis": labels}


def _plane(rows: pl.DataFrame, x: Axis, y: Axis, layers: list[Spec], diagonal: bool) -> Spec:
    if diagonal:
        ends = (*_extent(rows, "x"), *_extent(rows, "y"))
        equal = {"values": [{"x": end, "y": end} for end in (min(ends), max(ends))]}
        guide = {"type": "line", "color": MUTED, "strokeWidth": 1, "strokeDash": [3, 3]}
        layers = [{"data": equal, "mark": guide}, *layers]
    positions = {"x": _position(rows, "x", x), "y": _position(rows, "y", y)}
    return {"encoding": positions, "layer": layers}
