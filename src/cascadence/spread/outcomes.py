"""Running a process many times, and what came of it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from cascadence.base.compiled import Integers
from cascadence.base.display import Summarised, Summary
from cascadence.base.progress import progress
from cascadence.base.threads import in_threads
from cascadence.base.units import counted
from cascadence.spread.branching import Branching
from cascadence.spread.contagion import Contagion

_LEAST_BLOCKS = 8


@dataclass(frozen=True)
class Runs:
    """Runs in blocks, each with its own random stream, so the cores at work change nothing."""

    process: Branching | Contagion
    count: int
    seed: int

    def _blocks(self) -> Iterator[tuple[int, int, np.random.Generator]]:
        length = min(self.process.block_runs, math.ceil(self.count / _LEAST_BLOCKS))
        for first in range(0, self.count, length):
            random = np.random.Generator(np.random.SFC64([self.seed % 2**64, first]))
            yield first, min(length, self.count - first), random

    def outcomes(self) -> Integers:
        """The process's measures, a row for each and a column for each run."""
        blocks = []
        with progress("Simulating", self.count) as advance:
            for block in in_threads(lambda job: self.process.outcomes(*job[1:]), self._blocks()):
                blocks.append(block.T)
                advance(len(block))
        return np.concatenate(blocks, axis=1)

    def trees(self) -> Iterator[pl.DataFrame]:
        with progress("Listing infections", self.count) as advance:
            for first, count, random in self._blocks():
                for frame in self.process.trees(count, random):
                    yield frame.with_columns(pl.col("run") + first)
                advance(count)


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Summarised):
    """The result of :func:`simulate`."""

    runs: pl.DataFrame
    """``run``, ``size``, ``depth``, ``reach``, and whether it was ``stopped`` at a size limit."""
    reproduction: float
    """The accounts to which a resharer passes the post, on average, had they not got it yet."""
    notes: list[str]
    _source: Runs

    @property
    def supercritical(self) -> bool:
        return self.reproduction > 1

    @property
    def distribution(self) -> pl.DataFrame:
        """For each measure: its mean with a standard error, median, 80% interval and maximum."""
        rows = []
        for name in ("size", "depth", "reach"):
            if len(values := self.runs[name].drop_nulls().to_numpy()):
                error = values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else None
                quantiles = np.quantile(values, (0.5, 0.1, 0.9, 1), method="inverted_cdf")
                rows.append((name, values.mean(), error, *quantiles.tolist()))
        names = ("measure", "mean", "mean_error", "median", "low", "high", "max")
        return pl.DataFrame(rows, names, orient="row")

    def infections(self) -> pl.DataFrame:
        """Who infected whom: ``run``, ``user``, ``source`` (null for a seed) and ``depth``."""
        return pl.concat(self.infection_frames())

    def infection_frames(self) -> Iterator[pl.DataFrame]:
        """The rows of :meth:`infections`, a few runs at a time. The same runs are made again."""
        return self._source.trees()

    def summary(self) -> Summary:
        table = self.distribution
        measures = {row.pop("measure"): row for row in table.to_dicts()}
        size, stopped = measures["size"], int(self.runs["stopped"].sum())
        passes = f"each resharer passes the post to {self.reproduction:.3g} others on average"
        sentences = [
            f"In {counted(self.runs.height, 'run')}, the median cascade has "
            f"{counted(size['median'], 'account')}, and 80% have {size['low']:,} to "
            f"{size['high']:,}, counting those who started it.",
            f"The process is supercritical: {passes}, so a cascade that takes off grows until it "
            "runs out of accounts."
            if self.supercritical
            else f"The process dies out by itself: {passes}.",
        ]
        if stopped:
            sentences.append(
                f"{stopped / self.runs.height:.1%} of runs were stopped at {size['max']:,} "
                "accounts while still growing, so figures that include them are lower bounds."
            )
        facts = {
            "runs": self.runs.height,
            "supercritical": self.supercritical,
            "reproduction": self.reproduction,
            "stopped": stopped,
        }
        return Summary([*sentences, *self.notes], {"": table}, facts | measures)
