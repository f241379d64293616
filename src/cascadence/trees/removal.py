"""What would have been lost without some accounts."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.compiled import Flags, Floats, Integers, kernel
from cascadence.base.errors import InsufficientDataError, SettingError, require_at_least
from cascadence.base.progress import progress
from cascadence.base.units import counted
from cascadence.corpus.cascades import Cascades
from cascadence.corpus.corpus import Corpus
from cascadence.corpus.follow_graph import AccountIndex
from cascadence.formats.inputs import read_accounts
from cascadence.trees.credit import Credit, held_reshares
from cascadence.trees.intervals import addable, interval
from cascadence.trees.links import Links
from cascadence.trees.model import Remembering
from cascadence.trees.reconstruction import DEFAULT_DRAWS, Trees, as_trees

_SPARE_CANDIDATES = 200
_NEGLIGIBLE = 1e-6


def remove(
    trees: Any,
    accounts: Iterable[str] | None = None,
    *,
    top: int | None = None,
    keep_originals: bool = False,
    draws: int = DEFAULT_DRAWS,
) -> pl.DataFrame:
    """The reshares lost without the given ``accounts`` (ids or handles), or the ``top`` K.

    ``top`` picks greedily: each time, the account whose removal loses the most of what is left. It
    gives a row for each pick, with running totals, and stops early when nothing is left to lose.
    A given list has one row. Either way the last row is the total.

    There are two scenarios. ``lost`` supposes that nobody finds another route, so all descendants
    of a removed event go too. ``lost_if_rerouted`` supposes that everybody does, so only the
    accounts' ``own_reshares`` go, and the reshares of their ``own_originals``, which no route leads
    to any more. ``share`` and ``share_if_rerouted`` are out of all reshares. With
    ``keep_originals``, accounts lose their reshares only, which shows what amplifiers did.

    >>> chain = pl.DataFrame({"id": ["1", "2", "3"], "parent": [None, "1", "2"], "root": "1"})
    >>> chain = chain.with_columns(user="u" + pl.col("id"), time=pl.datetime(2024, 3, 1))
    >>> remove(chain, ["u2"]).select("lost", "lost_if_rerouted").row(0)
    (2.0, 1)
    """
    if (accounts is None) == (top is None):
        raise SettingError("Give either --accounts FILE or --top K.")
    require_at_least("--draws", draws, 0)
    trees = as_trees(trees)
    trees = replace(trees, model=Remembering(trees.model))
    corpus = trees.corpus
    if accounts is not None:
        users = _identify(
            corpus, [accounts] if isinstance(accounts, str) else read_accounts(accounts)
        )
        steps = np.zeros(len(users), np.int64)
        job = partial(_expected_loss, users, keep_originals)
        lost = [sum(_holding(trees, users).map(job, "Removing accounts"))]
        table = pl.DataFrame({"accounts": [len(users)], "lost": lost})
    else:
        require_at_least("--top", top or 0, 1)
        table = _pick_greedily(trees, top or 0, keep_originals)
        users, steps = table["user"], np.arange(table.height)

    totals = np.zeros((3 + draws, table.height))
    count = partial(_count_losses, users, steps, keep_originals, draws)
    for counts in _holding(trees, users).map(count, "Drawing trees"):
        totals += counts.cumsum(axis=1)
    rerouted, own_reshares, own_originals = totals[:3].astype(np.int64)
    if draws:
        table = table.hstack(pl.DataFrame(interval("lost", totals[3:])))
    return table.with_columns(
        pl.col("lost").round(8),
        share=pl.col("lost") / max(corpus.census.reshares, 1),
        lost_if_rerouted=rerouted,
        share_if_rerouted=rerouted / max(corpus.census.reshares, 1),
        own_reshares=own_reshares,
        own_originals=own_originals,
    )


def describe_removal(table: pl.DataFrame) -> str:
    """The last row of :func:`remove`, as a sentence."""
    total = table.row(-1, named=True)
    low, high = total.get("lost_low"), total.get("lost_high")
    doubt = f"; 80% interval {low:,.0f} to {high:,.0f}" if low != high else ""
    return (
        f"Without {counted(total['accounts'], 'account')}, {total['share']:.1%} of reshares "
        f"({total['lost']:,.0f}{doubt}) are lost if nobody finds another route, and "
        f"{total['share_if_rerouted']:.1%} ({total['lost_if_rerouted']:,}) if everybody does."
    )


def _identify(corpus: Corpus, accounts: Iterable[str]) -> pl.Series:
    """The ids of listed accounts. An exact id wins; otherwise case and a leading @ are ignored."""

    def plain(column: str) -> pl.Expr:
        return pl.col(column).str.strip_prefix("@").str.to_lowercase()

    listed = pl.DataFrame({"given": [str(account) for account in accounts]}, {"given": pl.String})
    listed = listed.unique(maintain_order=True).with_columns(plain=plain("given"))
    wanted = listed["plain"].implode()
    known = corpus.scan().select("user", "name").drop_nulls("user")
    near = (
        known.filter(plain("user").is_in(wanted) | plain("name").is_in(wanted)).unique().collect()
    )
    exact = pl.col("given").is_in(near["user"].implode())
    loose = listed.filter(~exact)
    matched = near.filter(
        pl.any_horizontal(plain(c).is_in(loose["plain"].implode()) for c in near.columns)
    )
    found = pl.concat([matched.select(plain(column)).to_series() for column in near.columns])
    absent = loose.filter(~pl.col("plain").is_in(found.implode()))["given"]
    users = (
        pl.concat([listed.filter(exact)["given"].alias("user"), matched["user"]]).unique().sort()
    )
    examples = ", ".join(map(repr, absent.head(3)))
    if users.is_empty():
        raise InsufficientDataError(
            f"None of the listed accounts ({examples}) is in the data. List them by the values of "
            "the `user` or `name` column."
        )
    if len(absent):
        logging.getLogger("cascadence").warning(
            "Not in the data: %s, such as %s.", counted(len(absent), "listed account"), examples
        )
    return users


def _holding(trees: Trees, users: pl.Series) -> Trees:
    return replace(trees, corpus=trees.corpus.holding(pl.col("user").is_in(users.implode())))


def _removable(batch: Cascades, keep_originals: bool) -> Flags:
    return (batch.accounts >= 0) & ((batch.position > 0) | (not keep_originals))


def _kept(batch: Cascades, users: pl.Series, keep_originals: bool) -> Flags:
    listed: Flags = batch.events["user"].is_in(users.implode()).fill_null(False).to_numpy()
    return ~(listed & _removable(batch, keep_originals))


def _expected_loss(users: pl.Series, keep_originals: bool, batch: Cascades, links: Links) -> float:
    gone = 1 - links.survival(_kept(batch, users, keep_originals))
    return float(addable(gone * held_reshares(batch)).sum())


def _gains(
    states: list[tuple[pl.Series, int]], keep_originals: bool, batch: Cascades, links: Links
) -> pl.DataFrame:
    """What removing each account would add, summed over signed states of removed accounts."""
    removable = _removable(batch, keep_originals)
    credit = Credit(batch, links, removable)
    gain = np.zeros(len(batch))
    for users, sign in states:
        gain += sign * addable(credit.dependants(_kept(batch, users, keep_originals)))
    rows = batch.events.select("user", gain=pl.Series(gain)).filter(removable)
    return rows.group_by("user").sum()


def _pick_greedily(trees: Trees, top: int, keep_originals: bool) -> pl.DataFrame:
    """Gains only fall as accounts go, so only leaders and the cascades touched are redone."""
    picked: dict[str, float] = {}

    def total(within: Trees, *states: tuple[list[str], int]) -> pl.DataFrame:
        series = [(pl.Series(users, dtype=pl.String), sign) for users, sign in states]
        frames = within.map(partial(_gains, series, keep_originals), "Weighing accounts")
        return trees.corpus.reduce(frames, "user", pl.col("gain").sum())

    order = [-pl.col("gain").round(6), pl.col("user")]
    with progress("Picking accounts", top) as advance:
        while len(picked) < top:
            leading = total(trees, (list(picked), 1)).bottom_k(top + _SPARE_CANDIDATES, by=order)
            leading = leading.sort(order).filter(pl.col("gain") > _NEGLIGIBLE)
            if leading.is_empty():
                break
            # The least, not the last: among gains that round alike, the last can exceed the first.
            full = leading.height == top + _SPARE_CANDIDATES
            others_best = min(leading["gain"]) if full else 0
            relevant = _holding(trees, leading["user"])
            while leading.height and leading["gain"][0] >= max(others_best, _NEGLIGIBLE):
                user, gain = leading.row(0)
                before = list(picked)
                picked[user] = gain
                advance(1)
                if len(picked) == top:
                    break
                touched = _holding(relevant, pl.Series([user]))
                change = total(touched, (list(picked), 1), (before, -1))
                both = pl.concat([leading[1:], change.join(leading[1:], on="user", how="semi")])
                leading = both.group_by("user").sum().sort(order)
    if not picked:
        raise InsufficientDataError(
            "No known account posted or passed on anything that was reshared, so there is nothing "
            "to remove. The data needs reshares, and a `user` column."
        )
    table = pl.DataFrame({"user": list(picked), "lost": list(picked.values())})
    names = trees.corpus.scan().filter(pl.col("user").is_in(list(picked))).group_by("user")
    named = table.join(names.agg(pl.col("name").max()).collect(), on="user", maintain_order="left")
    return named.select(
        pl.int_range(1, pl.len() + 1).alias("accounts"),
        "user",
        *["name"] * (named["name"].count() > 0),
        pl.col("lost").cum_sum(),
    )


def _count_losses(
    users: pl.Series,
    steps: Integers,
    keep_originals: bool,
    draws: int,
    batch: Cascades,
    links: Links,
) -> Floats:
    """By step: losses if rerouted, own reshares, own originals, then the losses in each draw."""
    never = int(steps.max()) + 1
    listed = AccountIndex(users).find(batch.events["user"])
    own = np.where((listed >= 0) & _removable(batch, keep_originals), steps[listed], never)
    weights = held_reshares(batch)

    def by_step(step: Integers, counted_events: Floats) -> Floats:
        return np.bincount(step, counted_events, never + 1)[:never].astype(float)

    rerouted = np.minimum(own, batch.spread(own[batch.roots]))
    certain = [
        by_step(rerouted, weights),
        by_step(own, weights),
        by_step(own, 1.0 * (batch.position == 0)),
    ]
    drawn = [
        by_step(_earliest_in_line(tree, own), weights) for tree in links.draw(draws, cohesive=True)
    ]
    return np.array([*certain, *drawn])


@kernel
def _earliest_in_line(parents: Integers, steps: Integers) -> Integers:
    earliest = steps.copy()
    for event in range(len(parents)):
        if parents[event] >= 0:
            earliest[event] = min(steps[event], earliest[parents[event]])
    return earliest
