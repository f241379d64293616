"""Compiled kernels: one set of Numba options, their array types, and their random numbers."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Keys = NDArray[np.uint64]
Flags = NDArray[np.bool_]
Index = int | np.int64

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function on first use, and cache it on disk.

    Kernels release the interpreter lock and are themselves serial: threads over batches of
    cascades give the parallelism, and compile several times faster than parallel loops do.
    Where the package's folder is read-only, Numba caches under the user's home.
    """
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


@cache
def _announce() -> None:
    logging.getLogger("cascadence").info("Compiling for this machine, once for each analysis.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """In a kernel, ``prefetch(array, place)`` starts loading an item into the processor's cache."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        # For reading, to be kept close, and of data.
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(hint.type for hint in hints)])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind),
            [address, *hints],
        )

    return numba.void(array, numba.intp), generate


@kernel
def scramble(key: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser: each bit of the key affects each bit of the result."""
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@kernel
def substream(key: np.uint64, counter: Index) -> np.uint64:
    """The key of the ``counter``-th independent stream under ``key``."""
    return scramble(key + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15))


@kernel
def uniform(key: np.uint64, counter: int) -> float:
    """The ``counter``-th number in [0, 1) of a stream. No state, so order of work is free."""
    return float(substream(key, counter) >> np.uint64(11)) * 2.0**-53
