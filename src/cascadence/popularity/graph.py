"""Each account's place in a directed graph: of follows, or else of retweets and mentions."""

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats, Integers, Keys, kernel

MEASURES = ("pagerank", "in_degree", "out_degree", "clustering", "reciprocal")
_DAMPING = 0.85
_TOLERANCE = 1e-4


def measure(tails: Keys, heads: Keys) -> pl.DataFrame:
    """``MEASURES`` for each ``key`` in rising order. Loops and repeated edges do not count.

    PageRank is scaled to a mean of 1. Clustering ignores direction. ``reciprocal`` counts the
    accounts linked both ways.
    """
    ends = np.append(tails[tails != heads], heads[tails != heads])
    nodes = (pl.Series(ends).rank("dense") - 1).to_numpy().astype(np.int64)
    count = int(nodes.max(initial=-1)) + 1
    keys = np.empty(count, np.uint64)
    keys[nodes] = ends
    tail, head = _distinct(*np.split(nodes, 2))
    del ends, nodes
    outgoing, incoming = np.bincount(tail, minlength=count), np.bincount(head, minlength=count)

    # Each link points to the better connected end, which keeps every list short.
    place = (outgoing + incoming << 32) | np.arange(count)
    upward = place[tail] < place[head]
    low, high = _distinct(np.where(upward, tail, head), np.where(upward, head, tail))
    neighbours = np.bincount(low, minlength=count) + np.bincount(high, minlength=count)
    triangles = np.zeros(count, np.int64)
    starts = np.append(0, np.bincount(low, minlength=count).cumsum())
    _count_triangles(starts, high, np.full(count, -1), triangles)
    values = (
        _pagerank(tail, head, outgoing),
        incoming,
        outgoing,
        2 * triangles / np.maximum(neighbours * (neighbours - 1), 1),
        incoming + outgoing - neighbours,
    )
    columns = {name: value.astype(np.float32) for name, value in zip(MEASURES, values, strict=True)}
    return pl.DataFrame({"key": keys, **columns})


def _distinct(tail: Integers, head: Integers) -> tuple[Integers, Integers]:
    packed = np.sort(tail << 32 | head)
    packed = packed[np.diff(packed, prepend=-1) != 0]
    return packed >> 32, packed & 0xFFFFFFFF


def _pagerank(tail: Integers, head: Integers, outgoing: Integers) -> Floats:
    rank = np.ones(len(outgoing))
    share = _DAMPING / np.maximum(outgoing, 1)
    while len(rank):
        passed = np.bincount(head, (rank * share)[tail], len(rank))
        before, rank = rank, passed + (1 - passed.mean())
        if np.abs(rank - before).mean() < _TOLERANCE:
            break
    return rank


@kernel
def _count_triangles(starts: Integers, ends: Integers, mark: Integers, triangles: Integers) -> None:
    for first in range(len(mark)):
        for edge in range(starts[first], starts[first + 1]):
            mark[ends[edge]] = first
        for edge in range(starts[first], starts[first + 1]):
            second = ends[edge]
            for onward in range(starts[second], starts[second + 1]):
                if mark[ends[onward]] == first:
                    triangles[first] += 1
                    triangles[second] += 1
                    triangles[ends[onward]] += 1
