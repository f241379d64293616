"""Every command gives the same file in memory, in partitions and on a cluster."""

import os
import signal
from contextlib import suppress
from functools import partial
from pathlib import Path

import polars as pl
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

import cascadence as cc
from cascadence.corpus import workspace

JOBS = {
    "convert": ["convert"],
    "inspect": ["inspect"],
    "trees": ["trees", "--draws", 2],
    "rule": ["trees", "--parents", "least-followed", "--since", "2024-03-10"],
    "shape": ["shape", "--draws", 5],
    "groups": ["shape", "--by", "topic", "--draws", 5],
    "spreaders": ["spreaders", "--draws", 5, "--ignore-recorded"],
    "remove": ["remove", "--top", 3, "--draws", 5],
    "rate": ["rate", "predict"],
    "popularity": ["popularity", "predict"],
    "forecast": ["forecast", "predict", "--observe", "1h"],
    "report": ["report", "--draws", 5],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    events, follows = cc.generate(9000, recorded=0.3, days=21)
    # Gaps, repeats and rows that only text can place, so that every step of assembly has work.
    events = events.filter(pl.int_range(pl.len()) % 97 > 0).sample(fraction=1, shuffle=True, seed=0)
    (folder / "events").mkdir()
    events[:5000].write_parquet(folder / "events/a.parquet")
    events[4000:-300].write_csv(folder / "events/b.csv")
    events[-300:].select("id", "user", "time", "text").write_csv(folder / "events/c.csv")
    follows.write_parquet(folder / "follows.parquet")
    return folder


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def small_partitions(monkeypatch):
    return partial(monkeypatch.setattr, workspace, "_WORKING_COPIES", 600)


def outcome(run, folder, scratch, job, *options):
    source = [folder / "events", "--follows", folder / "follows.parquet", *options]
    line, output = JOBS[job], scratch / ("out.html" if job == "report" else "out.parquet")
    if "predict" in line:
        fitted = run(job, "fit", *source, "-o", scratch / "model.json")
        assert fitted.code == 0, fitted.err
        line = [*line, "--model", scratch / "model.json"]
    done = run(*line, *source, "-o", output)
    assert done.code == 0, done.err
    return (
        pl.DataFrame({"line": output.read_text().splitlines()})
        if job == "report"
        else pl.read_parquet(output)
    )


@pytest.mark.parametrize("job", JOBS)
def test_memory_partitions_and_cluster_agree(job, run, folder, tmp_path, client, small_partitions):
    result = partial(outcome, run, folder, tmp_path, job)
    in_memory = result()
    assert in_memory.height
    small_partitions()
    assert len(cc.read(folder / "events", memory="1GB").partitions.pieces) > 2
    assert_frame_equal(result("--memory", "1GB"), in_memory, rel_tol=1e-9)
    on_cluster = result("--memory", "1GB", "--cluster", client.scheduler.address)
    assert_frame_equal(on_cluster, in_memory, rel_tol=1e-9)


def _die_once(marker, job, batch, links):
    with suppress(FileExistsError):
        Path(marker).touch(exist_ok=False)
        os.kill(os.getpid(), signal.SIGKILL)
    return job(batch, links)


def test_a_killed_worker_changes_nothing(folder, tmp_path, client, small_partitions):
    from cascadence.trees.shapes import tabulate_shapes

    job = partial(tabulate_shapes, 5, ())
    expected = pl.concat(cc.reconstruct(folder / "events").map(job, ""))
    small_partitions()
    trees = cc.reconstruct(cc.read(folder / "events", memory="1GB", client=client))
    marker = tmp_path / "killed"
    assert pl.concat(trees.map(partial(_die_once, marker, job), "")).equals(expected)
    assert marker.exists()
    client.wait_for_workers(2)


def test_a_local_cluster_starts_and_stops(run, folder, tmp_path):
    result = partial(outcome, run, folder, tmp_path, "convert")
    assert result("--cluster", "local").equals(result())
