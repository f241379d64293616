"""A cascade without a graph: each resharer is drawn from a corpus's, and passes the post on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats, Integers

_EVENTS_PER_BLOCK = 1_000_000
_SUPERCRITICAL_LIMIT = 10_000
_LIMIT = 10_000_000


class _Generation(NamedTuple):
    run: Integers
    kind: Integers
    """Rows of the process's arrays."""
    children: Integers


@dataclass(frozen=True, eq=False)
class Branching:
    """The first entry of each array is the original's, and the rest are equally likely resharers.

    Children are negative binomial; or, where ``dispersion`` is None, binomial among the followers.
    """

    followers: Integers
    expected: Floats
    dispersion: Floats | None

    @cached_property
    def reproduction(self) -> float:
        """The mean children of a resharer."""
        return float(self.expected[1:].mean())

    @property
    def limit(self) -> int:
        """The size at which a run is stopped."""
        if self.reproduction < 1:
            return _LIMIT
        return int(np.clip(10 * self.expected[0], _SUPERCRITICAL_LIMIT, _LIMIT))

    @property
    def block_runs(self) -> int:
        mean = 1 + self.expected[0] / max(1 - self.reproduction, 1e-9)
        return max(1, int(_EVENTS_PER_BLOCK / min(mean, self.limit)))

    def outcomes(self, runs: int, random: np.random.Generator) -> Integers:
        """Size, depth and reach of each run, and whether it was stopped at the limit."""
        outcomes = np.zeros((runs, 4), np.int64)
        size, depth, reach, stopped = outcomes.T
        for number, generation in enumerate(self._generations(runs, random, size, stopped)):
            depth[generation.run] = number
            reach += np.bincount(generation.run, self.followers[generation.kind], runs).astype(int)
        return outcomes

    def trees(self, runs: int, random: np.random.Generator) -> Iterator[pl.DataFrame]:
        """Who infected whom in the runs that :meth:`outcomes` gives from this state.

        Accounts are imagined, and numbered within their run from 0, the author.
        """
        size, stopped = np.zeros((2, runs), np.int64)
        frames, sources = [], np.full(runs, -1)
        for depth, (run, _, children) in enumerate(self._generations(runs, random, size, stopped)):
            user = size[run] - (np.searchsorted(run, run, side="right") - np.arange(len(run)))
            columns = {
                "run": run,
                "user": user,
                "source": sources,
                "depth": np.full(len(run), depth),
            }
            frames.append(pl.DataFrame(columns))
            sources = np.repeat(user, children)
        tree = pl.concat(frames).sort("run", "user")
        yield tree.with_columns(pl.col("source").replace(-1, None))

    def _generations(
        self, runs: int, random: np.random.Generator, size: Integers, stopped: Integers
    ) -> Iterator[_Generation]:
        """All runs side by side. ``size`` and ``stopped`` are kept up to date."""
        run, kind = np.arange(runs), np.zeros(runs, np.int64)
        size += 1
        while len(run):
            children = self._children(kind, random)
            born = np.bincount(run, children, runs).astype(np.int64)
            if (over := size + born > self.limit).any():
                # A run that would pass the limit keeps its first children, up to the limit.
                before = children.cumsum() - children
                before -= before[np.searchsorted(run, run)]
                children = np.clip(self.limit - size[run] - before, 0, children)
                stopped |= over
            yield _Generation(run, kind, children)
            np.minimum(size + born, self.limit, out=size)
            run = np.repeat(run, children)
            kind = random.integers(1, len(self.expected), len(run))

    def _children(self, kind: Integers, random: np.random.Generator) -> Integers:
        if self.dispersion is None:
            followers = self.followers[kind]
            return random.binomial(
                followers, np.minimum(self.expected[kind] / followers.clip(1), 1)
            )
        variance = self.dispersion[kind]
        means = random.gamma(1 / variance, variance * self.expected[kind])
        return random.poisson(np.minimum(means, 2 * _LIMIT))
