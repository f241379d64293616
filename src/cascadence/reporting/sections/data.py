"""What the data holds and lacks."""

from datetime import timedelta

import polars as pl

from cascadence.base.units import counted, spell_duration
from cascadence.corpus.corpus import IS_ORIGINAL, IS_PLACEHOLDER, Corpus
from cascadence.reporting.blocks import Block, Details, Figures, Section, Table
from cascadence.reporting.charts import Chart
from cascadence.reporting.context import Context
from cascadence.reporting.plots import Axis, lines

TITLE = "What is in the data?"

_MOST_STEPS = 150
_STEPS = {
    "minute": timedelta(minutes=1),
    "10 minutes": timedelta(minutes=10),
    "hour": timedelta(hours=1),
    "6 hours": timedelta(hours=6),
    "day": timedelta(days=1),
    "week": timedelta(weeks=1),
    "30 days": timedelta(days=30),
    "year": timedelta(days=365),
}


def section(context: Context) -> Section:
    corpus, sizes, census = context.corpus, context.sizes, context.corpus.census
    finding = f"The data holds {counted(census.reshares, 'reshare')} of {counted(census.cascades, 'post')}."
    return Section(TITLE, [finding], _activity(corpus))


def _activity(corpus: Corpus) -> list[Chart]:
    start, end = corpus.census.start, corpus.census.end
    if start is None or end is None or end - start < 3 * min(_STEPS.values()):
        return []
    name = next((name for name in _STEPS if (end - start) / _STEPS[name] <= _MOST_STEPS), "year")
    step = pl.col("time").dt.truncate(_STEPS[name])
    counts = (
        corpus.scan()
        .filter(~IS_PLACEHOLDER)
        .group_by(step)
        .agg(Reshares=(~IS_ORIGINAL).sum(), Posts=IS_ORIGINAL.sum())
        .collect(engine="streaming")
    )
    filled = counts.sort("time").upsample("time", every=_STEPS[name]).fill_null(0)
    held = [column for column in ("Reshares", "Posts") if filled[column].sum()]
    x, y = Axis("time", "Time (UTC)"), Axis("value", f"Per {name}", format=",d")
    return [lines("Activity", filled.unpivot(held, index="time"), x, y, series="variable")]
