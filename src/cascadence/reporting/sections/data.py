"""What the data holds and lacks."""

from datetime import timedelta

import polars as pl

from cascadence.corpus.corpus import IS_ORIGINAL, Corpus
from cascadence.corpus.inspection import inspect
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
    # Not the trees' corpus, which has lost its recorded parents if those are to be ignored.
    audit = inspect(context.history.between(since=context.since))
    sizes = context.sizes
    finding, *details = audit.sentences
    if sizes.thin:
        some = " Other posts have no total." * bool(sizes.counts["reported"].has_nulls())
        finding += f" It has only {sizes.coverage}.{some}"
        details = [detail for detail in details if "the platform reports" not in detail]
    figures = {
        "posts": audit.cascades - audit.missing_originals,
        "reshares": audit.reshares,
        "reshares reported by the platform": audit.reported_reshares or None,
        "accounts": audit.accounts or None,
        "follows": audit.follows,
    }
    tables = {
        # Where a record was skipped names local files, and pages get shared.
        "Records read": audit.reading.select("outcome", "what", "records"),
        "Contents": audit.contents,
        "Columns with values": audit.columns,
        "What each command needs": audit.analyses,
    }
    blocks: list[Block] = [
        Figures({name: f"{count:,}" for name, count in figures.items() if count is not None}),
        *([" ".join(details)] if details else []),
        *_activity(context.corpus),
        Details(
            "The full audit",
            [Table(title, rows.rename(str.capitalize)) for title, rows in tables.items()],
        ),
    ]
    return Section(TITLE, [finding], blocks, {"audit": audit.summary().facts})


def _activity(corpus: Corpus) -> list[Chart]:
    # An original known only from its reshares can be years older than the collection.
    collected = corpus.scan().filter(pl.col("origin") == "observed")
    ends = collected.select(start=pl.min("time"), end=pl.max("time"))
    start, end = ends.collect(engine="streaming").row(0)
    if start is None or end is None or end - start < 3 * min(_STEPS.values()):
        return []
    shortest = max((end - start) / _MOST_STEPS, timedelta(days=corpus.census.dates_only))
    name = next((name for name in _STEPS if _STEPS[name] >= shortest), "year")
    step = pl.col("time").dt.truncate(_STEPS[name])
    counts = (
        collected.group_by(step)
        .agg(Reshares=(~IS_ORIGINAL).sum(), Posts=IS_ORIGINAL.sum())
        .collect(engine="streaming")
    )
    filled = counts.sort("time").upsample("time", every=_STEPS[name]).fill_null(0)
    held = [column for column in ("Reshares", "Posts") if filled[column].sum()]
    x, y = Axis("time", "Time (UTC)"), Axis("value", f"Per {name}", format=",d")
    rows = filled.unpivot(held, index="time")
    caption = (
        "A flat stretch or a sudden step often marks a gap or a change in how the data was "
        f"collected. The first and last {name} may be incomplete."
    )
    return [lines("Activity", rows, x, y, series="variable", caption=caption)]
