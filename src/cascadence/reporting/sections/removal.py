"""What removing the leading accounts would have done, in hindsight and ahead of time."""

from dataclasses import replace
from typing import Any

import polars as pl

from cascadence.base.errors import InsufficientDataError
from cascadence.base.units import counted
from cascadence.reporting.blocks import Block, Details, Section, Table, percent
from cascadence.reporting.context import Context
from cascadence.reporting.plots import Axis, lines
from cascadence.reporting.wording import ACCOUNT, require_reshares
from cascadence.trees.removal import remove

TITLE = "What if the top accounts were removed?"

_TOP = 20
_LEAST_CASCADES = 20
_SCENARIOS = {
    "share": "Nobody finds another route",
    "share_if_rerouted": "Everybody finds another route",
}


def section(context: Context) -> Section:
    require_reshares(context.corpus)
    reshares = context.corpus.census.reshares
    picks = remove(context.trees, top=_TOP, draws=context.draws)
    shown = picks.select(
        "accounts",
        ACCOUNT,
        "own_originals",
        *_SCENARIOS,
        (pl.col("^lost_(low|high)$") / reshares).name.replace("lost", "share"),
    )
    last = picks.row(-1, named=True)
    least, most = percent(last["share_if_rerouted"]), percent(last["share"])
    loss = most if least == most else f"between {least} and {most}"
    findings = [
        context.sizes.qualify(
            f"Without {counted(picks.height, 'account')}, chosen in hindsight, {loss} of reshares "
            "would have been lost."
        )
    ]
    facts: dict[str, Any] = {"picks": picks}
    if ahead := _ahead_of_time(context):
        facts["share_ahead_of_time"] = ahead[0]
        findings.append(ahead[1])
    blocks: list[Block] = [
        "Removing an account removes its posts, their reshares, and its own reshares. Those who "
        "had a post from it may lose it too, or find it elsewhere: the two scenarios bracket the "
        "answer. Each account is the one that adds the most to those before it, so overlapping "
        "audiences count once.",
        *context.sizes.caution("Shares are of those held."),
    ]
    if picks.height > 1:
        curves = shown.rename(_SCENARIOS).unpivot(list(_SCENARIOS.values()), index="accounts")
        x = Axis("accounts", "Accounts removed", format="d")
        y = Axis("value", "Share of reshares lost", format="%")
        blocks.append(lines("Reshares lost", curves, x, y, series="variable"))
    headers = {"accounts": "Removed", "account": "Account", "own_originals": "Their posts"}
    table = Table(
        "Running totals of the reshares lost",
        shown,
        "Small figures are 80% intervals. To remove reshares only, or your own list of accounts, "
        "see `cascadence remove --help`.",
        headers | _SCENARIOS,
        percent=_SCENARIOS,
    )
    return Section(TITLE, findings, [*blocks, Details("The accounts, in order", [table])], facts)


def _ahead_of_time(context: Context) -> tuple[float, str] | None:
    """Choose on the first half of the period, as it stood then, and score on the second."""
    census, trees = context.corpus.census, context.trees
    if census.cascades < _LEAST_CASCADES or not census.start or not census.end:
        return None
    middle = census.start + (census.end - census.start) / 2
    try:
        earlier = replace(trees, corpus=context.corpus.between(until=middle))
        later = replace(trees, corpus=context.corpus.between(since=middle))
        chosen = remove(earlier, top=_TOP, draws=0)["user"]
    except InsufficientDataError:
        return None
    if not later.corpus.census.reshares:
        return None
    active = later.corpus.scan().select("user").filter(pl.col("user").is_in(chosen.implode()))
    users = active.unique().collect()["user"]
    share = remove(later, users, draws=0)["share"].item() if len(users) else 0.0
    return share, (
        f"Hindsight flatters: the top {len(chosen)} as of {middle:%Y-%m-%d %H:%M}, half way through, "
        f"account for at most {percent(share)} of the reshares of later posts."
    )
