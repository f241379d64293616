"""Timing commands and calls, and printing each figure beside its target."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_bytes: int | None = None

    def __str__(self):
        peak = f", {self.peak_bytes / 1e9:.2f} GB" if self.peak_bytes else ""
        return f"{self.seconds:.3g} s{peak}"


# A child inherits its parent's peak memory, so a small process stands between them.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Bench:
    folder: Path
    """Generated inputs, kept between runs."""
    scale: float = 1.0
    """The share of the full input sizes. Targets hold at 1."""

    def scaled(self, size):
        return max(1, round(size * self.scale))

    def shared(self, name):
        """A real corpus or sample, or None where CASCADENCE_SHARED is not set."""
        root = os.environ.get("CASCADENCE_SHARED")
        return Path(root, name) if root else None

    def input(self, name, make):
        """The path of a generated input. ``make(path)`` writes it, unless an earlier run did."""
        path = self.folder / f"{self.scale:g}-{name}"
        if not path.exists():
            draft = path.with_name(f"draft-{path.name}")
            make(draft)
            draft.rename(path)
        return path

    def python(self, *arguments, **environment):
        """Time a whole Python process, in an empty folder."""
        environment = {"PYTHONPATH": str(Path(__file__).parents[1]), **os.environ, **environment}
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            line = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
            done = subprocess.run(
                line, cwd=scratch, env=environment, capture_output=True, text=True
            )
        if done.returncode:
            raise RuntimeError(f"{arguments} failed:\n{done.stderr}")
        seconds, cpu_seconds, peak = done.stdout.split()
        return Timing(float(seconds), float(cpu_seconds), int(peak))

    def command(self, *arguments, **environment):
        """Time a whole ``cascadence`` process."""
        return self.python("-m", "cascadence", *arguments, **environment)

    def call(self, function, repeats=1):
        """Time a call in this process: the best of ``repeats``."""
        timings = []
        for _ in range(repeats):
            start, cpu_start = time.perf_counter(), time.process_time()
            function()
            timings.append(Timing(time.perf_counter() - start, time.process_time() - cpu_start))
        return min(timings, key=lambda timing: timing.seconds)

    def record(self, job, measured, target="", met=None):
        """Print one row of the table."""
        verdict = "" if met is None else "yes" if met else "**no**"
        print(f"| {job} | {measured} | {target} | {verdict} |", flush=True)

    def within(self, job, timing, seconds, gigabytes=None):
        target = f"{seconds:g} s" + (f", {gigabytes:g} GB" if gigabytes else "")
        small = gigabytes is None or timing.peak_bytes <= gigabytes * 1e9
        self.record(job, timing, target, timing.seconds <= seconds and small)

    def against(self, job, ours, peer, theirs, times):
        ratio = theirs.seconds / ours.seconds
        measured = f"{ours}; {peer}: {theirs.seconds:.3g} s; {ratio:,.1f}x"
        self.record(job, measured, f"{times:,}x", ratio >= times)
