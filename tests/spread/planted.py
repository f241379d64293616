"""Corpora whose spread rates are known."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

START = datetime(2024, 1, 1, tzinfo=UTC)
DAY = 86_400
TRUTH = {
    ("original", "intercept"): -2.0,
    ("original", "followers"): 0.6,
    ("original", "friends"): -0.1,
    ("reshare", "intercept"): -4.5,
    ("reshare", "followers"): 0.7,
    ("reshare", "friends"): -0.15,
}


def planted(posts=1500, seed=0, days=400, wait=600.0, dispersion=0.8, talent=0.0):
    """Negative binomial cascades with recorded parents, cut off after ``days``.

    ``mean`` is each event's true expectation. With ``talent``, authors repeat and differ.
    """
    random = np.random.default_rng(seed)
    talents = random.gamma(1 / talent, talent, 100) if talent else None
    frames, count = [], 0
    root, parent, seconds = np.arange(posts), np.full(posts, -1), random.random(posts) * days * DAY
    role = "original"
    while size := len(root):
        ids = user = np.arange(count, count + size)
        followers = np.ceil(random.lognormal(5.5, 1.5, size))
        friends = np.ceil(random.lognormal(3, 0.8, size) * followers**0.3)
        mean = np.exp(TRUTH[role, "intercept"])
        mean *= followers ** TRUTH[role, "followers"] * friends ** TRUTH[role, "friends"]
        if talent and role == "original":
            user = random.integers(100, size=size)
            mean *= talents[user]
        columns = {"id": ids, "user": user, "root": root, "parent": parent, "seconds": seconds}
        frames.append(
            pl.DataFrame(columns | {"followers": followers, "friends": friends, "mean": mean})
        )
        children = random.poisson(mean * random.gamma(1 / dispersion, dispersion, size))
        root, parent, seconds = (np.repeat(each, children) for each in (root, ids, seconds))
        seconds = seconds + random.lognormal(np.log(wait), 1, len(seconds))
        root, parent, seconds = (each[seconds < days * DAY] for each in (root, parent, seconds))
        count, role = count + size, "reshare"
    return pl.concat(frames).select(
        pl.col("id", "user", "root").cast(pl.String),
        pl.col("parent").replace(-1, None).cast(pl.String),
        pl.col("followers", "friends").cast(pl.Int64),
        "mean",
        time=START + pl.duration(microseconds=(pl.col("seconds") * 1e6).cast(pl.Int64)),
    )


def graph(edges):
    """A follow table from (followee, follower) pairs: the way that a post travels."""
    rows = [(str(follower), str(followee)) for followee, follower in edges]
    return pl.DataFrame(rows, ["follower", "followee"], orient="row")
