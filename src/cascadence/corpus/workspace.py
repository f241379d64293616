"""Where work runs and how much it may hold: memory, scratch files and an optional cluster."""

import shutil
import tempfile
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from cascadence.base.errors import SettingError
from cascadence.base.files import writing_errors
from cascadence.base.progress import tracked
from cascadence.base.units import to_bytes

T = TypeVar("T")
R = TypeVar("R")

_LIBRARY_BYTES = 600_000_000
_LEAST_BYTES = 1_000_000_000
# Sorting a partition, and the arrays that analyses build on it, take several times its size.
_WORKING_COPIES = 8
_WORTH_SENDING = 20_000_000


def _machine_bytes() -> int:
    import psutil

    available = int(psutil.virtual_memory().available)
    # A container or a Slurm job may be granted less than the machine has.
    groups = Path("/proc/self/cgroup")
    for line in groups.read_text().splitlines() if groups.exists() else []:
        group = Path(line.rpartition(":")[2].lstrip("/"))
        for folder in (group, *group.parents):
            for limit in (f"{folder}/memory.max", f"memory/{folder}/memory.limit_in_bytes"):
                file = Path("/sys/fs/cgroup", limit)
                if file.exists() and (granted := file.read_text().strip()).isdigit():
                    available = min(available, int(granted))
    return available


class Workspace:
    """The bounds of one corpus's work. Its scratch folder goes when it does."""

    def __init__(self, memory: str | None = None, client: Any = None) -> None:
        self.client = client
        if memory is None:
            self.memory = max(_machine_bytes() * 3 // 4, _LEAST_BYTES)
        else:
            self.memory = to_bytes(memory, "--memory")
        if self.memory < _LEAST_BYTES:
            raise SettingError(
                f"--memory {memory} cannot be kept to, since the libraries alone take about half "
                "a gigabyte. Give 1GB or more."
            )
        self.workers = max(1, len(client.nthreads())) if client else 1
        self.partition_bytes = (self.memory - _LIBRARY_BYTES) // _WORKING_COPIES // self.workers
        # What stays in this process. With a cluster, anything of size should go to the workers.
        self.held_bytes = (
            min(self.partition_bytes, _WORTH_SENDING) if client else self.partition_bytes
        )

    @cached_property
    def folder(self) -> Path:
        with writing_errors(f"scratch files under {tempfile.gettempdir()} (set by TMPDIR)"):
            folder = Path(tempfile.mkdtemp(prefix="cascadence-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        if self.client and not all(self.client.run(Path.exists, folder).values()):
            raise SettingError(
                f"The cluster's workers cannot see the scratch folder {folder}. "
                "Set TMPDIR to a folder that all machines share."
            )
        return folder

    def map(self, job: Callable[[T], R], items: Sequence[T], label: str) -> Iterator[R]:
        """The job's result for each item, in order: on the cluster, or here one after another."""
        results = self._remotely(job, items) if self.client else map(job, items)
        return tracked(results, label, len(items))

    def _remotely(self, job: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        # Jobs only read files and write new ones, so Dask can repeat those of a lost worker.
        running: deque[Any] = deque()
        try:
            for item in items:
                running.append(self.client.submit(job, item, pure=False))
                if len(running) > 2 * self.workers:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            self.client.cancel(list(running))
