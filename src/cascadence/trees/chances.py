"""The one form that every parent model takes: a probability over each reshare's earlier events."""

from typing import NamedTuple

import numpy as np

from cascadence.base.compiled import Flags, Floats, Index, Integers, kernel
from cascadence.trees.fading import FADED


class Listed(NamedTuple):
    """Probability given to named events: ``j`` has the entries ``starts[j]:starts[j + 1]``."""

    starts: Integers
    parents: Integers
    chances: Floats

    @classmethod
    def certain(cls, parents: Integers) -> "Listed":
        """One parent for each event, and none where it is negative."""
        has = parents >= 0
        return cls(np.append(0, has.cumsum()), parents[has].astype(np.int32), np.ones(has.sum()))

    @classmethod
    def of(cls, events: int, children: Integers, parents: Integers, chances: Floats) -> "Listed":
        """From entries in any order. Those for the same child and parent add up."""
        pairs = (children.astype(np.int64) << 32) | parents
        order = np.argsort(pairs, kind="stable")
        pairs = pairs[order]
        firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
        starts = np.append(0, np.bincount(pairs[firsts] >> 32, minlength=events).cumsum())
        return cls(starts, pairs[firsts].astype(np.int32), np.add.reduceat(chances[order], firsts))

    def children(self) -> Integers:
        """The child of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


class Fading(NamedTuple):
    """Probability spread over all earlier events, as a sum over rates ``k`` of

    ``scales[j, c] * sources[i, c] * mix[k] * exp(-rates[k] * (clock[j] - clock[i]))``

    for child ``j``, parent ``i`` and ``c = column[k]``. ``steps`` is from ``fading_steps``.
    """

    clock: Floats
    rates: Floats
    mix: Floats
    column: Integers
    sources: Floats
    scales: Floats
    steps: Floats

    @classmethod
    def none(cls, events: int) -> "Fading":
        no_rates, no_columns = np.empty(0), np.empty((events, 0))
        column = np.empty(0, np.int64)
        return cls(np.zeros(events), no_rates, no_rates, column, no_columns, no_columns, no_columns)


class Chances(NamedTuple):
    """What a model says of a batch. For each reshare, the two parts add up to 1."""

    listed: Listed
    fading: Fading
    fallback: Flags
    """Where the model had no candidate, and took the original."""
    cohesion: float = 0.0
    """A model's errors within a cascade go together, which independent draws would not show. In
    the draws behind intervals, this share of reshares uses the same random numbers. Each link keeps
    its probability."""

    @classmethod
    def certain(cls, parents: Integers, fallback: Flags | None = None) -> "Chances":
        fallback = np.zeros(len(parents), bool) if fallback is None else fallback
        return cls(Listed.certain(parents), Fading.none(len(parents)), fallback)

    def overruled(self, recorded: Integers) -> "Chances":
        """The same, but certain of each recorded parent."""
        known = np.flatnonzero(recorded >= 0)
        if not len(known):
            return self
        children = self.listed.children()
        kept = recorded[children] < 0
        listed = Listed.of(
            len(recorded),
            np.concatenate([children[kept], known]),
            np.concatenate([self.listed.parents[kept], recorded[known]]),
            np.concatenate([self.listed.chances[kept], np.ones(len(known))]),
        )
        fading = self.fading._replace(scales=self.fading.scales * (recorded < 0)[:, None])
        return Chances(listed, fading, self.fallback & (recorded < 0), self.cohesion)


@kernel
def fading_chance(fading: Fading, child: int, sources: Floats, row: Index, since: float) -> float:
    """What ``child`` gives to an event at time ``since`` whose sources are ``sources[row]``."""
    delay = fading.clock[child] - since
    total = 0.0
    for k in range(len(fading.rates)):
        exponent = fading.rates[k] * delay
        if exponent < FADED:
            c = fading.column[k]
            total += fading.scales[child, c] * sources[row, c] * fading.mix[k] * np.exp(-exponent)
    return total


@kernel
def pair_chances(fading: Fading, children: Integers, parents: Integers) -> Floats:
    """The fading part of the probability that each child has the parent beside it."""
    found = np.empty(len(children))
    for pair in range(len(children)):
        parent = np.int64(parents[pair])
        since = fading.clock[parent]
        found[pair] = fading_chance(fading, children[pair], fading.sources, parent, since)
    return found


def chances_of(listed: Listed, fading: Fading, parents: Integers) -> Floats:
    """The probability of the given parent of each event; zero where that is negative."""
    owners, children = listed.children(), np.flatnonzero(parents >= 0)
    named = listed.chances * (listed.parents == parents[owners])
    found: Floats = np.bincount(owners, named, len(parents)).astype(float)
    found[children] += pair_chances(fading, children, parents[children].astype(np.int32))
    return np.minimum(found, 1.0)
