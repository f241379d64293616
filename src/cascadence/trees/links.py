"""The parents of a batch of cascades, as analyses see them: without knowing the model."""

from collections.abc import Iterator
from functools import cached_property
from itertools import repeat

import numpy as np

from cascadence.base.compiled import Flags, Floats, Integers
from cascadence.corpus.cascades import Cascades
from cascadence.trees import choosing, expectations
from cascadence.trees.chances import Chances, chances_of

BASES = ("recorded", "inferred", "fallback")
RECORDED, INFERRED, FALLBACK = range(3)


class Links:
    """A probability over the earlier events of each reshare. Parents are rows; -1 on originals."""

    def __init__(self, batch: Cascades, chances: Chances, seed: int) -> None:
        self.batch = batch
        self.listed, self.fading, self._fallback, self._cohesion = chances
        self.certain = len(self.fading.rates) == 0
        """Whether there is only one possible tree."""
        self._seed = seed

    @cached_property
    def basis(self) -> Integers:
        """For each reshare, an index into ``BASES``."""
        guessed = np.where(self._fallback, FALLBACK, INFERRED)
        return np.where(self.batch.recorded >= 0, RECORDED, guessed)

    def probability(self, parents: Integers) -> Floats:
        return chances_of(self.listed, self.fading, parents)

    def likeliest(self) -> Integers:
        """The likeliest parents. Together they are nearly a star, so take shapes from draws."""
        if not self.certain:
            return choosing.likeliest_parents(self.listed, self.fading, self.batch.position)
        parents = np.full(len(self.batch), -1, np.int32)
        parents[self.batch.position > 0] = self.listed.parents
        return parents

    def draw(self, count: int, cohesive: bool = False) -> Iterator[Integers]:
        """``count`` trees. The n-th depends only on the seed, the cascade and n.

        ``cohesive`` trees vary as much as the model errs, and so are the ones for intervals.
        """
        if self.certain:
            return repeat(self.likeliest(), count)
        keys = self.batch.spread(self.batch.keys(self._seed))
        cohesion = self._cohesion if cohesive else 0.0
        position = self.batch.position
        return choosing.drawn_parents(self.listed, self.fading, position, keys, count, cohesion)

    def draw_distinct(self, count: int, cohesive: bool = True) -> Iterator[Integers]:
        """As :meth:`draw`, but a tree that is certain comes once."""
        return self.draw(1 if self.certain else count, cohesive)

    def children(self, weights: Floats | None = None) -> Floats:
        """Each event's expected number of children, or their expected total weight."""
        weights = np.ones(len(self.batch)) if weights is None else weights
        nothing = np.zeros(len(self.batch), bool)
        return expectations.gather_upwards(self.listed, self.fading, weights, nothing)

    def descendants(self, weights: Floats, kept: Flags) -> Floats:
        """The expected weight of each event's descendants, reached through kept events only."""
        return expectations.gather_upwards(self.listed, self.fading, weights * kept, kept)

    def survival(self, kept: Flags) -> Floats:
        """The chance that an event and all its ancestors are kept."""
        return expectations.survival(self.listed, self.fading, self.batch.position, kept)
