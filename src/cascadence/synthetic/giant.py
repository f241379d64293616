"""One cascade of any size."""

import numpy as np
import polars as pl

from cascadence.base.errors import require_at_least
from cascadence.synthetic.accounts import handles, labels
from cascadence.synthetic.corpora import moments


def single_cascade(events: int, seed: int = 0) -> pl.DataFrame:
    """One post and its reshares, each by another account, with ``true_parent`` and no follows.

    A third of the reshares come through a recent earlier one, chosen by its follower count.

    >>> single_cascade(1000)["root"].n_unique()
    1
    """
    require_at_least("events", events, 1)
    rng, row = np.random.default_rng(seed), np.arange(events)
    followers = rng.lognormal(5, 1.8, events).astype(np.int64) + 1
    audience = np.cumsum(followers) - followers
    earlier = np.searchsorted(audience, audience * rng.random(events) ** 0.2) - 1
    parent = np.where(rng.random(events) < 1 / 3, np.maximum(earlier, 0), 0)
    followers[0] += 20 * events
    seconds = np.sort(rng.lognormal(np.log(7200), 1.5, events)).astype(np.int64) + 1
    seconds[0] = 0
    # Ties are ordered by id, so ids must sort as the rows do.
    ids = "e" + labels("", row).str.zfill(len(str(events)))
    return pl.select(
        id=ids,
        user=labels("u", row),
        time=moments(seconds),
        root=pl.lit(ids[0]),
        name=handles(row),
        followers=followers,
        friends=rng.lognormal(5, 1, events).astype(np.int64) + 1,
        posts=rng.lognormal(7, 1.5, events).astype(np.int64) + 1,
        true_parent=pl.when(pl.Series(row > 0)).then(ids.gather(parent)),
    )
