"""What removing the leading accounts would have done, in hindsight and ahead of time."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from cascadence.base.errors import InsufficientDataError
from cascadence.base.units import counted, percent
from cascadence.reporting.blocks import Block, Details, Section, Table
from cascadence.reporting.charts import Chart
from cascadence.reporting.context import Context
from cascadence.reporting.plots import Axis, lines
from cascadence.reporting.wording import ACCOUNT, day, require_accounts, require_reshares
from cascadence.trees.removal import remove

TITLE = "What if the top accounts were removed?"

_TOP = 20
# With fewer posts, removing their authors plainly removes everything.
_LEAST_RESHARED_POSTS = 2 * _TOP
_SCENARIOS = {
    "share": "Nobody finds another route",
    "share_if_rerouted": "Everybody finds another route",
}


def section(context: Context) -> Section:
    require_reshares(context.corpus)
    require_accounts(context.corpus)
    trees, draws, sizes = context.trees, context.draws, context.sizes
    sizes.require_most()
    passing = remove(trees, top=_TOP, keep_originals=True, draws=draws)
    choices = {"Without amplifiers' reshares": passing}
    finding = (
        f"Without the reshares of {counted(passing.height, 'leading resharer')}, "
        f"{_loss(passing)} of all reshares, their own included, would have been lost."
    )
    facts: dict[str, Any] = {"amplifiers": passing}
    caveats = []
    if sizes.counts.filter(pl.col("held") > 0)["cascades"].sum() >= _LEAST_RESHARED_POSTS:
        anyone = facts["accounts"] = remove(trees, top=_TOP, draws=draws)
        choices["Without accounts and their posts"] = anyone
        finding += f" Without the top {anyone.height} accounts and their posts, {_loss(anyone)}."
        with suppress(InsufficientDataError):
            facts["share_ahead_of_time"], caveat = _ahead_of_time(context)
            caveats.append(caveat)
    blocks: list[Block] = [
        "Those who had a post from a removed account may lose it too, or find it elsewhere: the "
        "two scenarios bracket the answer. Each account is the one that adds the most to those "
        "before it, so overlapping audiences count once.",
        *(_chart(title, picks) for title, picks in choices.items() if picks.height > 1),
        Details(
            "The accounts, in order",
            [_table(*choice, context.corpus.census.reshares) for choice in choices.items()],
        ),
    ]
    return Section(TITLE, [finding, *caveats], blocks, facts)


def _loss(picks: pl.DataFrame) -> str:
    least, most = percent(picks["share_if_rerouted"][-1]), percent(picks["share"][-1])
    if least == most:
        return most
    return f"up to {most}" if least == "<0.1%" else f"between {least} and {most}"


def _chart(title: str, picks: pl.DataFrame) -> Chart:
    curves = picks.rename(_SCENARIOS).unpivot(list(_SCENARIOS.values()), index="accounts")
    x = Axis("accounts", "Accounts", format="d")
    y = Axis("value", "Share of reshares lost", format="%")
    return lines(title, curves, x, y, series="variable")


def _table(title: str, picks: pl.DataFrame, reshares: int) -> Table:
    ends = (pl.col("^lost_(low|high)$") / reshares).name.replace("lost", "share")
    return Table(
        title,
        picks.select("accounts", ACCOUNT, *_SCENARIOS, ends),
        "Running totals of the reshares lost. Small figures are 80% intervals.",
        {"accounts": "Order", "account": "Account", **_SCENARIOS},
        percent=_SCENARIOS,
    )


def _ahead_of_time(context: Context) -> tuple[float, str]:
    """Choose on the first half of the period, as it stood then, and score on the second."""
    corpus, trees = context.corpus, context.trees
    start, end = corpus.census.start, corpus.census.end
    assert start and end
    middle = start + (end - start) / 2
    earlier = replace(trees, corpus=corpus.between(until=middle))
    later = replace(trees, corpus=corpus.between(since=middle))
    require_reshares(later.corpus)
    chosen = remove(earlier, top=_TOP, draws=0)["user"]
    active = later.corpus.scan().select("user").filter(pl.col("user").is_in(chosen.implode()))
    users = active.unique().collect(engine="streaming")["user"]
    share = remove(later, users, draws=0)["share"].item() if len(users) else 0.0
    return share, (
        f"These accounts were chosen in hindsight. Had the top {len(chosen)} been chosen half way "
        f"through, on {day(middle)}, and removed with their posts, later posts would have lost "
        f"{percent(share)} of their reshares, supposing that nobody found another route."
    )
