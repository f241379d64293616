"""How the command behaves as a process: stopping, full disks, terminals and start-up."""

import errno
import os
import pty
import signal
import subprocess
import sys
import tempfile
import time

import polars as pl
import pytest

import cascadence as cc
from cascadence.corpus import workspace

PARTITIONED = """
from cascadence.cli import main
from cascadence.corpus import workspace
workspace._WORKING_COPIES = 400
main()
"""


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    path = tmp_path_factory.mktemp("process") / "events.parquet"
    cc.generate(40_000, text=False).events.write_parquet(path)
    return path


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def long_job(events, tmp_path, **streams):
    (tmp_path / "scratch").mkdir()
    line = ["shape", events, "--draws", 3000, "--memory", "1GB", "-o", tmp_path / "out.csv"]
    return subprocess.Popen(
        [sys.executable, "-c", PARTITIONED, *map(str, line)],
        env={**os.environ, "TMPDIR": str(tmp_path / "scratch"), "TERM": "xterm"},
        **streams,
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_leaves_no_scratch_files_and_keeps_the_old_output(events, tmp_path, stop):
    (tmp_path / "out.csv").write_text("old")
    process = long_job(events, tmp_path, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: any((tmp_path / "scratch").glob("*/*.parquet")))
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["out.csv", "scratch"]
    assert (tmp_path / "out.csv").read_text() == "old"


def test_a_terminal_shows_progress_with_the_time_left(events, tmp_path):
    ours, theirs = pty.openpty()
    process = long_job(events, tmp_path, stderr=theirs)
    os.close(theirs)
    shown = b""
    while (
        b"Measuring shapes" not in shown or b"0:00:" not in shown.split(b"Measuring shapes", 1)[1]
    ):
        shown += os.read(ours, 4096)
    process.kill()
    process.wait()
    os.close(ours)
    assert b"%" in shown


def test_a_full_scratch_disk_is_a_clear_error(events, run, tmp_path, monkeypatch):
    write = pl.DataFrame.write_parquet
    if not os.path.exists("/dev/full"):  # noqa: PTH110
        pytest.skip("needs /dev/full")
    monkeypatch.setattr(workspace, "_WORKING_COPIES", 400)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(
        pl.DataFrame, "write_parquet", lambda frame, _, **k: write(frame, "/dev/full", **k)
    )
    done = run("spreaders", events, "--memory", "1GB")
    assert done.code == 1
    assert os.strerror(errno.ENOSPC) in done.err
    assert "TMPDIR" in done.err


def test_help_and_import_load_no_heavy_library():
    probe = (
        "import sys, cascadence.cli; cascadence.cli.build_app();"
        "print(*{'polars', 'numpy', 'numba', 'httpx', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == ""
