"""A whole follow graph as flat arrays, for simulation."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.compiled import Integers
from cascadence.base.errors import InputError
from cascadence.base.progress import progress
from cascadence.corpus.follow_graph import AccountIndex
from cascadence.corpus.reading import read
from cascadence.corpus.shards import Shards

STAND_IN_POST = pl.DataFrame(
    {"id": "post", "user": "-", "root": "post", "time": datetime(2000, 1, 1)}
)
"""A corpus needs an event. With this one, a graph alone is read by the same rules as any other."""


@dataclass(frozen=True, eq=False)
class Network:
    """Account ``a`` is ``users[a]``, and is followed by ``followers[starts[a]:starts[a + 1]]``."""

    users: pl.Series
    starts: Integers
    followers: Integers
    index: AccountIndex

    @classmethod
    def of(cls, edges: Shards) -> "Network":
        """Repeated edges count once, and nobody follows themselves."""
        if not edges.rows:
            raise InputError("The follow graph is empty. Give rows of follower, followee.")
        with progress("Indexing follows"):
            ends = [edges.scan().select(user=end) for end in ("follower", "followee")]
            users = pl.concat(ends).unique().sort("user").collect(engine="streaming").to_series()
            index = AccountIndex(users)
            packed = np.concatenate([*_packed(index, edges)])
            packed.sort()
            packed = packed[np.diff(packed, prepend=-1) > 0]
        starts = np.searchsorted(packed, np.arange(len(users) + 1) << 32)
        return cls(users, starts, packed.astype(np.uint32), index)

    @classmethod
    def read(cls, follows: Any, **options: Any) -> "Network":
        """Index follows once, for many simulations. Both arguments are as for :func:`read`."""
        return cls.of(read(STAND_IN_POST, follows=follows, **options).follow_edges)

    @cached_property
    def counts(self) -> pl.DataFrame:
        """``user``, and the ``followers`` and ``friends`` that the graph lists."""
        friends = np.bincount(self.followers, minlength=len(self.users))
        return self.users.to_frame().with_columns(followers=np.diff(self.starts), friends=friends)


def _packed(index: AccountIndex, pieces: Iterable[pl.DataFrame]) -> Iterable[Integers]:
    for edges in pieces:
        follower, followee = index.find(edges["follower"]), index.find(edges["followee"])
        yield ((followee.astype(np.int64) << 32) | follower)[follower != followee]
