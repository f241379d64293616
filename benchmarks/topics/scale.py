"""Start-up, corpora larger than memory, and workers."""

import polars as pl
from distributed import Client, LocalCluster

import cascadence as cc
from cascadence.synthetic import write_generated


def run(bench):
    quickest = lambda measure: min((measure() for _ in range(5)), key=lambda t: t.seconds)  # noqa: E731
    bench.within("`--help`", quickest(lambda: bench.command("--help")), 0.3)
    bench.within(
        "`import cascadence`", quickest(lambda: bench.python("-c", "import cascadence")), 0.1
    )
    _workers(bench)
    _beyond_memory(bench)


def _generated(bench, events):
    def make(folder):
        write_generated(
            folder, events, follows=False, text=False, accounts=events // 10, reshares_per_post=12
        )

    return bench.input(f"reshares-{events}", make) / "events"


def _beyond_memory(bench):
    timings = []
    for events in (bench.scaled(11_000_000), bench.scaled(110_000_000)):
        folder = _generated(bench, events)
        reshares = (
            pl.scan_parquet(folder).select((pl.col("id") != pl.col("root")).sum()).collect().item()
        )
        timings.append(
            bench.command("spreaders", folder, "--draws", 0, "--memory", "4GB", "-o", "out.parquet")
        )
        bench.within(
            f"`spreaders --draws 0 --memory 4GB`, {reshares:,} reshares", timings[-1], 900, 4
        )
    growth = timings[1].seconds / timings[0].seconds
    bench.record("ten times the data", f"{growth:.1f}x the time", "12x", growth <= 12)


def _workers(bench):
    folder, timings = _generated(bench, bench.scaled(2_000_000)), []
    for count in (1, 2):
        cluster = LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            env={"POLARS_MAX_THREADS": "1"},
            dashboard_address="127.0.0.1:0",
        )
        with cluster, Client(cluster) as client:
            timings.append(
                bench.call(lambda: cc.spreaders(cc.read(folder, client=client), draws=200))
            )
    bench.against(
        "`spreaders` with 200 draws, two workers", timings[1], "one worker", timings[0], 1.6
    )
