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
    def _hazards(self) -> Floats:
        return -np.log1p(-np.minimum(self.rates, _DENSE))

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
        graph = self.network.starts, self.network.followers, self.rates, self._hazards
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
    hazards: Floats,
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
    hits = np.empty(len(infected), np.uint32)
    for run in range(runs):
        for place in range(seeds):
            infected[order[place]] = True
        size, generation_end, depth, reach, passes = seeds, seeds, 0, 0, 0
        # Laid end to end, with lengths equal to their hazards, the followers who reshare are hit
        # by a Poisson process. So there is one draw for each hit, and none for a miss.
        ahead = random.standard_exponential()
        place = 0
        while place < size:
            if place == generation_end:
                generation_end = size
                depth += 1
            account = order[place]
            first = starts[account]
            audience = starts[account + 1] - first
            reach += audience
            rate, hazard = rates[account], hazards[account]
            variance = dispersion if depth else seed_dispersion
            if variance > 0:
                rate *= random.standard_gamma(1 / variance) * variance
                hazard = -math.log1p(-min(rate, _DENSE))
            count = 0
            if rate > _DENSE:
                key = np.uint64(random.random() * 2.0**53)
                for follower in range(audience):
                    hits[np.uint64(count)] = follower
                    count += uniform(key, follower) < rate
            elif ahead >= hazard * audience:
                ahead -= hazard * audience
            else:
                gap = 1 / hazard
                at = ahead * gap
                while at < audience:
                    hits[np.uint64(count)] = int(at)
                    count += 1
                    at = int(at) + 1 + random.standard_exponential() * gap
                ahead = (at - audience) * hazard
            source = order[sources[place]]
            for hit in range(count):
                follower = followers[np.uint64(first + hits[hit])]
                # No branch here: it could not be predicted, and would stall on memory.
                order[np.uint64(size)] = follower
                sources[np.uint64(size)] = place
                size += not infected[follower]
                infected[follower] = True
                passes += (depth > 0) & (follower != source)
            place += 1
        for place in range(size):
            infected[order[place]] = False
        outcomes[run, 0], outcomes[run, 1] = size, depth
        outcomes[run, 2], outcomes[run, 3] = reach, passes
    return outcomes
