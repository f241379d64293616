"""Invented accounts, and a follow graph that is computed on demand and never held."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

Numbers = NDArray[np.int64]

_WORDS = "kettle lantern pebble anvil teapot walnut compass thimble turnip ladder beacon acorn"
_THINGS = pl.Series(_WORDS.split())
_EDGES_AT_ONCE = 2_000_000


def labels(prefix: str, numbers: Numbers) -> pl.Series:
    return prefix + pl.Series(numbers).cast(pl.String)


def handles(accounts: Numbers) -> pl.Series:
    """Names that nobody could take for a person's.

    >>> handles(np.array([4])).item()
    'demo_teapot_4'
    """
    return "demo_" + _THINGS.gather(accounts % len(_THINGS)) + labels("_", accounts)


def runs(lengths: Numbers) -> tuple[Numbers, Numbers]:
    """For runs of these lengths laid end to end: each item's run, and its place in the run."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - (np.cumsum(lengths) - lengths)[run]


class Accounts:
    """Accounts numbered from 0, with heavy-tailed audiences and true counts of their follows."""

    def __init__(self, count: int, follows_each: float, rng: np.random.Generator) -> None:
        self.count = count
        fame = rng.lognormal(0, 1.5, count)
        audience = np.ceil(fame * follows_each / fame.mean())
        self.followers = np.minimum(audience, count // 2).astype(np.int64)
        self._phase = rng.random(count)
        self.friends = np.zeros(count, np.int64)
        for followers, _ in self._edges():
            self.friends += np.bincount(followers, minlength=count)
        activity = np.sqrt(self.followers) * rng.lognormal(0, 1, count)
        self.posts = np.ceil(activity * rng.lognormal(4, 0.5, count)).astype(np.int64)
        self._turns = np.cumsum(activity)

    def authors(self, count: int, rng: np.random.Generator) -> Numbers:
        turns = np.sort(rng.random(count)) * self._turns[-1]
        return np.asarray(np.searchsorted(self._turns, turns))

    def follower(self, account: Numbers, place: Numbers) -> Numbers:
        """Each account's follower at that place in its list.

        Places map to rising account numbers, so no follower repeats. Squaring favours the low
        numbers, which gives the count of accounts followed a heavy tail too.
        """
        audience = self.followers[account]
        jitter = self._phase[account] * (place + 1)
        share = (place + jitter - np.floor(jitter)) / audience
        other = place + (share * share * (self.count - audience)).astype(np.int64)
        return np.asarray(other + (other >= account))

    def follows(self) -> Iterator[pl.DataFrame]:
        for follower, followee in self._edges():
            yield pl.DataFrame(
                {"follower": labels("u", follower), "followee": labels("u", followee)}
            )

    def _edges(self) -> Iterator[tuple[Numbers, Numbers]]:
        step = max(1, int(_EDGES_AT_ONCE / self.followers.mean()))
        for first in range(0, self.count, step):
            account, place = runs(self.followers[first : first + step])
            yield self.follower(account + first, place), account + first
