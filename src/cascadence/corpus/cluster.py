"""Reaching a Dask cluster, or starting one on this machine."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from cascadence.base.errors import SettingError
from cascadence.base.threads import core_count


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client for the scheduler at ``address``, or for ``"local"``: a process on each core."""
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise SettingError(
            '--cluster needs Dask. In the project\'s folder, run: pip install ".[cluster]"'
        ) from None
    with ExitStack() as stack:
        target: Any = address
        if address == "local":
            cluster = LocalCluster(
                n_workers=core_count(),
                threads_per_worker=1,
                env={"POLARS_MAX_THREADS": "1"},
                memory_limit=0,  # Partitions are sized to fit, so Dask need not pause workers.
                local_directory=stack.enter_context(tempfile.TemporaryDirectory()),
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,
            )
            target = stack.enter_context(cluster)
        try:
            client = stack.enter_context(Client(target, timeout=10, set_as_default=False))
        except (OSError, ValueError) as error:
            raise SettingError(
                f"No Dask scheduler answers at {address!r} ({error}). Give its address, such as "
                "tcp://head-node:8786, or `local`."
            ) from None
        yield client
