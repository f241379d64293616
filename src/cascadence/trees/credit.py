"""What each account's events carried, with no descendant counted twice for one account."""

import numpy as np

from cascadence.base.compiled import Flags, Floats, Integers, kernel
from cascadence.corpus.cascades import Cascades
from cascadence.trees import expectations
from cascadence.trees.links import Links

# The exact correction takes a sweep for each account that repeats. Where those sweeps would add up
# to more than this many passes over a cascade, and it is large, drawn trees give the correction.
_MOST_PASSES = 128
_ALWAYS_AFFORDABLE = 2_000_000
_CORRECTION_DRAWS = 32


def held_reshares(batch: Cascades) -> Floats:
    """As weights: 1 for each event that counts as a reshare."""
    return batch.held.astype(float)


class Credit:
    """Expected credit of the ``credited`` events. Sum it by account; single events mean little."""

    def __init__(self, batch: Cascades, links: Links, credited: Flags) -> None:
        self._batch, self._links = batch, links
        self._accounts = np.where(credited, batch.accounts, -1).astype(np.int32)
        self._weights = held_reshares(batch)
        previous = batch.previous
        self._repeats = np.flatnonzero(credited & (previous >= 0) & credited[previous])
        self._following = np.full(len(batch), -1)
        self._following[previous[self._repeats]] = self._repeats
        opens = self._following >= 0
        opens[self._repeats] = False
        self._firsts = np.flatnonzero(opens)

    def children(self) -> Floats:
        """Children by other accounts."""
        links = self._links
        own = expectations.own_parent_chance(
            links.listed, links.fading, self._accounts, self._firsts, self._following
        )
        return links.children(self._weights) - own * self._weights

    def dependants(self, kept: Flags) -> Floats:
        """Reshares that go with the account's events, those included, if only ``kept`` are left."""
        links = self._links
        alive = np.ones(len(kept)) if kept.all() else links.survival(kept)
        subtree = self._weights + links.descendants(self._weights, kept)
        return (alive - self._below_own(kept, alive)) * subtree

    def _below_own(self, kept: Flags, alive: Floats) -> Floats:
        batch, links = self._batch, self._links
        spans = np.zeros(len(batch), np.int64)
        spans[self._repeats] = self._repeats - batch.previous[self._repeats]
        budget = _MOST_PASSES * batch.sizes + _ALWAYS_AFFORDABLE
        costly = batch.spread(np.add.reduceat(spans, batch.roots) > budget)
        firsts = self._firsts[~costly[self._firsts]]
        below = expectations.survival_below_own(
            links.listed, links.fading, kept, alive, firsts, self._following
        )
        if costly.any():
            trees = links.draw_distinct(_CORRECTION_DRAWS, cohesive=False)
            nested = [credit_in_tree(tree, self._weights, self._accounts)[2] for tree in trees]
            below[costly] = (alive * np.mean(nested, axis=0))[costly]
        return below


@kernel
def credit_in_tree(
    parents: Integers, weights: Floats, accounts: Integers
) -> tuple[Floats, Floats, Flags]:
    """In one tree: children by other accounts, subtree weight, and who has an own ancestor."""
    events = len(parents)
    children, subtree = np.zeros(events), weights.copy()
    nodes = np.ones(events, np.int32)
    for event in range(events - 1, -1, -1):
        parent = parents[event]
        if parent >= 0:
            subtree[parent] += subtree[event]
            nodes[parent] += nodes[event]
            if accounts[parent] != accounts[event]:
                children[parent] += weights[event]
    # In depth-first order a subtree is one run, so one pass finds the nested events.
    visits, next_place = np.empty(events, np.int32), np.empty(events, np.int32)
    for event in range(events):
        place = event
        if parents[event] >= 0:
            place = next_place[parents[event]]
            next_place[parents[event]] += nodes[event]
        visits[place], next_place[event] = event, place + 1
    nested = np.zeros(events, np.bool_)
    open_until = np.zeros(events, np.int32)
    for place in range(events):
        event = visits[place]
        if accounts[event] >= 0:
            nested[event] = place < open_until[accounts[event]]
            if not nested[event]:
                open_until[accounts[event]] = place + nodes[event]
    return children, subtree, nested
