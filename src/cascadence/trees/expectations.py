"""Exact expectations over all trees, each in one sweep. Reshares choose parents independently."""

import numpy as np

from cascadence.base.compiled import Flags, Floats, Integers, kernel
from cascadence.trees.chances import Fading, Listed


@kernel
def gather_upwards(listed: Listed, fading: Fading, weights: Floats, passing: Flags) -> Floats:
    """For each event, its children's expected weight, with all that ``passing`` children gather."""
    gathered = np.zeros(len(weights))
    running = np.zeros(len(fading.rates))
    for event in range(len(weights) - 1, -1, -1):
        total = gathered[event]
        for k in range(len(running)):
            total += running[k] * fading.sources[event, fading.column[k]]
        gathered[event] = total
        given = weights[event] + (total if passing[event] else 0.0)
        for entry in range(listed.starts[event], listed.starts[event + 1]):
            gathered[listed.parents[entry]] += listed.chances[entry] * given
        for k in range(len(running)):
            share = fading.scales[event, fading.column[k]] * fading.mix[k]
            running[k] = (running[k] + share * given) * fading.steps[event, k]
    return gathered


@kernel
def _sweep_down(
    listed: Listed,
    fading: Fading,
    kept: Flags,
    first: int,
    last: int,
    given: Floats,
    values: Floats,
    inherited: Floats,
) -> None:
    """Hand values from parents to kept children within rows ``first`` to ``last``.

    An event with a ``given`` value (not NaN) hands on that instead of what it inherited.
    """
    running = np.zeros(len(fading.rates))
    for event in range(first, last + 1):
        total = 0.0
        for entry in range(listed.starts[event], listed.starts[event + 1]):
            if listed.parents[entry] >= first:
                total += listed.chances[entry] * values[listed.parents[entry]]
        for k in range(len(running)):
            running[k] *= fading.steps[event, k]
            total += running[k] * fading.scales[event, fading.column[k]] * fading.mix[k]
        inherited[event] = total if kept[event] else 0.0
        value = inherited[event] if np.isnan(given[event]) else given[event]
        values[event] = value
        for k in range(len(running)):
            running[k] += value * fading.sources[event, fading.column[k]]


def survival(listed: Listed, fading: Fading, position: Integers, kept: Flags) -> Floats:
    """The chance that an event and all its ancestors are kept."""
    given = np.where(position == 0, kept, np.nan)
    values, inherited = np.empty(len(kept)), np.empty(len(kept))
    _sweep_down(listed, fading, kept, 0, len(kept) - 1, given, values, inherited)
    return values


@kernel
def survival_below_own(
    listed: Listed,
    fading: Fading,
    kept: Flags,
    alive: Floats,
    firsts: Integers,
    following: Integers,
) -> Floats:
    """The part of ``alive`` whose line passes through an earlier event of the same account.

    It takes a sweep from each of ``firsts`` to that account's last event, by way of ``following``.
    """
    below = np.zeros(len(kept))
    given = np.full(len(kept), np.nan)
    values, inherited = np.empty(len(kept)), np.empty(len(kept))
    for first in firsts:
        event = last = first
        while event >= 0:
            given[event] = alive[event]
            last, event = event, following[event]
        _sweep_down(listed, fading, kept, first, last, given, values, inherited)
        event = first
        while event >= 0:
            given[event], below[event] = np.nan, inherited[event]
            event = following[event]
    return below


@kernel
def own_parent_chance(
    listed: Listed, fading: Fading, accounts: Integers, firsts: Integers, following: Integers
) -> Floats:
    """The chance that an event's parent is an earlier one in its run of ``following`` links."""
    chance = np.zeros(len(accounts))
    for first in firsts:
        running = np.zeros(len(fading.rates))
        earlier, event = first, following[first]
        while event >= 0:
            for entry in range(listed.starts[event], listed.starts[event + 1]):
                parent = listed.parents[entry]
                if parent >= first and accounts[parent] == accounts[event]:
                    chance[event] += listed.chances[entry]
            for k in range(len(running)):
                c, gap = fading.column[k], fading.clock[event] - fading.clock[earlier]
                running[k] += fading.sources[earlier, c]
                running[k] *= np.exp(-fading.rates[k] * gap)
                chance[event] += running[k] * fading.scales[event, c] * fading.mix[k]
            earlier, event = event, following[event]
    return chance
