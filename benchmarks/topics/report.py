"""The report and the demo, as whole processes."""

import tempfile

import polars as pl

from cascadence.synthetic import generate, single_cascade, write_generated


def _thousand_posts(folder):
    events, follows = generate(6000)
    posts = events.filter(pl.col("id") == pl.col("root"))["id"].sample(1000, seed=0)
    folder.mkdir()
    events = events.filter(pl.col("root").is_in(posts.implode()))
    events.drop("true_parent").write_csv(folder / "events.csv")
    follows.write_csv(folder / "follows.csv")


def run(bench):
    small = bench.input("report-small", _thousand_posts)
    line = ("report", small / "events.csv", "--follows", small / "follows.csv")
    with tempfile.TemporaryDirectory(dir=bench.folder) as cache:
        first = bench.command("demo", NUMBA_CACHE_DIR=cache)
        demo = bench.command("demo", NUMBA_CACHE_DIR=cache)
    compiling = first.seconds - demo.seconds
    bench.record("first-run compilation, in `demo`", f"{compiling:.3g} s", "20 s", compiling <= 20)
    bench.within("`demo`", demo, 20)
    bench.command(*line)
    bench.within("`report`, 1,000 posts with their reshares and follows", bench.command(*line), 5)

    size = bench.scaled(100_000)
    giant = bench.input(
        "report-giant.parquet", lambda path: single_cascade(size).write_parquet(path)
    )
    bench.record(f"`report`, one cascade of {size:,}", bench.command("report", giant))

    size = bench.scaled(2_000_000)
    large = bench.input("report-large", lambda folder: write_generated(folder, size))
    timing = bench.command(
        "report", large / "events", "--follows", large / "follows", "--memory", "2GB"
    )
    job = f"`report --memory 2GB`, {size:,} events with text and follows"
    bench.record(job, timing, "2 GB", timing.peak_bytes <= 2e9)
