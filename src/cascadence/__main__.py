"""The command as a process of its own, with settings that a library must not impose."""

import atexit
import gc
import os


def run() -> None:
    # Loading libraries makes many objects and no garbage. Searching them for it, then and at
    # exit, took a quarter of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # The work is already spread over threads, and idle ones of BLAS would spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from cascadence.cli import main

    main()


if __name__ == "__main__":
    run()
