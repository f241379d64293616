"""The top originators and amplifiers, and how sure that ranking is."""

from itertools import chain
from typing import Any

import polars as pl

from cascadence.base.units import counted, percent
from cascadence.corpus.cascades import Cascades
from cascadence.reporting.blocks import Block, Section, Table
from cascadence.reporting.context import Context
from cascadence.reporting.wording import ACCOUNT, doubt, named, require_accounts, require_reshares
from cascadence.trees.ranking import spreader_frames

TITLE = "Who spread it?"

_SHOWN = 10
_LIKELY = 0.8
_HEADERS = {
    "account": "Account",
    "originated": "Reshares of its posts",
    "reported": "Reshares reported",
    "originals": "Posts",
    "h_index": "h-index",
    "downstream": "Reshares through it",
    "direct": "Directly",
    "p_top": f"Chance of top {_SHOWN}",
    "ranks": "Rank across models",
}


def section(context: Context) -> Section:
    corpus, sizes = context.corpus, context.sizes
    require_accounts(corpus)
    findings: list[str] = []
    blocks: list[Block] = []
    facts: dict[str, Any] = {}
    if sizes.thin and (authors := _by_reported(context)).height:
        first = authors.row(0, named=True)
        findings.append(
            f"By the platform's totals, posts by {named(first['account'])} drew the most reshares: "
            f"{first['reported']:,.0f} ({percent(first['reported'] / sizes.reported)} of all)."
        )
        shown = authors.select("account", "reported", "originals")
        title = "Top originators by the platform's totals"
        blocks.append(Table(title, shown, headers=_HEADERS, bar="reported"))
        facts["reported_originators"] = authors
    else:
        require_reshares(corpus)
    if not corpus.census.reshares:
        blocks.append("Rows for the reshares themselves would show who passed these posts on.")
        return Section(TITLE, findings, blocks, facts)

    frames = spreader_frames(context.trees, context.draws, _SHOWN)
    leaders = next(frames)
    candidates = pl.concat(_leading(frame, "originated") for frame in chain([leaders], frames))
    originators = _leading(candidates, "originated").with_columns(ACCOUNT)
    amplifiers = leaders.head(_SHOWN).filter(pl.col("downstream") > 0).with_columns(ACCOUNT)
    headline = [
        _first_originator(originators, corpus.census.reshares),
        _first_amplifier(amplifiers, estimated=corpus.census.unlinked > 0),
    ]
    findings.append(("Among the reshares held: " if sizes.thin else "") + " ".join(headline))
    blocks += sizes.caution("The counts below are of those held, and the true order may differ.")
    if originators.height:
        blocks.append(_originators_table(originators))
    if amplifiers.height:
        blocks.append(_amplifiers_table(amplifiers, context))
        if "p_top" in amplifiers and context.corpus.census.unlinked:
            findings.append(_certainty(amplifiers))
    facts |= {"originators": originators.drop("account"), "amplifiers": amplifiers.drop("account")}
    return Section(TITLE, findings, blocks, facts)


def _first_originator(originators: pl.DataFrame, reshares: int) -> str:
    if originators.is_empty():
        return "The authors of the reshared posts are unknown."
    first = originators.row(0, named=True)
    most = (
        "the most"
        if (originators["originated"] == first["originated"]).sum() == 1
        else "the joint most"
    )
    return (
        f"Posts by {named(first['account'])} drew {most} reshares: {first['originated']:,} "
        f"({percent(first['originated'] / reshares)} of all)."
    )


def _first_amplifier(amplifiers: pl.DataFrame, estimated: bool) -> str:
    if amplifiers.is_empty() or amplifiers["downstream"][0] < 1:
        return "No resharer stands out as having passed a post on."
    first = amplifiers.row(0, named=True)
    count = counted(round(first["downstream"]), "reshare")
    amount = "about " * estimated + count + doubt(first, "downstream")
    unsure: bool = first.get("p_top", 1) < _LIKELY or first.get("rank_worst", 1) > _SHOWN
    return (
        f"The top amplifier was {named(first['account'])}, through whom came {amount}."
        + " That ranking is far from sure." * unsure
    )


def _certainty(amplifiers: pl.DataFrame) -> str:
    likely = (amplifiers["p_top"] >= _LIKELY).sum()
    agreed = (amplifiers["rank_worst"] <= _SHOWN).sum()
    return (
        f"Of the top {counted(amplifiers.height, 'amplifier')}, {likely or 'none'} made the top "
        f"{_SHOWN} in at least {_LIKELY:.0%} of the plausible trees, and {agreed or 'none'} under "
        "every model tried."
    )


def _originators_table(originators: pl.DataFrame) -> Table:
    return Table(
        "Top originators: accounts whose own posts were reshared",
        originators.select("account", "originated", "originals", "h_index"),
        "These are plain counts. An h-index of 5 means five posts with at least five reshares "
        "each: it tells steady success from one lucky post.",
        _HEADERS,
        bar="originated",
    )


def _amplifiers_table(amplifiers: pl.DataFrame, context: Context) -> Table:
    counts = pl.col("^(downstream|direct).*$")
    rounded = pl.when(counts < 10).then(counts.round(1)).otherwise(counts.round()).name.keep()
    shown = amplifiers.select("account", "^downstream.*$", "^direct.*$").with_columns(rounded)
    caption = (
        "Reshares through an account are all that descend from its reshares, however far down. "
    )
    if not context.corpus.census.unlinked:
        caption += "The links are recorded, so these are plain counts."
    elif "p_top" not in amplifiers:
        caption += "These are estimates; --draws 50 adds how sure they are."
    else:
        best, worst = pl.col("rank_best"), pl.col("rank_worst")
        spread = pl.when(best < worst).then(pl.format("{} to {}", best, worst))
        shown = shown.hstack(amplifiers.select("p_top", ranks=spread.otherwise(best.cast(str))))
        caption += (
            "There are two kinds of doubt. The small figures (80% intervals) and the chance of the "
            f"top {_SHOWN} come from {counted(context.draws, 'plausible tree')} under one model. "
            "The last column shows where other models put the account: trust a narrow range."
        )
    title = "Top amplifiers: accounts that passed on others' posts"
    return Table(title, shown, caption, _HEADERS, percent=["p_top"], bar="downstream")


def _by_reported(context: Context) -> pl.DataFrame:
    frames = context.corpus.map(_reported, "Summing reported totals", ["name", "reshares"])
    originals = context.corpus.keep(frames)
    leaders = originals.regroup(pl.col("user").hash(), _most_reported, "Summing by account")
    return _leading(pl.concat(leaders), "reported").with_columns(ACCOUNT)


def _reported(batch: Cascades) -> pl.DataFrame:
    return batch.events.select("user", "name", "reshares")[batch.roots].drop_nulls("user")


def _most_reported(originals: pl.DataFrame) -> pl.DataFrame:
    totals = originals.group_by("user").agg(
        pl.col("name").max(), reported=pl.col("reshares").sum(), originals=pl.len()
    )
    return _leading(totals, "reported")


def _leading(totals: pl.DataFrame, column: str) -> pl.DataFrame:
    order = [-pl.col(column), pl.col("user")]
    return totals.filter(pl.col(column) > 0).bottom_k(_SHOWN, by=order).sort(order)
