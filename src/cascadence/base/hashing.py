"""A hash of strings that is the same on every machine and in every release.

Polars' own hash may change between its versions, so it serves only for keys that live within one
run. Seeds, samples and anything stored use this one.
"""

import numpy as np
import polars as pl

from cascadence.base.compiled import Integers, Keys, kernel, scramble


def stable_hash(strings: pl.Series, seed: int = 0) -> Keys:
    """64 bits for each string (FNV-1a, then scrambled). Null hashes as the empty string.

    >>> first, second, again = stable_hash(pl.Series(["a", "b", "a"]))
    >>> bool(first == again != second)
    True
    """
    joined = np.frombuffer(strings.str.join("").cast(pl.Binary).item(), np.uint8)
    lengths = strings.str.len_bytes().fill_null(0).to_numpy().astype(np.int64)
    return _hash_runs(joined, lengths, np.uint64(seed % 2**64))


def find_keys(held: Keys, keys: Keys) -> Integers:
    """The place of each key among ``held``, which rise; -1 where it is not there.

    >>> find_keys(np.array([3, 8]), np.array([8, 5, 9]))
    array([ 1, -1, -1])
    """
    if not len(held):
        return np.full(len(keys), -1)
    # In rising order, each search finds most of its path in the processor's cache.
    order = np.argsort(keys)
    places = np.empty_like(order)
    places[order] = np.minimum(np.searchsorted(held, keys[order]), len(held) - 1)
    return np.where(held[places] == keys, places, -1)


@kernel
def _hash_runs(joined: Integers, lengths: Integers, seed: np.uint64) -> Keys:
    keys = np.empty(len(lengths), np.uint64)
    start = 0
    for row in range(len(lengths)):
        key = np.uint64(0xCBF29CE484222325) ^ scramble(seed)
        for at in range(start, start + lengths[row]):
            key = (key ^ np.uint64(joined[at])) * np.uint64(0x100000001B3)
        keys[row] = scramble(key)
        start += lengths[row]
    return keys
