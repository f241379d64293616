"""From probabilities to trees: the likeliest parents, and random draws."""

from collections.abc import Iterator

import numpy as np

from cascadence.base.compiled import Floats, Integers, Keys, kernel, substream, uniform
from cascadence.trees.chances import Fading, Listed, fading_chance
from cascadence.trees.fading import sum_earlier

_LINKS_AT_ONCE = 16_000_000


def likeliest_parents(listed: Listed, fading: Fading, position: Integers) -> Integers:
    """Each reshare's most probable parent, exactly; -1 for originals."""
    levels = [fading.sources]
    while len(levels[-1]) > 1:
        below = levels[-1]
        levels.append(np.maximum(below[:-1:2], below[1::2]))
    level_starts = np.cumsum([0, *map(len, levels)])
    return _likeliest(listed, fading, position, np.concatenate(levels), level_starts)


@kernel
def _likeliest(
    listed: Listed, fading: Fading, position: Integers, peaks: Floats, level_starts: Integers
) -> Integers:
    """Goes back through blocks of 2**level events, and opens only those that could hold a winner.

    ``peaks`` has each block's largest sources, which with its latest time bound all its events.
    """
    best_parents = np.full(len(position), -1, np.int32)
    for child in range(len(position)):
        best = 0.0
        for entry in range(listed.starts[child], listed.starts[child + 1]):
            parent = np.int64(listed.parents[entry])
            chance = fading_chance(fading, child, peaks, parent, fading.clock[parent])
            if chance + listed.chances[entry] >= best:
                best, best_parents[child] = chance + listed.chances[entry], parent
        root, end, level = child - position[child], child, 0
        while end > root and best < 0.5:
            block = level_starts[level] + (end >> level) - 1
            bound = fading_chance(fading, child, peaks, block, fading.clock[end - 1])
            if bound > best and level > 0:
                level -= 1
                continue
            if bound > best:
                best, best_parents[child] = bound, end - 1
            end -= 1 << level
            while end & ((2 << level) - 1) == 0 and end - (2 << level) >= root:
                level += 1
            while level > 0 and end - (1 << level) < root:
                level -= 1
    return best_parents


def drawn_parents(
    listed: Listed, fading: Fading, position: Integers, keys: Keys, count: int, cohesion: float
) -> Iterator[Integers]:
    """``count`` trees. ``keys`` holds the random stream of each event's cascade."""
    sums = sum_earlier(fading.sources, fading.column, fading.steps)
    ladders = _ladders(fading, sums, position)
    chunk = max(1, _LINKS_AT_ONCE // len(position))
    for first in range(0, count, chunk):
        last = min(first + chunk, count)
        yield from _draw(listed, fading, sums, ladders, position, keys, first, last, cohesion)


@kernel
def _ladders(fading: Fading, sums: Floats, position: Integers) -> Floats:
    """For each rate, the log of the running sum with its fading undone, so that it only rises."""
    ladders = np.empty((len(fading.rates), len(position)))
    for event in range(len(position)):
        for k in range(len(fading.rates)):
            height = np.log(sums[event, k]) + fading.rates[k] * fading.clock[event]
            ladders[k, event] = max(height, ladders[k, event - 1]) if position[event] else -np.inf
    return ladders


@kernel
def _draw(
    listed: Listed,
    fading: Fading,
    sums: Floats,
    ladders: Floats,
    position: Integers,
    keys: Keys,
    first: int,
    last: int,
    cohesion: float,
) -> Integers:
    trees = np.full((last - first, len(position)), -1, np.int32)
    cumulative = np.empty(len(position) + len(fading.rates))
    for child in range(len(position)):
        if position[child] == 0:
            continue
        start = listed.starts[child]
        named = listed.starts[child + 1] - start
        total = 0.0
        for entry in range(named):
            total += listed.chances[start + entry]
            cumulative[entry] = total
        for k in range(len(fading.rates)):
            total += fading.scales[child, fading.column[k]] * fading.mix[k] * sums[child, k]
            cumulative[named + k] = total
        own_stream = substream(keys[child], np.int64(position[child]))
        for draw in range(first, last):
            shares = cohesion > 0 and uniform(own_stream, 3 * draw + 2) < cohesion
            stream = keys[child] if shares else own_stream
            target = uniform(stream, 3 * draw) * total
            choice = 0
            while cumulative[choice] <= target and choice < named + len(fading.rates) - 1:
                choice += 1
            if choice < named:
                trees[draw - first, child] = listed.parents[start + choice]
                continue
            k = choice - named
            height = ladders[k, child] + np.log(1.0 - uniform(stream, 3 * draw + 1))
            # Parents are mostly recent, so gallop back before bisecting.
            root, high, stride = child - position[child], child, 1
            while high - stride > root and ladders[k, high - stride] >= height:
                high, stride = high - stride, 2 * stride
            low = max(high - stride, root)
            while high - low > 1:
                middle = (low + high) >> 1
                if ladders[k, middle] >= height:
                    high = middle
                else:
                    low = middle
            trees[draw - first, child] = low
    return trees
