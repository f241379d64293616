"""Follow edges among the accounts of one partition, and who in a cascade follows whom."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from cascadence.base.compiled import Integers, Keys, kernel, prefetch
from cascadence.corpus.shards import Shard

_ALWAYS = np.iinfo(np.int64).min
_EDGES_AT_ONCE = 2_000_000


class Lists(NamedTuple):
    """Row ``r`` lists ``items[starts[r]:starts[r + 1]]``."""

    starts: Integers
    items: Integers


class AccountIndex:
    """Numbers accounts by a 64-bit hash of their ids, several times faster than a join.

    Numbers rise from 0 in order of first appearance. An unknown account gets -1.
    """

    def __init__(self, users: pl.Series) -> None:
        slots = 1 << (2 * len(users)).bit_length()
        self._keys = np.zeros(slots, np.uint64)
        self._values = np.full(slots, -1, np.int32)
        self.numbers = self._look_up(users, add=True)
        self.count = int(self.numbers.max(initial=-1)) + 1

    def find(self, users: pl.Series) -> Integers:
        return self._look_up(users, add=False)

    def _look_up(self, users: pl.Series, add: bool) -> Integers:
        keys = np.where(users.is_null().to_numpy(), np.uint64(0), users.hash().to_numpy())
        return _probe(self._keys, self._values, keys, add)


@kernel
def _probe(table: Keys, values: Integers, keys: Keys, add: bool) -> Integers:
    numbers = np.empty(len(keys), np.int32)
    mask = len(table) - 1
    count = 0
    for row in range(len(keys)):
        soon = np.int64(keys[min(row + 16, len(keys) - 1)] >> np.uint64(8)) & mask
        prefetch(table, soon)
        prefetch(values, soon)
        key = keys[row]
        slot = np.int64(key >> np.uint64(8)) & mask
        while table[slot] != key and table[slot] != 0:
            slot = (slot + 1) & mask
        if add and table[slot] != key:
            table[slot] = key
            values[slot] = count
            count += 1
        numbers[row] = values[slot]
    return numbers


@dataclass(frozen=True)
class FollowGraph:
    """Each account's followees in rising order, and when each follow began (microseconds)."""

    index: AccountIndex
    followees: Lists
    since: Integers

    @classmethod
    def among(cls, users: pl.Series, follows: Sequence[Shard]) -> "FollowGraph":
        index = AccountIndex(users.filter(users.hash().is_first_distinct()))
        dated = any("since" in piece.schema for piece in follows)
        pairs, dates = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for piece in follows:
            for edges in piece.load().iter_slices(_EDGES_AT_ONCE):
                follower, followee = index.find(edges["follower"]), index.find(edges["followee"])
                kept = (follower >= 0) & (followee >= 0) & (follower != followee)
                pairs.append((follower[kept].astype(np.int64) << 32) | followee[kept])
                if "since" in edges:
                    dates.append(edges["since"].to_physical().fill_null(_ALWAYS).to_numpy()[kept])
                elif dated:
                    dates.append(np.full(kept.sum(), _ALWAYS))
        packed, since = np.concatenate(pairs), np.concatenate(dates)
        del pairs, dates
        if dated:
            order = np.lexsort((since, packed))
            packed, since = packed[order], since[order]
        else:
            packed = pl.Series(packed).sort().to_numpy()
        # Of repeated edges, the earliest stands.
        fresh = np.ones(len(packed), bool)
        np.not_equal(packed[1:], packed[:-1], out=fresh[1:])
        packed = packed[fresh]
        starts = np.searchsorted(packed, np.arange(index.count + 1) << 32)
        return cls(index, Lists(starts, packed.astype(np.int32)), since[fresh] if dated else since)

    def followed_events(self, events: pl.DataFrame, offsets: Integers) -> Lists:
        """For each event, the latest earlier event of each followed account in its cascade."""
        accounts = self.index.find(events["user"])
        micros = events["time"].to_physical().to_numpy(writable=True)
        latest = np.full(self.index.count, -1, np.int32)
        return Lists(*_followed(offsets, accounts, micros, *self.followees, self.since, latest))


@kernel
def _followed(
    offsets: Integers,
    accounts: Integers,
    micros: Integers,
    starts: Integers,
    followees: Integers,
    since: Integers,
    latest: Integers,
) -> tuple[Integers, Integers]:
    ends = np.zeros(len(accounts) + 1, np.int64)
    found = np.empty(len(accounts), np.int32)
    count = 0
    for cascade in range(len(offsets) - 1):
        root = offsets[cascade]
        for event in range(root, offsets[cascade + 1]):
            account = accounts[event]
            if account >= 0:
                first, last = starts[account], starts[account + 1]
                if count + min(last - first, event - root) > len(found):
                    found = np.concatenate((found, np.empty(len(found), np.int32)))
                # Walk the shorter side: a few accounts follow more than any cascade holds.
                if last - first <= 16 * (event - root):
                    for edge in range(first, last):
                        source = latest[followees[edge]]
                        if source >= root and (len(since) == 0 or since[edge] <= micros[event]):
                            found[count] = source
                            count += 1
                else:
                    for earlier in range(root, event):
                        other = accounts[earlier]
                        if other < 0 or latest[other] != earlier:
                            continue
                        edge = _find(followees, first, last, other)
                        if edge >= 0 and (len(since) == 0 or since[edge] <= micros[event]):
                            found[count] = earlier
                            count += 1
                latest[account] = event
            ends[event + 1] = count
    return ends, found[:count]


@kernel
def _find(rising: Integers, low: int, end: int, value: int) -> int:
    high = end
    while low < high:
        middle = (low + high) // 2
        if rising[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low if low < end and rising[low] == value else -1
