"""Fan charts: each cascade's reshares so far, and the band in which it is expected to go on."""

import math
from collections.abc import Iterable
from typing import Any

import polars as pl

from cascadence.base.errors import InsufficientDataError, SettingError, require_at_least
from cascadence.base.files import PathLike
from cascadence.base.units import spell_duration
from cascadence.corpus.corpus import IS_ORIGINAL, IS_PLACEHOLDER
from cascadence.corpus.shards import Shards
from cascadence.forecast.model import ForecastModel
from cascadence.forecast.prediction import RUNNING, Forecaster
from cascadence.reporting.charts import BLUE, INK, ORANGE, Chart, Spec

_MOST_PANELS = 60
_POINTS = 80
_LABEL_LENGTH = 22
_SEEN, _FORECAST, _ACTUAL = "Observed", "Forecast, with 80% interval", "What then happened"
_STYLES = {_SEEN: (INK, [1, 0]), _FORECAST: (BLUE, [6, 3]), _ACTUAL: (ORANGE, [2, 2])}


def fan_chart(
    data: Any,
    model: ForecastModel | PathLike | None = None,
    *,
    roots: str | Iterable[str] | None = None,
    top: int = 6,
    **settings: Any,
) -> Chart:
    """A panel for each of ``roots``, or for the ``top`` cascades with the most growth to come.

    ``settings`` are those of :func:`cascadence.forecast.predict`. Where ``observe`` hides what the
    data holds, that is drawn too. The chart shows in a notebook, and ``save`` writes it as SVG,
    PNG or PDF.
    """
    require_at_least("top", top, 1)
    forecaster = Forecaster.of(data, model, **settings)
    if roots is None:
        roots = leading(forecaster.forecasts(), top)["root"]
    return draw_fans(forecaster, [roots] if isinstance(roots, str) else roots)


def leading(forecasts: Shards, count: int) -> pl.DataFrame:
    """The running cascades with the most growth to come."""
    return forecasts.scan().filter(RUNNING).head(count).collect()


def draw_fans(forecaster: Forecaster, roots: Iterable[str], columns: int = 3) -> Chart:
    """The fan chart of these cascades, in their order."""
    chosen = list(dict.fromkeys(map(str, roots)))
    if len(chosen) > _MOST_PANELS:
        raise SettingError(f"A fan chart holds up to {_MOST_PANELS} cascades, not {len(chosen):,}.")
    curves = pl.concat(forecaster.curves(chosen))
    horizon = forecaster.observation.horizon
    absent = [root for root in chosen if root not in curves["root"]]
    if absent or not chosen:
        which = f"The cascade {absent[0]!r} is not in the data, or" if absent else "Every cascade"
        raise InsufficientDataError(
            f"{which} is past the horizon of {spell_duration(horizon)}, so there is no fan to "
            "draw. Give a longer --horizon, or --observe 1h to forecast from the first hour."
        )
    ahead = curves.select(
        "root", x="horizon", y="predicted", y_low="low", y_high="high", series=pl.lit(_FORECAST)
    )
    unit, length = next(
        (unit, length)
        for unit, length in (("Days", 86_400), ("Hours", 3600), ("Minutes", 60))
        if horizon >= 3 * length or unit == "Minutes"
    )
    labels = {root: _label(place, root) for place, root in enumerate(chosen, 1)}
    rows = (
        pl.concat([*_counts(forecaster, curves), ahead], how="diagonal_relaxed")
        .with_columns(pl.col("x") / length, panel=pl.col("root").replace_strict(labels))
        .sort(pl.col("root").cast(pl.Enum(chosen)), maintain_order=True)
    )
    panel = _panel(rows, f"{unit} since the post", horizon / length)
    alone = len(chosen) == 1
    header = {"title": None, "labelAnchor": "start", "labelFontSize": 12, "labelPadding": 4}
    marks = {
        "autosize": "pad",
        "facet": {"field": "panel", "type": "nominal", "sort": None, "header": header},
        "columns": columns,
        "bounds": "flush",
        "spacing": {"row": 36, "column": 68},
        "spec": {"width": 360 if alone else 165, "height": 220 if alone else 120, **panel},
        "resolve": {"scale": {"y": "independent"}},
    }
    return Chart(
        f"Reshares up to {spell_duration(horizon)} after the post",
        rows,
        marks,
        "Four times in five, a cascade should end within the band. The time axis is on a "
        "square-root scale, and each panel has its own scale of reshares.",
    )


def _label(place: int, root: str) -> str:
    return f"{place}. {root if len(root) <= _LABEL_LENGTH else '…' + root[1 - _LABEL_LENGTH :]}"


def _counts(forecaster: Forecaster, curves: pl.DataFrame) -> Iterable[pl.DataFrame]:
    """Each cascade's count over time: up to its forecast, and then as far as the data goes."""
    now, horizon = forecaster.inquiry.period.now, forecaster.observation.horizon
    posted = pl.col("time").filter(IS_ORIGINAL).first()
    reshares = pl.col("time").filter(~IS_ORIGINAL & ~IS_PLACEHOLDER)
    cascades = (
        forecaster.inquiry.corpus.scan()
        .filter(pl.col("root").is_in(curves["root"].implode()))
        .group_by("root")
        .agg(micros=(reshares - posted).dt.total_microseconds().sort(), posted=posted)
        .collect()
    )
    ages = dict(curves.select("root", "age").iter_rows())
    for root, micros, time in zip(*cascades, strict=True):
        age, reach = ages[root], min((now - time).total_seconds(), horizon)
        for series, start, end in ((_SEEN, 0, age), (_ACTUAL, age, reach)):
            if end > start:
                x = pl.linear_space(math.sqrt(start), math.sqrt(end), _POINTS, eager=True) ** 2
                y = micros.search_sorted((x * 1e6).round().cast(pl.Int64), side="right")
                yield pl.DataFrame({"root": root, "x": x, "y": y, "series": series})


def _panel(rows: pl.DataFrame, x_title: str, x_end: float) -> Spec:
    shown = [series for series in _STYLES if series in rows["series"]]
    colours, dashes = zip(*(_STYLES[series] for series in shown), strict=True)
    legend = {"columns": 3 if rows["panel"].n_unique() > 4 else 2, "labelLimit": 200}

    def by_series(values: object) -> Spec:
        scale = {"domain": shown, "range": values}
        return {"field": "series", "type": "nominal", "scale": scale, "legend": legend}

    ticks = [0, *(round(x_end * share) for share in (1 / 24, 1 / 4, 1 / 2)), x_end]
    x = {
        "field": "x",
        "type": "quantitative",
        "scale": {"type": "sqrt", "domain": [0, x_end], "nice": False},
        "axis": {"title": x_title, "values": sorted(set(ticks)), "format": ".3~r"},
    }
    y = {"type": "quantitative", "axis": {"title": "Reshares", "tickCount": 4, "tickMinStep": 1}}
    band = {
        "transform": [{"filter": {"field": "series", "equal": _FORECAST}}],
        "mark": {"type": "area", "opacity": 0.18, "color": BLUE},
        "encoding": {"x": x, "y": {"field": "y_low", **y}, "y2": {"field": "y_high"}},
    }
    styles = {"color": by_series(colours), "strokeDash": by_series(dashes)}
    return {
        "layer": [band, {"mark": "line", "encoding": {"x": x, "y": {"field": "y", **y}, **styles}}]
    }
