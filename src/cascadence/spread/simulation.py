"""How far a post would go: on a follow graph, or from an audience's size alone."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.compiled import Integers
from cascadence.base.errors import InsufficientDataError, SettingError, require_at_least
from cascadence.base.files import PathLike
from cascadence.corpus.corpus import Corpus
from cascadence.corpus.reading import as_corpus
from cascadence.formats.schema import COUNTS
from cascadence.spread import rate
from cascadence.spread.audiences import audiences_for, audiences_of
from cascadence.spread.branching import Branching
from cascadence.spread.completeness import check_complete
from cascadence.spread.contagion import Contagion
from cascadence.spread.given_rates import given_rates
from cascadence.spread.model import RateModel, load_model
from cascadence.spread.network import Network
from cascadence.spread.observations import SAMPLED_EVENTS
from cascadence.spread.outcomes import Runs, Simulation
from cascadence.spread.paper import require_terms
from cascadence.spread.terms import event_terms
from cascadence.trees.reconstruction import Trees

DEFAULT_RUNS = 1000

_MOST_FOLLOWERS = 10**10


def simulate(
    data: Any = None,
    model: RateModel | PathLike | None = None,
    *,
    followers: int | None = None,
    friends: int | None = None,
    seeds: Iterable[str] | str | None = None,
    follows: Any = None,
    rates: Any = None,
    full_graph: bool = False,
    runs: int = DEFAULT_RUNS,
    seed: int = 0,
) -> Simulation:
    """Simulate the spread of a post, from ``seeds`` on a graph or from ``followers`` without one.

    On a graph, each newly reached account gets one chance with each follower, at its own rate: the
    susceptible-infected process of de França, Goya and Penteado (2015). Without one, resharers are
    drawn from a corpus's, in a branching process. ``size`` counts the seeds too. ``reach`` sums the
    followers of all who posted or reshared, so an account that follows two of them counts twice.

    Args:
        data: Trees, a corpus, or anything that :func:`read` takes. It gives the follow graph or
            the audiences; and the model, fitted on it, if there is neither a model nor rates.
        model: A rate model, its file, or ``"published"``. It holds its own corpus's audiences.
        followers: The author's followers, for a simulation without a graph.
        friends: How many accounts that author follows, if that is known.
        seeds: The ids of the accounts that post first, for a simulation on a graph.
        follows: The graph, if it is not the corpus's: as for :func:`read`, or a ``Network``.
        rates: In place of a model, the chance that a follower reshares: one number; a mapping from
            accounts; or a table with ``user`` and ``rate``. An account left out has a rate of 0.
        full_graph: Skip the check that refuses a graph among participants only.
        runs: How many cascades to simulate.
        seed: Fixes all randomness.

    >>> chain = pl.DataFrame({"follower": ["b", "c"], "followee": ["a", "b"]})
    >>> simulate(follows=chain, seeds="a", rates=1, runs=1).runs.row(0, named=True)
    {'run': 0, 'size': 3, 'depth': 2, 'reach': 2, 'stopped': False}
    """
    if isinstance(data, RateModel):
        data, model = model, data
    require_at_least("--runs", runs, 1)
    if (followers is None) == (seeds is None):
        raise SettingError(
            "Say where the post starts, in one way: --followers N for an author of that size, or "
            "--seeds ACCOUNT (or --accounts FILE) for accounts of a follow graph."
        )
    if model is not None and rates is not None:
        raise SettingError("Give either --model or rates, not both.")
    if data is None and model is None and rates is None:
        raise SettingError(
            "A simulation needs rates. Give events to fit them on, or --model FILE, "
            "--model published, or on a graph --rate P."
        )
    corpus = None if data is None else as_corpus(data)
    data = data if isinstance(data, Trees) else corpus
    if followers is not None:
        if rates is not None or follows is not None or full_graph:
            raise SettingError(
                "--followers simulates without a graph, so --rate, --rates, --full-graph and a "
                "graph without events do not apply. To use them, give --seeds ACCOUNT instead."
            )
        fitted = rate.fit(data) if model is None else _among(load_model(model), corpus)
        return _branch(fitted, followers, friends, runs, seed)
    if friends is not None:
        raise SettingError("--friends applies only with --followers. A graph gives both counts.")
    network = _network(corpus, follows)
    starters = _find_seeds(
        network, corpus, [seeds] if isinstance(seeds, str | int | None) else seeds
    )
    given = None if model is None else load_model(model)
    notes = [] if full_graph else check_complete(network, corpus, given)
    if rates is None:
        process = _modelled(network, starters, given or rate.fit(data))
    else:
        chances, gaps = given_rates(network, rates)
        process, notes = Contagion(network, starters, chances), notes + gaps
    source = Runs(process, runs, seed)
    size, depth, reach, passes = source.outcomes()
    reproduction = passes.sum() / max((size - len(starters)).sum(), 1)
    return Simulation(_table(size, depth, reach, False), float(reproduction), notes, source)


def _table(size: Integers, depth: Integers, reach: Integers | None, stopped: Any) -> pl.DataFrame:
    table = pl.DataFrame({"run": np.arange(len(size)), "size": size, "depth": depth})
    return table.with_columns(reach=pl.lit(reach, pl.Int64), stopped=stopped)


def _among(model: RateModel, corpus: Corpus | None) -> RateModel:
    """The model, with this corpus's audiences in place of its own."""
    if corpus is None:
        return model
    require_terms(corpus, model.required)
    rows = pl.concat(corpus.sample(SAMPLED_EVENTS).map(event_terms, "Reading audiences", COUNTS))
    medians = rows.select("friends").median().drop_nulls().to_dicts()
    typical = (medians[0] if medians else {}) if model.method == "published" else model.typical
    return replace(model, audiences=audiences_of(model.expect(rows)), typical=typical)


def _branch(
    model: RateModel, followers: int, friends: int | None, runs: int, seed: int
) -> Simulation:
    for option, count in (("--followers", followers), ("--friends", friends or 0)):
        if not 0 <= count <= _MOST_FOLLOWERS:
            raise SettingError(f"{option} cannot be {count}. Give 0 to {_MOST_FOLLOWERS:,}.")
    author = {"followers": followers} | ({} if friends is None else {"friends": friends})
    original = model.suppose(pl.DataFrame({"original": True, "delay": 1, **author}))
    resharers = audiences_for(model.audiences, followers)
    if resharers.is_empty():
        raise InsufficientDataError(
            "A simulation without a graph draws its resharers from a corpus. Name one as INPUT, "
            "with reshares and the counts that the model uses."
        )
    laws = model.laws["original"]
    if not any("followers" in law.exponents for law in laws):
        raise InsufficientDataError(
            "This model does not know what an original's followers are worth: that takes ten or "
            "more originals with different follower counts, four of them reshared."
        )
    notes = []
    if model.span and not model.span[0] <= followers <= model.span[1]:
        notes.append(
            f"This is an extrapolation: the model's originals had {model.span[0]:,} to "
            f"{model.span[1]:,} followers."
        )
    filled = resharers.with_columns(pl.col("followers").fill_null(pl.median("followers")))
    known = not filled["followers"].has_nulls()
    if not known:
        notes.append("Reach is unknown, since the corpus has no follower counts for resharers.")
    kinds = pl.concat([original, filled], how="diagonal_relaxed")
    process = Branching(
        kinds["followers"].fill_null(0).cast(pl.Int64).to_numpy(),
        kinds["expected"].to_numpy(),
        kinds["dispersion"].to_numpy() if model.method == "count" else None,
    )
    source = Runs(process, runs, seed)
    size, depth, reach, stopped = source.outcomes()
    table = _table(size, depth, reach if known else None, stopped > 0)
    return Simulation(table, process.reproduction, [*notes, *model.notes], source)


def _network(corpus: Corpus | None, follows: Any) -> Network:
    if follows is not None:
        return follows if isinstance(follows, Network) else Network.read(follows)
    if corpus is None or not corpus.follow_edges.rows:
        raise InsufficientDataError(
            "Seed accounts need a full follow graph: give it with --follows FILE. "
            "Without one, use --followers N."
        )
    return Network.of(corpus.follow_edges)


def _find_seeds(network: Network, corpus: Corpus | None, seeds: Iterable[object]) -> Integers:
    users = pl.Series([str(account) for account in seeds], dtype=pl.String)
    if users.is_empty():
        raise SettingError("No seed account was given. Name at least one.")
    found = network.index.find(users)
    if (found < 0).any() and corpus is not None:
        handles = users.str.strip_prefix("@").str.to_lowercase()
        named = corpus.scan().select("user", name=pl.col("name").str.to_lowercase())
        ids = named.filter(pl.col("name").is_in(handles.implode())).unique().sort("user").collect()
        by_handle = dict(zip(ids["name"], ids["user"], strict=True))
        by_name = network.index.find(pl.Series(list(map(by_handle.get, handles)), dtype=pl.String))
        found = np.where(found < 0, by_name, found)
    if len(absent := users.filter(found < 0)):
        raise SettingError(
            f"The follow graph lacks {len(absent):,} of the seed accounts, such as {absent[0]!r}. "
            f"Give ids as the graph has them, such as {network.users[0]!r}."
        )
    return np.unique(found)


def _modelled(network: Network, seeds: Integers, model: RateModel) -> Contagion:
    """Seeds post an original, and all others reshare. The graph gives their counts."""
    original = np.zeros(len(network.users), bool)
    original[seeds] = True
    accounts = model.suppose(network.counts.with_columns(original=original))
    if accounts["expected"].has_nulls():
        raise InsufficientDataError(
            "This model was fitted on data that lacked either originals or reshares, and a "
            "simulation needs the rates of both. Fit it on whole cascades."
        )
    rates = accounts["expected"].to_numpy() / np.maximum(accounts["followers"].to_numpy(), 1)
    luck = accounts["dispersion"].fill_null(0).to_numpy()
    return Contagion(network, seeds, rates, float(luck[seeds[0]]), float(luck[original.argmin()]))
