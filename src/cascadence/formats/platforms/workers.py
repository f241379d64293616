"""Decoding in other processes, since msgspec holds the interpreter's lock.

These are plain subprocesses: multiprocessing would either fork Polars' threads or run the
user's script again.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from queue import Empty, SimpleQueue

from cascadence.base.errors import InputError
from cascadence.formats.platforms.decoding import Decoded, decode
from cascadence.formats.platforms.harvest import Chunk


class Workers:
    """One process for each thread that calls :meth:`decode` at the same time."""

    def __init__(self) -> None:
        self._all: list[subprocess.Popen[bytes]] = []
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()

    def decode(self, chunks: list[Chunk], with_quoted: bool) -> Decoded:
        try:
            process = self._idle.get_nowait()
        except Empty:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            )
            self._all.append(process)
        assert process.stdin and process.stdout
        try:
            pickle.dump((chunks, with_quoted), process.stdin)
            process.stdin.flush()
            answer: Decoded | Exception = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise InputError(
                f"A process that was decoding {chunks[0].name} was stopped. If memory ran out, "
                "set a lower --memory."
            ) from None
        self._idle.put(process)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        for process in self._all:
            with suppress(OSError), process:
                process.kill()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Records hold no cycles, so looking for them only costs time.
    gc.disable()
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            job = pickle.load(sys.stdin.buffer)
            try:
                answer: Decoded | Exception = decode(*job)
            except (InputError, OSError) as error:
                answer = error
            pickle.dump(answer, sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
