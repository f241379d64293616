"""Telling a full follow graph from one that joins only the accounts who took part."""

import numpy as np
import polars as pl

from cascadence.base.errors import InsufficientDataError
from cascadence.corpus.corpus import Corpus
from cascadence.spread.model import RateModel
from cascadence.spread.network import Network

_SAMPLED_EVENTS = 200_000
_LEAST_LISTED = 0.5
# A model may come from other accounts than the graph's, so only a gross mismatch tells.
_LEAST_LIKE_MODEL = 0.05


def check_complete(network: Network, corpus: Corpus | None, model: RateModel | None) -> list[str]:
    """Refuse a graph that lacks most followers. If nothing can tell, return a sentence on that."""
    if corpus is not None:
        events = corpus.sample(_SAMPLED_EVENTS).scan().select("user", "followers").collect()
        stated = events.filter(pl.col("followers") > 0).drop_nulls().unique("user", keep="last")
        if stated.height:
            listed = np.append(np.diff(network.starts), 0)[network.index.find(stated["user"])]
            shares = np.minimum(listed / stated["followers"].to_numpy(), 1)
            if shares.mean() < _LEAST_LISTED:
                raise _partial(f"It lists {shares.mean():.1%} of an account's stated followers")
            return []
        active = corpus.scan().select(pl.col("user").unique()).collect(engine="streaming")
        if network.users.is_in(active.to_series().implode()).all():
            raise _partial("Every account in it posted or reshared")
    if model is not None and len(usual := model.audiences["followers"].drop_nulls()):
        median, mean = np.median(usual.to_numpy()), len(network.followers) / len(network.users)
        if mean < _LEAST_LIKE_MODEL * median:
            raise _partial(
                f"Its accounts have {mean:.1f} followers on average, where the model's median "
                f"resharer has {median:,.0f}"
            )
    return [
        "The follow graph is taken to be full, though no follower counts confirm it. If it joins "
        "participants only, it lacks everyone who did not reshare, and these figures mean nothing."
    ]


def _partial(evidence: str) -> InsufficientDataError:
    return InsufficientDataError(
        f"This follow graph seems to join participants only. {evidence}. It lacks everyone who did "
        "not reshare, so rates cannot be simulated on it. Use --followers N in place of seed "
        "accounts, which needs no graph; or, if the graph is full after all, add --full-graph."
    )
