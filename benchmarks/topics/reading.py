"""Reading dumps and tables."""

import importlib.util
from functools import partial

import polars as pl

from benchmarks import dumps
from cascadence.formats.inputs import read_batches
from cascadence.formats.options import ReadOptions

_READERS = {
    "Twitter v1.1": dumps.twitter_v1,
    "Twitter v2 pages": dumps.twitter_v2,
    "Twitter v2, flattened": dumps.twitter_v2_flat,
    "Zeeschuimer": dumps.zeeschuimer,
    "Jetstream": dumps.jetstream,
    "Bluesky API pages": dumps.bluesky_api,
    "Mastodon": dumps.mastodon,
    "Weibo": dumps.weibo,
    "events as JSON Lines": dumps.events,
}


def _dump(bench, make):
    write = partial(dumps.write, make, size=bench.scaled(10**9))
    return bench.input(f"{make.__name__}.jsonl", write)


def _read(path):
    for _ in read_batches(path, ReadOptions(), 100_000_000):
        pass


def _json_readers(bench):
    gigabytes = f"{bench.scale:g} GB"
    for name, make in _READERS.items():
        path = _dump(bench, make)
        ours = bench.call(partial(_read, path), repeats=2)
        loop = bench.python("-m", "benchmarks.peers.json_loop", path)
        bench.against(f"Reader of {name}, {gigabytes}", ours, "json.loads loop", loop, 3)
        if make is dumps.twitter_v1:
            whole = bench.command("convert", path, "-o", "events.parquet")
            bench.against(f"`convert`, {name}, {gigabytes}", whole, "json.loads loop", loop, 4)
        if make is dumps.twitter_v2 and importlib.util.find_spec("twarc"):
            flatten = bench.python("-m", "benchmarks.peers.twarc_flatten", path, "flat.jsonl")
            bench.against(f"Reader of {name}, {gigabytes}", ours, "twarc's flattening", flatten, 20)


def _table(rows):
    number = pl.int_range(rows, dtype=pl.Int64)
    ids = 1_700_000_000_000_000_001 + number * 7919
    return pl.LazyFrame().select(
        id=ids.cast(pl.String),
        user=(number * 7919 % 1_000_003).cast(pl.String),
        time=(1_700_000_000_000_000 + number * 100_000).cast(pl.Datetime("us", "UTC")),
        root=(ids - number % 20 * 7919).cast(pl.String),
        followers=number % 5000,
    )


def _small_files(count, folder):
    folder.mkdir()
    for at, rows in enumerate(_table(count * 20).collect().iter_slices(20)):
        rows.write_csv(folder / f"{at}.csv")


def _tables(bench):
    rows, files = bench.scaled(10_000_000), bench.scaled(5000)
    for name, write in (("CSV", _table(rows).sink_csv), ("Parquet", _table(rows).sink_parquet)):
        path = bench.input(f"table.{name.lower()}", write)
        bench.record(f"Reader of {name}, {rows:,} rows", bench.call(partial(_read, path)))
    folder = bench.input("small-files", partial(_small_files, files))
    bench.record(f"Reader of {files:,} small CSV files", bench.call(partial(_read, folder)))


def run(bench):
    _json_readers(bench)
    _tables(bench)
