"""Fan charts: each cascade's reshares so far, and the band in which it is expected to go on."""

import math
from collections.abc import Iterable
from typing import Any

import polars as pl

from cascadence.base.errors import InsufficientDataError, SettingError, require_at_least
from cascadence.base.files import PathLike
from cascadence.base.units import spell_duration
from cascadence.corpus.corpus import IS_ORIGINAL, IS_RESHARE, Corpus
from cascadence.corpus.shards import Shards
from cascadence.forecast.model import ForecastModel
from cascadence.forecast.prediction import RUNNING, Forecaster
from cascadence.reporting.charts import BLUE, INK, ORANGE, Chart, Spec
from cascadence.reporting.wording import clipped

_MOST_PANELS = 60
_POINTS = 80
_LABEL_LENGTH = 26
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
    alone = len(chosen) == 1
    labels = post_labels(forecaster.inquiry.corpus, chosen, _LABEL_LENGTH * (2 if alone else 1))
    rows = (
        pl.concat([*_counts(forecaster, curves), ahead], how="diagonal_relaxed")
        .with_columns(pl.col("x") / length, panel=pl.col("root").replace_strict(chosen, labels))
        .sort(pl.col("root").cast(pl.Enum(chosen)), maintain_order=True)
    )
    panel = _panel(rows, f"{unit} since the post", horizon / length)
    header = {"title": None, "labelAnchor": "start", "labelFontSize": 12, "labelPadding": 4}
    marks = {
        "autosize": "pad",
        "facet": {"field": "panel", "type": "nominal", "sort": None, "header": header},
        "columns": columns,
        "bounds": "flush",
        "spacing": {"row": 76, "column": 76},
        "spec": {"width": 360 if alone else 165, "height": 220 if alone else 120, **panel},
        "resolve": {"scale": {"y": "independent"}, "axis": {"x": "independent"}},
    }
    return Chart(
        f"Reshares up to {spell_duration(horizon)} after the post",
        rows,
        marks,
        "Four times in five, a cascade should end within the band. The time axis is on a "
        "square-root scale, and each panel has its own scale of reshares.",
    )


def post_labels(corpus: Corpus, roots: list[str], length: int) -> pl.Series:
    """A numbered label for each post: its author's handle and its text, or else its id."""
    posts = corpus.scan().filter(IS_ORIGINAL, pl.col("root").is_in(roots))
    words = pl.concat_str("name", "text", separator=": ", ignore_nulls=True).replace("", None)
    # Ids differ at their ends.
    root = pl.col("root")
    ending = pl.when(root.str.len_chars() > length).then("…" + root.str.tail(length - 1))
    label = pl.coalesce(clipped(words, length), ending, root)
    place = root.cast(pl.Enum(roots)).to_physical().cast(pl.Int64) + 1
    labels = posts.select("root", "name", "text").collect().sort(place)
    return labels.select(post=pl.format("{}. {}", place, label)).to_series()


def _counts(forecaster: Forecaster, curves: pl.DataFrame) -> Iterable[pl.DataFrame]:
    """Each cascade's count over time: up to its forecast, and then as far as the data goes."""
    now, horizon = forecaster.inquiry.period.now, forecaster.observation.horizon
    posted = pl.col("time").filter(IS_ORIGINAL).first()
    reshares = pl.col("time").filter(IS_RESHARE)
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


def _ticks(end: float) -> list[float]:
    """Round times that stand well apart on a square-root scale."""
    ticks = [end]
    for time in (180, 90, 60, 30, 24, 12, 6, 3, 2, 1, 0.5, 0.25):
        if 0.18 < math.sqrt(time / end) < math.sqrt(ticks[-1] / end) - 0.18:
            ticks.append(time)
    return [0, *reversed(ticks)]


def _panel(rows: pl.DataFrame, x_title: str, x_end: float) -> Spec:
    shown = [series for series in _STYLES if series in rows["series"]]
    colours, dashes = zip(*(_STYLES[series] for series in shown), strict=True)
    legend = {"columns": 3 if rows["panel"].n_unique() > 4 else 2, "labelLimit": 200}

    def by_series(values: object) -> Spec:
        scale = {"domain": shown, "range": values}
        return {"field": "series", "type": "nominal", "scale": scale, "legend": legend}

    x = {
        "field": "x",
        "type": "quantitative",
        "scale": {"type": "sqrt", "domain": [0, x_end], "nice": False},
        "axis": {"title": x_title, "values": _ticks(x_end), "format": ".3~r"},
    }
    y_axis = {"title": "Reshares", "tickCount": 4, "tickMinStep": 1, "labelFlush": True}
    y = {"type": "quantitative", "axis": y_axis}
    band = {
        "transform": [{"filter": {"field": "series", "equal": _FORECAST}}],
        "mark": {"type": "area", "opacity": 0.18, "color": BLUE},
        "encoding": {"x": x, "y": {"field": "y_low", **y}, "y2": {"field": "y_high"}},
    }
    styles = {"color": by_series(colours), "strokeDash": by_series(dashes)}
    return {
        "layer": [band, {"mark": "line", "encoding": {"x": x, "y": {"field": "y", **y}, **styles}}]
    }
