"""Ranking accounts by what they started and what they passed on, and how sure that is."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.base.display import spell
from cascadence.base.errors import require_at_least
from cascadence.corpus.cascades import Cascades
from cascadence.corpus.follow_graph import AccountIndex
from cascadence.trees.credit import Credit, credit_in_tree, held_reshares
from cascadence.trees.intervals import addable, interval
from cascadence.trees.links import Links
from cascadence.trees.reconstruction import DEFAULT_DRAWS, Trees, as_trees, choose_model

LEADERS = 1000
_ORDER = ("downstream", "originated", "direct")

Linker = Callable[[Cascades], Links]


def spreaders(trees: Any, draws: int = DEFAULT_DRAWS, top: int = 10) -> pl.DataFrame:
    """A row for each known account, those that passed on the most first.

    ``originated`` counts reshares of the account's own originals, and ``h_index`` is the largest h
    such that h of them have h reshares each. ``direct`` and ``downstream`` are what its *reshares*
    passed on to other accounts: expected children, and expected distinct descendants. ``originals``
    and ``reshares`` count its own events.

    With ``draws``, the leading 1,000 accounts also get two kinds of doubt, kept apart. Within the
    model: 80% intervals (``_low``, ``_high``), and ``p_top``, the chance of being among the first
    ``top`` by ``downstream``. Between models: ``rank_best`` and ``rank_worst``, the range of
    ``rank`` over this model, learned, PDI, exponential and, with follows, latest.

    >>> chain = pl.DataFrame({"id": ["1", "2", "3"], "parent": [None, "1", "2"], "root": "1"})
    >>> chain = chain.with_columns(user="u" + pl.col("id"), time=pl.datetime(2024, 3, 1))
    >>> spreaders(chain).select("user", "originated", "downstream").rows()
    [('u2', 0, 1.0), ('u1', 2, 0.0), ('u3', 0, 0.0)]
    """
    return pl.concat(spreader_frames(as_trees(trees), draws, top))


def spreader_frames(trees: Trees, draws: int, top: int) -> Iterator[pl.DataFrame]:
    """The rows of :func:`spreaders` in pieces that fit in memory. The first holds the leaders."""
    require_at_least("--draws", draws, 0)
    require_at_least("--top", top, 1)
    corpus = trees.corpus
    models = [trees, *(rivals(trees) if draws else [])]
    columns = ["name"] * corpus.has("name") + [c for each in models for c in each.model.columns]
    job = partial(_expectations, [each.link() for each in models])
    follows = any("follows" in each.evidence for each in models)
    accounts = (
        corpus.keep(corpus.map(job, "Crediting accounts", columns, follows))
        .regroup(pl.col("user").hash(), _total, "Summing by account")
        .sort(*(-pl.col(name) for name in _ORDER), pl.col("user"))
    )

    def ranker(column: str) -> Callable[[pl.DataFrame], pl.Series]:
        rising = np.sort(-accounts.scan().select(column).collect().to_series().to_numpy())
        return lambda rows: pl.Series(1 + np.searchsorted(rising, -rows[column].to_numpy()))

    credits = ["downstream", *(f"downstream_{number}" for number in range(1, len(models)))]
    leaders = accounts.scan().head(max(LEADERS, top)).collect()
    doubt = pl.DataFrame()
    if draws:
        ranks = np.array([ranker(column)(leaders) for column in credits])
        doubt = _doubt(trees, leaders["user"], draws, top).with_columns(
            rank_best=ranks.min(axis=0), rank_worst=ranks.max(axis=0)
        )
    rank = ranker("downstream")
    yield leaders.drop(credits[1:]).with_columns(rank=rank(leaders)).hstack(doubt)
    unknown = [pl.lit(None, kind).alias(name) for name, kind in doubt.schema.items()]
    skip = leaders.height
    for piece in accounts:
        rest, skip = piece[skip:], max(skip - piece.height, 0)
        yield rest.drop(credits[1:]).with_columns(rank(rest).alias("rank"), *unknown)


def describe_leaders(leaders: pl.DataFrame, top: int) -> list[str]:
    """The first row of :func:`spreaders` in sentences, which also explain its columns."""
    if leaders.is_empty():
        return ["No account is known, so none can be ranked. That takes a `user` column."]
    first = leaders.row(0, named=True)
    if not first["downstream"]:
        return ["No known account's reshare led to another, so the order is by `originated`."]
    low, high = first.get("downstream_low"), first.get("downstream_high")
    doubt = f" (80% interval {spell(low)} to {spell(high)})" if low != high else ""
    sentences = [
        f"Account {first.get('name') or first['user']} passed on the most: reshares downstream of "
        f"its own come to {spell(first['downstream'])}{doubt}."
    ]
    if "p_top" in first:
        sentences.append(
            f"p_top is the chance, under this model, of passing anything on and being among the "
            f"first {top}; the ranks run from the best to the worst over the plausible models."
        )
    return sentences


def rivals(trees: Trees) -> list[Trees]:
    """The same corpus under the other plausible models; none if every link is recorded."""
    corpus = trees.corpus
    if not corpus.census.unlinked:
        return []
    names = ["learned", "pdi", "exponential", *["latest"] * corpus.has_follows]
    return [Trees(corpus, choose_model(corpus, name)) for name in names if name != trees.model.name]


def _expectations(linkers: list[Linker], batch: Cascades) -> pl.DataFrame:
    """A row for each original, and one for all of an account's reshares in the batch."""
    weights = held_reshares(batch)
    credited = (batch.position > 0) & (batch.accounts >= 0)
    rows = np.flatnonzero(credited)
    accounts = batch.accounts[rows]
    reshares = np.bincount(accounts)
    active = np.flatnonzero(reshares)
    example = np.zeros(len(reshares), np.int64)
    example[accounts] = rows

    def total(values: Floats) -> Floats:
        return np.bincount(accounts, addable(values[rows]))[active].astype(float)

    sums: dict[str, np.ndarray] = {"reshares": reshares[active]}
    for number, link in enumerate(linkers):
        credit = Credit(batch, link(batch), credited)
        downstream = total(credit.dependants(np.ones(len(batch), bool)) - weights)
        if number == 0:
            sums |= {"direct": total(credit.children()), "downstream": downstream}
        else:
            sums[f"downstream_{number}"] = downstream

    events = batch.events
    authored = batch.accounts[batch.roots] >= 0
    originated = batch.reshares[authored]
    parts = [
        pl.DataFrame({"user": events["user"].gather(example[active]), **sums}),
        pl.DataFrame(
            {"user": events["user"].gather(batch.roots[authored]), "originated": originated}
        ),
    ]
    if "name" in events:
        parts.append(events.select("user", "name").drop_nulls().unique())
    return pl.concat(parts, how="diagonal")


def _total(rows: pl.DataFrame) -> pl.DataFrame:
    originated = pl.col("originated")
    place = originated.rank("ordinal", descending=True).over("user")
    cited = rows.lazy().filter(originated > 0).filter(originated >= place)
    totals = (
        rows.lazy()
        .group_by("user")
        .agg(
            originated.sum(),
            pl.col("direct").sum(),
            pl.col("^downstream.*$").sum(),
            originated.count().cast(pl.Int64).alias("originals"),
            pl.col("reshares").sum(),
            pl.col("^name$").max(),
        )
        .join(cited.group_by("user").agg(h_index=pl.len().cast(pl.Int64)), on="user", how="left")
        .with_columns(
            pl.col("h_index").fill_null(0),
            # Rounding leaves traces on either side of zero.
            pl.col("^(direct|downstream.*)$").round(8).clip(0).abs(),
        )
    )
    return totals.collect(engine="in-memory")


def _doubt(trees: Trees, leaders: pl.Series, draws: int, top: int) -> pl.DataFrame:
    totals = np.zeros((2, draws, len(leaders)))
    for drawn in trees.map(partial(_drawn_credit, leaders, draws), "Drawing trees"):
        totals += drawn
    direct, downstream = totals
    # Accounts that tie for the last places share them.
    bar = np.sort(downstream, axis=1)[:, -top:].min(axis=1, initial=np.inf, keepdims=True)
    above, tied = downstream > bar, (downstream == bar) & (bar > 0)
    places = top - above.sum(axis=1, keepdims=True)
    shared = np.minimum(places / np.maximum(tied.sum(axis=1, keepdims=True), 1), 1)
    p_top = (above + tied * shared).mean(axis=0)
    return pl.DataFrame(
        {**interval("direct", direct), **interval("downstream", downstream), "p_top": p_top}
    )


def _drawn_credit(leaders: pl.Series, draws: int, batch: Cascades, links: Links) -> Floats:
    """Direct and downstream counts, by draw and leader."""
    leader = AccountIndex(leaders).find(batch.events["user"])
    credited = (leader >= 0) & (batch.position > 0)
    rows, weights = np.flatnonzero(credited), held_reshares(batch)
    if not len(rows):
        return np.zeros((2, 1, len(leaders)))
    accounts = np.where(credited, batch.accounts, -1).astype(np.int32)
    drawn = []
    for parents in links.draw_distinct(draws):
        children, subtree, nested = credit_in_tree(parents, weights, accounts)
        counts = (children[rows], subtree[rows] * ~nested[rows] - weights[rows])
        drawn.append([np.bincount(leader[rows], count, len(leaders)) for count in counts])
    return np.array(drawn).swapaxes(0, 1)
