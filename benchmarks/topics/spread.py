"""Spread rates: simulation against CyNetDiff, the study, and the growth of fit and predict."""

from functools import partial

import numpy as np
import polars as pl

import cascadence as cc
from benchmarks.peers.cynetdiff_cascades import cynetdiff_mean_size, cynetdiff_model
from cascadence.synthetic import write_generated

# The mean rate, and runs enough for a steady timing.
REGIMES = {
    "tiny": (0.004, 1_000_000),
    "small": (0.02, 300_000),
    "large": (0.1, 100),
    "large, high rates": (0.5, 50),
}


def simulation(bench):
    """Both sides index the graph beforehand. Ours is the public call, with a rate by account."""
    accounts = bench.scaled(200_000)
    network = cc.rate.Network.read(cc.generate(1, accounts, text=False).follows)
    author = int(np.argsort(np.diff(network.starts))[int(0.998 * len(network.users))])
    spread = np.random.default_rng(0).uniform(0.5, 1.5, len(network.users))
    for name, (mean, runs) in REGIMES.items():
        rates = pl.DataFrame({"user": network.users, "rate": mean * spread})
        ours = partial(cc.simulate, follows=network, seeds=network.users[author], rates=rates)
        size = ours(runs=runs).runs["size"].mean()
        peer = cynetdiff_model(network, mean * spread)
        bench.against(
            f"simulate, {name}: {runs:,} runs of mean size {size:,.0f} on "
            f"{len(network.followers):,} edges",
            bench.call(partial(ours, runs=runs), repeats=3),
            "CyNetDiff",
            bench.call(partial(cynetdiff_mean_size, peer, [author], runs), repeats=3),
            5,
        )


def study(bench):
    if (folder := bench.shared("data/pheme")) is None:
        return
    line = ("rate", "study", folder / "events.parquet", "--follows", folder / "follows.parquet")
    bench.command(*line)
    bench.within("rate study on PHEME, with figures", bench.command(*line, "-o", "study"), 10)
    by_story = bench.command(*line, "--by", "story", "-o", "study")
    bench.within("rate study on PHEME by story, with figures", by_story, 10)


def growth(bench):
    model = bench.folder / "rate.json"
    earlier = {}
    for events in map(bench.scaled, (500_000, 5_000_000)):
        folder = bench.input(f"rate-{events}", partial(write_generated, events=events, text=False))
        follows = ("--follows", folder / "follows")
        lines = {
            "fit": (*follows, "-o", model),
            "predict": ("--model", model, "-o", "expected.parquet"),
            "study": follows,
        }
        for verb, options in lines.items():
            timing = bench.command("rate", verb, folder / "events", *options)
            job = f"rate {verb}, {events:,} events"
            if verb in earlier:
                ratio = timing.seconds / earlier[verb].seconds
                bench.record(job, f"{timing}; {ratio:.1f}x the time", "12x", ratio <= 12)
            else:
                bench.record(job, timing)
            earlier[verb] = timing
    alone = bench.command("simulate", "--model", model, "--followers", 5000)
    bench.record("simulate --followers 5000", alone)


def run(bench):
    simulation(bench)
    study(bench)
    growth(bench)
