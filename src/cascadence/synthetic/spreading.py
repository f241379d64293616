"""Posts spreading over the follow graph, a generation at a time."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cascadence.synthetic.accounts import Accounts, Numbers, runs
from cascadence.synthetic.wording import Wording

DAY = 86_400

_INDIRECT_SHARE = 0.35
_STRANGER_SHARE = 0.15
_CLOCK = np.linspace(0, DAY, 97)
# How much of a day's activity has happened by each quarter hour; it peaks at 16:00.
_ACTIVITY = _CLOCK + 0.7 * DAY / (2 * np.pi) * np.sin(2 * np.pi * (_CLOCK / DAY - 16 / 24))
_ACTIVITY -= _ACTIVITY[0]


class Events(NamedTuple):
    """Events as numbers. Originals come first, and every parent before its children."""

    post: Numbers
    account: Numbers
    parent: Numbers
    depth: Numbers
    activity: NDArray[np.float64]
    """Time on a clock that runs faster when more people are awake."""

    @property
    def seconds(self) -> Numbers:
        days, rest = np.divmod(self.activity, DAY)
        clock = days * DAY + np.interp(rest, _ACTIVITY, _CLOCK)
        # Whole seconds, as platforms give them, yet no child ties with its parent.
        return np.asarray(clock.astype(np.int64) + self.depth)


def spread(
    accounts: Accounts,
    authors: Numbers,
    wording: Wording,
    reshares_per_post: float,
    days: float,
    rng: np.random.Generator,
) -> Events:
    """One cascade for each author. Those that start late are cut off, still running."""
    posts = np.arange(len(authors))
    appeal = wording.appeal * rng.lognormal(0, 1.2, len(posts))
    pull = appeal * accounts.followers[authors] ** 0.9
    expected = pull * reshares_per_post * (1 - _INDIRECT_SHARE) / pull.mean()
    passing = np.minimum(_INDIRECT_SHARE * wording.stickiness * (appeal / 5) ** 0.15, 0.85)
    reach = accounts.followers**0.9
    reach /= reach.mean()

    nowhere = np.full(len(posts), -1)
    latest = Events(posts, authors, nowhere, nowhere + 1, rng.random(len(posts)) * days * DAY)
    generations, first, taken = [latest], 0, posts * accounts.count + authors
    while len(latest.post):
        children = _children(accounts, latest, rng.poisson(expected), first, rng)
        keys = np.concatenate([taken, children.post * accounts.count + children.account])
        fresh = pl.Series(keys).is_first_distinct().to_numpy()[len(taken) :]
        kept = fresh & (children.activity < days * DAY)
        first += len(latest.post)
        latest = Events(*(column[kept] for column in children))
        generations.append(latest)
        taken = keys[np.isin(keys // accounts.count, latest.post, kind="table")]
        luck = rng.gamma(0.7, 1 / 0.7, len(latest.post))
        expected = passing[latest.post] * reach[latest.account] * luck
    return Events(*map(np.concatenate, zip(*generations, strict=True)))


def _children(
    accounts: Accounts, parents: Events, counts: Numbers, first: int, rng: np.random.Generator
) -> Events:
    parent, _ = runs(counts)
    source = parents.account[parent]
    audience = accounts.followers[source]
    follower = accounts.follower(source, rng.integers(audience))
    # Some find a post by search, and more do once it outgrows its author's audience.
    least = np.where(parents.depth[parent] == 0, _STRANGER_SHARE, 0)
    stranger = rng.random(len(parent)) < np.maximum(least, 1 - audience / counts[parent])
    return Events(
        post=parents.post[parent],
        account=np.where(stranger, rng.integers(accounts.count, size=len(parent)), follower),
        parent=parent + first,
        depth=parents.depth[parent] + 1,
        activity=parents.activity[parent] + rng.lognormal(np.log(900), 1.8, len(parent)),
    )
