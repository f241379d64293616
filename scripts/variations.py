"""Variations on real cascades, and simulated ones, that keep the parent model from learning a
corpus's habits in place of evidence."""

import numpy as np
import polars as pl

from cascadence.corpus.arranging import arrange
from cascadence.corpus.cascades import Cascades
from cascadence.formats.schema import COUNTS, TIME


def vary(batch, random):
    """Each cascade pruned, cut short, stretched in time, and with its counts shifted or hidden."""

    def each(values):
        return batch.spread(values(len(batch.roots)))

    def shift(deviation):
        return np.exp(each(lambda size: random.normal(0, deviation, size)))

    def share(least):
        return each(lambda size: random.uniform(least, 1, size))

    parent, dice = batch.recorded, each(random.random)
    direct, indirect = (
        parent == batch.spread(batch.roots),
        (parent >= 0) & (batch.position[parent] > 0),
    )
    childless = np.bincount(parent[parent >= 0], minlength=len(batch)) == 0
    chance = np.select(
        [indirect & (dice < 0.4), direct & childless & (dice > 0.8)], [share(0.1), share(0.3)], 1
    )
    end = np.where(each(random.random) < 0.25, 600 * 500 ** each(random.random), np.inf)
    kept = (random.random(len(batch)) < chance) & (batch.seconds <= end)
    while (orphans := kept & (parent >= 0) & ~kept[parent]).any():
        kept &= ~orphans

    hiding = each(random.random)
    counted = (hiding > 0.25) | ((hiding > 0.15) & (batch.position == 0))
    shown = {
        "followers": counted,
        **dict.fromkeys(COUNTS[1:], counted & (each(random.random) > 0.2)),
    }
    factors = {name: shift(0.7) for name in COUNTS}
    factors["followers"] *= np.where(batch.position == 0, shift(0.7), 1)
    events = batch.events.with_columns(
        *(
            pl.when(pl.Series(shown[c])).then((pl.col(c) * factors[c]).round().cast(pl.Int64))
            for c in COUNTS
        ),
        user=pl.when(pl.Series(each(random.random) > 0.1)).then("user"),
        time=_times(np.rint(batch.seconds * shift(0.6))),
    )
    return Cascades(arrange(events.filter(kept)))


def _times(seconds):
    return pl.Series((seconds * 1e6).astype(np.int64)).cast(TIME)


def _fertility(batch):
    children = np.bincount(batch.recorded[batch.recorded >= 0], minlength=len(batch))
    return np.minimum(np.ceil(np.log2(children + 1)), 6).astype(int)


def lend_counts(batches, lenders, random):
    """Give resharers the counts of the lenders' resharers who had about as many children."""
    counts = np.concatenate([b.events.select(COUNTS).to_numpy().astype(float) for b in lenders])
    usable = np.concatenate([b.position > 0 for b in lenders]) & ~np.isnan(counts).any(axis=1)
    bands = np.concatenate([_fertility(lender) for lender in lenders])
    pools = [np.flatnonzero(usable & (bands == band)) for band in range(bands.max() + 1)]
    return [_with_counts(batch, counts, pools, random) for batch in batches]


def _with_counts(batch, counts, pools, random):
    # Some accounts are misleading, as where counts were taken long after the event.
    misleading = random.random(len(batch)) < batch.spread(random.uniform(0, 0.3, len(batch.roots)))
    wanted, lent = np.where(misleading, 0, _fertility(batch)), np.zeros(len(batch), int)
    for band, pool in enumerate(pools):
        lent[wanted == band] = random.choice(pool, (wanted == band).sum())
    events = batch.events.with_columns(
        pl.when(pl.col("_position") > 0)
        .then(pl.Series(column).cast(pl.Int64))
        .otherwise(name)
        .alias(name)
        for name, column in zip(COUNTS, counts[lent].T, strict=True)
    )
    return Cascades(events.with_columns(pl.col(COUNTS).first().over("root", "user")))


def simulate(events, random):
    """Branching cascades whose audiences, delays and indirect shares vary widely."""
    cascades, total = [], 0
    while total < events:
        followers, seconds, parents = _branch(random)
        ids = pl.Series(total + np.arange(len(parents))).cast(pl.String)
        columns = {"id": ids, "user": ids, "root": ids[0], "time": _times(seconds.clip(0, 1e8))}
        parent = ids.gather(pl.Series(parents).replace(-1, None))
        cascades.append(
            pl.DataFrame({**columns, "parent": parent, "followers": followers.astype(int)})
        )
        total += len(parents)
    return pl.concat(cascades)


def _branch(random):
    centre, width = random.uniform(4.5, 6.5), random.uniform(1.3, 2.4)
    audiences = np.exp(centre + width * random.standard_t(8, 2000)).clip(0, 3e7)
    power, evenness = random.uniform(0.5, 1), np.exp(random.uniform(-1, 1.5))
    rate = random.uniform(0.02, 0.7) / np.mean(audiences**power)
    direct = int(np.exp(random.uniform(1.5, 7)))
    delay, spread = 180 * 60 ** random.random(), random.uniform(1.2, 2.2)
    later_delay = delay * random.lognormal(-0.3, 0.5)
    followers = np.array([min((direct / rate * random.lognormal(0, 0.8)) ** (1 / power), 2e8)])
    seconds, parents, waiting = np.zeros(1), np.array([-1]), np.zeros(direct, int)
    while len(waiting) and len(parents) < 3000:
        born = len(parents) + np.arange(len(waiting))
        delays = np.where(waiting, later_delay, delay) * random.lognormal(0, spread, len(born))
        seconds, parents = (
            np.append(seconds, seconds[waiting] + delays),
            np.append(parents, waiting),
        )
        followers = np.append(followers, random.choice(audiences, len(born)))
        luck = random.gamma(evenness, 1 / evenness, len(born))
        waiting = np.repeat(born, random.poisson(rate * followers[born] ** power * luck))
    return followers, seconds, parents
