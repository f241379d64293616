"""Parent models, spreaders and removal."""

import polars as pl

import cascadence as cc
from benchmarks.peers.trees import pdi_trees, rule_trees
from cascadence.synthetic import single_cascade, write_generated

PUBLISHED_PDI_SECONDS = 240


def run(bench):
    _rules_against_networkx(bench)
    _rules_at_scale(bench)
    _pdi(bench)
    _giant_cascade(bench)
    if path := bench.shared("data/weibo-ced/events.parquet"):
        line = ("spreaders", path, "--ignore-recorded", "-o", "out.parquet")
        bench.within(
            "`spreaders --ignore-recorded --draws 0`, weibo-ced",
            bench.command(*line, "--draws", 0),
            10,
        )
        bench.within("the same with 50 draws", bench.command(*line), 25)


def _rules_against_networkx(bench):
    size = bench.scaled(300_000)
    events, follows = cc.generate(size, reshares_per_post=150, text=False)
    seconds = pl.col("time").dt.epoch("us") / 1e6
    rows = events.sort("time", "id").select("root", "id", "user", seconds, "followers").rows()
    edges = follows.rows()

    def ours():
        return cc.reconstruct(cc.read(events, follows=follows), "least-followed").table()

    theirs = bench.call(lambda: rule_trees(rows, edges, 3600))
    bench.against(
        f"Rule 3, {size:,} events, from frames",
        bench.call(ours, 3),
        "dicts and NetworkX",
        theirs,
        50,
    )


def _rules_at_scale(bench):
    events, accounts = bench.scaled(12_500_000), bench.scaled(2_500_000)

    def make(folder):
        write_generated(folder, events, accounts=accounts, text=False)
        users = (
            pl.scan_parquet(folder / "events")
            .select("user")
            .head(2_000_000)
            .unique()
            .sort("user")
            .collect()
        )
        eager = users.head(20).select(follower="user")
        eager.join(users.tail(100_000).select(followee="user"), how="cross").write_parquet(
            folder / "follows/eager.parquet"
        )

    folder = bench.input("rules", make)
    reshares = (
        pl.scan_parquet(folder / "events")
        .select((pl.col("id") != pl.col("root")).sum())
        .collect()
        .item()
    )
    edges = pl.scan_parquet(folder / "follows").select(pl.len()).collect().item()
    timing = bench.command(
        "trees",
        folder / "events",
        "--follows",
        folder / "follows",
        "--parents",
        "least-followed",
        "-o",
        "out.parquet",
    )
    bench.within(
        f"`trees`, Rule 3, {reshares:,} reshares, {edges:,} follows, 20 accounts with 100,000",
        timing,
        60,
        6,
    )


def _pdi(bench):
    events = single_cascade(1000)
    seconds = (events["time"] - events["time"].min()).dt.total_microseconds().to_numpy() / 1e6
    ours = bench.call(lambda: cc.reconstruct(events, "pdi").table(draws=100), 3)
    bench.within(
        "100 PDI trees of 1,000 events (published code: about 240 s)",
        ours,
        PUBLISHED_PDI_SECONDS / 1000,
    )
    theirs = bench.call(lambda: pdi_trees(seconds, events["followers"].to_numpy(), 100), 3)
    # The NumPy version starts from arrays and gives parents alone, so that is the job compared.
    trees = cc.reconstruct(events, "pdi")
    ours = bench.call(lambda: list(trees.map(lambda _, links: list(links.draw(100)), "")), 3)
    bench.against("the same, without reading or tabulating", ours, "a NumPy version", theirs, 2)


def _giant_cascade(bench):
    size = bench.scaled(1_000_000)
    path = bench.input("giant.parquet", lambda path: single_cascade(size).write_parquet(path))
    for model, limit in (("pdi", 10), ("exponential", 10), ("learned", 15)):
        timing = bench.command(
            "spreaders", path, "--parents", model, "--draws", 0, "-o", "out.parquet"
        )
        bench.within(f"`spreaders`, {model}, one cascade of {size:,}", timing, limit)
