"""Corpora of unusual shapes, each written as ``events/`` and perhaps ``follows/``."""

import polars as pl

import cascadence as cc
from cascadence.synthetic import single_cascade, write_generated


def ordinary(folder, size):
    write_generated(folder, size, seed=11, recorded=0.2)


def tiny_cascades(folder, size):
    write_generated(folder, size, seed=12, reshares_per_post=0.5)


def one_giant_cascade(folder, size):
    _write(folder, "events", [single_cascade(size)])


def celebrities(folder, size):
    """Ten accounts make a tenth of all events. Everyone follows them, and they follow everyone."""
    events, follows = cc.generate(size, seed=13, text=False)
    row = pl.int_range(pl.len())
    events = events.with_columns(
        user=pl.when(row % 10 == 0)
        .then("star" + (row // 10 % 10).cast(pl.String))
        .otherwise("user")
    )
    stars = pl.DataFrame({"star": [f"star{number}" for number in range(10)]})
    pairs = events.select("user").unique().join(stars, how="cross")
    _write(folder, "events", [events])
    _write(
        folder,
        "follows",
        [
            follows,
            pairs.select(follower="user", followee="star"),
            pairs.select(follower="star", followee="user"),
        ],
    )


def long_texts(folder, size):
    """A tenth as many events, of about 3,000 characters each."""
    events = cc.generate(size // 10, seed=14).events
    _write(
        folder, "events", [events.with_columns(text=pl.concat_str(["text"] * 40, separator=" "))]
    )


def small_files(folder, size):
    """A CSV file for every 200 events."""
    (folder / "events").mkdir(parents=True)
    for number, rows in enumerate(cc.generate(size, seed=15).events.iter_slices(200)):
        rows.write_csv(folder / f"events/{number}.csv")


def _write(folder, name, frames):
    (folder / name).mkdir(parents=True)
    for number, frame in enumerate(frames):
        frame.write_parquet(folder / name / f"{number}.parquet")
