"""Parent models that name one parent: the star, and the rules on a follow graph.

The rules are from de França, Goya and Penteado (2015), "The message does not matter: the influence
of the network on information diffusion".
"""

from dataclasses import dataclass

import numpy as np

from cascadence.base.compiled import Floats, Integers, kernel
from cascadence.base.units import spell_duration
from cascadence.corpus.cascades import Cascades
from cascadence.trees.chances import Chances
from cascadence.trees.model import ParentModel

WINDOWED = ("most-followed", "least-followed")
RULES = ("latest", *WINDOWED, "earliest")


@dataclass(frozen=True)
class Star(ParentModel):
    """Every reshare comes straight from the original, as platforms report it."""

    name = "star"

    def describe(self) -> str:
        return "the assumption that everyone reshared straight from the original"

    def weigh(self, batch: Cascades) -> Chances:
        return Chances.certain(np.where(batch.position > 0, batch.spread(batch.roots), -1))


@dataclass(frozen=True)
class FollowRule(ParentModel):
    """Chooses among the earlier events of accounts that the resharer follows.

    ``latest`` is the paper's Rule 1. ``most-followed`` and ``least-followed`` are Rules 2 and 3:
    they compare ``rank_by`` within ``window`` seconds, with ties to the later event, and act as
    Rule 1 where the window is empty. With no candidate, the parent is the original, as a fallback.
    """

    name: str = "latest"
    window: float = 3600.0
    rank_by: str = "followers"
    evidence = frozenset({"follows"})

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.rank_by,) if self.name in WINDOWED else ()

    def describe(self) -> str:
        within = f" within {spell_duration(self.window)}" if self.name in WINDOWED else ""
        return f"follow edges: the {self.name} earlier participant that a resharer follows{within}"

    def weigh(self, batch: Cascades) -> Chances:
        if self.name in WINDOWED:
            sign = 1.0 if self.name == "most-followed" else -1.0
            merit, window = sign * batch.filled(self.rank_by), self.window
        else:
            merit, window = np.zeros(len(batch)), -1.0
        starts, candidates = batch.followed
        if self.name == "earliest":
            candidates = _first_events(batch.previous)[candidates]
            merit, window = -np.arange(len(batch), dtype=float), np.inf
        previous = batch.previous if self.name in WINDOWED else np.full(len(batch), -1, np.int32)
        parents = _choose(starts, candidates, previous, batch.seconds, merit, window)
        fallback = (parents < 0) & (batch.position > 0)
        return Chances.certain(np.where(fallback, batch.spread(batch.roots), parents), fallback)


def _first_events(previous: Integers) -> Integers:
    first = np.where(previous >= 0, previous, np.arange(len(previous), dtype=np.int32))
    while not np.array_equal(further := first[first], first):
        first = further
    return first


@kernel
def _choose(
    starts: Integers,
    candidates: Integers,
    previous: Integers,
    seconds: Floats,
    merit: Floats,
    window: float,
) -> Integers:
    parents = np.empty(len(seconds), np.int32)
    for child in range(len(seconds)):
        latest = best = -1
        for entry in range(starts[child], starts[child + 1]):
            event = candidates[entry]
            latest = max(latest, event)
            # Half a microsecond, so that rounding cannot move the window's edge.
            while event >= 0 and seconds[child] - seconds[event] <= window + 5e-7:
                tied = best >= 0 and merit[event] == merit[best]
                if best < 0 or merit[event] > merit[best] or (tied and event > best):
                    best = event
                event = previous[event]
        parents[child] = best if best >= 0 else latest
    return parents
