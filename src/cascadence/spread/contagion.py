"""The susceptible-infected process on a follow graph: one chance with each follower."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cascadence.base.compiled import Flags, Floats, Integers, kernel, uniform
from cascadence.spread.network import Network

# Above this rate, a cheap draw for every follower beats a dear one for every hit.
_DENSE = 0.2
_HITS_AT_ONCE = 1024
_EDGES_PER_BLOCK = 2_000_000_000

# Whether each account is infected; accounts in order of infection; and their sources' places.
_Buffers = tuple[Flags, Integers, Integers]


@dataclass(frozen=True, eq=False)
class Contagion:
    """The process from given seeds. ``rates`` has an entry for each account, the seeds' included.

    With a positive dispersion, a rate is multiplied in each run by luck: a gamma variable of mean
    one and that variance. The result is capped at one.
    """

    network: Network
    seeds: Integers
    rates: Floats
    seed_dispersion: float = 0.0
    dispersion: float = 0.0

    @property
    def block_runs(self) -> int:
        """Runs that take a second or so at worst, which keeps Ctrl-C prompt."""
        return max(1, _EDGES_PER_BLOCK // (len(self.network.followers) + 1))

    @cached_property
    def _with_hazards(self) -> Floats:
        return np.column_stack([self.rates, -np.log1p(-np.minimum(self.rates, _DENSE))])

    def outcomes(self, runs: int, random: np.random.Generator) -> Integers:
        """Size, depth, reach and passes of each run."""
        return self._run(runs, random, self._buffers())

    def trees(self, runs: int, random: np.random.Generator) -> Iterator[pl.DataFrame]:
        """Who infected whom in each of the runs that :meth:`outcomes` gives from this state."""
        buffers = _, order, sources = self._buffers()
        users = self.network.users
        for run in range(runs):
            size = self._run(1, random, buffers)[0, 0]
            source = sources[:size].astype(np.int64)
            source[: len(self.seeds)] = -1
            yield pl.DataFrame({"user": users.gather(order[:size])}).select(
                run=pl.lit(run, pl.Int64),
                user="user",
                source=pl.col("user").gather(pl.Series(source).replace(-1, None)),
                depth=_depths(source),
            )

    def _buffers(self) -> _Buffers:
        count = len(self.rates)
        # One spare place, since the kernel writes a follower down before it looks whether to.
        return np.zeros(count, bool), np.empty(count + 1, np.uint32), np.empty(count + 1, np.uint32)

    def _run(self, runs: int, random: np.random.Generator, buffers: _Buffers) -> Integers:
        infected, order, sources = buffers
        order[: len(self.seeds)] = self.seeds
        sources[: len(self.seeds)] = np.arange(len(self.seeds))
        graph = self.network.starts, self.network.followers, self._with_hazards
        luck = self.seed_dispersion, self.dispersion
        return _spread(*graph, *luck, len(self.seeds), runs, random, infected, order, sources)


def _depths(source: Integers) -> Integers:
    """Sources rise along the order of infection, so each generation is one range of it."""
    depths = np.zeros(len(source), np.int64)
    start = int(np.searchsorted(source, 0))
    while start < len(source):
        end = int(np.searchsorted(source, start))
        depths[start:end] = depths[start - 1] + 1
        start = end
    return depths


@kernel
def _spread(
    starts: Integers,
    followers: Integers,
    rates: Floats,
    seed_dispersion: float,
    dispersion: float,
    seeds: int,
    runs: int,
    random: np.random.Generator,
    infected: Flags,
    order: Integers,
    sources: Integers,
) -> Integers:
    outcomes = np.empty((runs, 4), np.int64)
    hits = np.empty(len(infected) + _HITS_AT_ONCE, np.int64)
    hitters = np.empty(len(hits), np.uint32)
    for run in range(runs):
        for place in range(seeds):
            infected[order[place]] = True
        size, generation_end, depth, reach, passes = seeds, seeds, 0, 0, 0
        # Laid end to end, with lengths equal to their hazards, the followers who reshare are hit
        # by a Poisson process. So there is one draw for each hit, and none for a miss.
        ahead = random.standard_exponential()
        place = count = 0
        while place < size:
            if place == generation_end:
                generation_end = size
                depth += 1
            account = np.uint64(order[np.uint64(place)])
            first, end = starts[account], starts[account + np.uint64(1)]
            reach += end - first
            rate, hazard = rates[account, 0], rates[account, 1]
            variance = dispersion if depth else seed_dispersion
            if variance > 0:
                rate *= random.standard_gamma(1 / variance) * variance
                hazard = -math.log1p(-min(rate, _DENSE))
            if rate > _DENSE:
                key = np.uint64(random.random() * 2.0**53)
                for edge in range(first, end):
                    hits[np.uint64(count)], hitters[np.uint64(count)] = edge, place
                    count += uniform(key, edge) < rate
            else:
                while ahead < hazard * (end - first):
                    first = min(first + int(ahead / hazard), end - 1)
                    hits[np.uint64(count)], hitters[np.uint64(count)] = first, place
                    count += 1
                    first += 1
                    ahead = random.standard_exponential()
                ahead -= hazard * (end - first)
            place += 1
            if place < generation_end and count < _HITS_AT_ONCE:
                continue
            # Hits are looked up many at a time and without a branch, so that memory can keep up.
            for hit in range(count):
                follower, hitter = followers[np.uint64(hits[hit])], hitters[hit]
                order[np.uint64(size)], sources[np.uint64(size)] = follower, hitter
                size += not infected[follower]
                infected[follower] = True
                passes += (depth > 0) & (follower != order[sources[hitter]])
            count = 0
        for place in range(size):
            infected[order[place]] = False
        outcomes[run, 0], outcomes[run, 1] = size, depth
        outcomes[run, 2], outcomes[run, 3] = reach, passes
    return outcomes
