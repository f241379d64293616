"""The report's section on cascades that are still growing."""

from dataclasses import replace

import polars as pl

from cascadence.base.units import counted
from cascadence.forecast.prediction import RUNNING, Forecaster
from cascadence.reporting.blocks import Block, Details, Note, Section, Table
from cascadence.reporting.context import Context
from cascadence.reporting.fans import draw_fans, post_labels
from cascadence.reporting.wording import require_reshares

TITLE = "What is still growing?"

_ROWS = 10
_PANELS = 4
_HOUR = 3600.0
# A glimpse of one or two reshares says too little of a post's pace for a headline.
_GROWING = RUNNING & (pl.col("observed") >= 3) & (pl.col("predicted") - pl.col("observed") >= 1)
_METHOD = Details(
    "How the forecast is made",
    [
        "Each reshare makes further ones likelier for a while, and a post's appeal fades with age. "
        "The forecast estimates both from a cascade's own timing and follower counts, and runs "
        "that process to 24 hours after the post. Its intervals come from its errors on public "
        "Twitter and Weibo data.",
        "It knows nothing of this platform or of the hour of day. `cascadence forecast fit` learns "
        "those from past cascades, and `cascadence forecast evaluate` scores both on your data.",
    ],
)


def section(context: Context) -> Section:
    require_reshares(context.corpus)
    context.sizes.require_most()
    forecaster = Forecaster.of(context.corpus)
    # The end of the data is that of all cascades, but a sampled one would be forecast too low.
    whole = replace(forecaster.inquiry, corpus=context.sizes.whole_cascades(context.corpus))
    forecaster = replace(forecaster, inquiry=whole)
    forecasts = forecaster.forecasts()
    growing = forecasts.scan().filter(_GROWING)
    count = growing.select(pl.len()).collect().item()
    now = f"{forecaster.inquiry.period.now:%Y-%m-%d %H:%M} UTC"
    if not count:
        return _in_hindsight(forecaster, forecasts.scan(), now)

    leaders = growing.head(_ROWS).collect()
    first = leaders.row(0, named=True)
    finding = (
        f"{counted(count, 'cascade')} {'was' if count == 1 else 'were'} still growing when the "
        f"data ends. The fastest has {counted(first['observed'], 'reshare')}, and is forecast to "
        f"have {first['predicted']:,.0f} a day after its post (80% interval: {first['low']:,.0f} "
        f"to {first['high']:,.0f})."
    )
    doubts = forecaster.observation.assumptions(forecaster.inquiry.corpus)
    finding += " The data lacks part of some cascades, so such figures are rough." * bool(doubts)
    table = Table(
        "Most growth to come",
        leaders.select(
            post_labels(context.corpus, leaders["root"].to_list(), 70),
            (pl.col("age") / _HOUR).round(2),
            "observed",
            pl.col("predicted").round(),
            predicted_low=pl.col("low").round(),
            predicted_high=pl.col("high").round(),
            p_double="p_double",
        ),
        f"Posts less than a day old at {now}, with three reshares or more, that should gain more.",
        headers={
            "post": "Post",
            "age": "Age in hours",
            "observed": "Reshares so far",
            "predicted": "At 24 hours",
            "p_double": "Chance of doubling",
        },
        percent=["p_double"],
    )
    fans = draw_fans(forecaster, leaders["root"].head(_PANELS), columns=2)
    facts = {"growing": count, "leading": leaders}
    return Section(TITLE, [finding], [*map(Note, doubts), fans, table, _METHOD], facts)


def _in_hindsight(forecaster: Forecaster, forecasts: pl.LazyFrame, now: str) -> Section:
    """With nothing left to forecast, show how the forecast would have done."""
    opening = f"No post under a day old was still growing when the data ends, at {now}."
    finished = forecasts.filter(~RUNNING, pl.col("observed") > 0)
    order = (-pl.col("observed"), "root")
    roots = finished.sort(order).head(_PANELS).collect()["root"].to_list()
    earlier = replace(forecaster, observation=replace(forecaster.observation, observe=_HOUR))
    known = pl.concat(earlier.curves(roots))["root"]
    blocks: list[Block] = [opening]
    if roots := [root for root in roots if root in known]:
        caution = Note(
            "These are the largest cascades, as they would have been forecast after their first "
            "hour. They are chosen by outcome, so they tend to beat their forecasts."
        )
        blocks += [draw_fans(earlier, roots, columns=2), caution, _METHOD]
    return Section(TITLE, [], blocks, {"growing": 0})
