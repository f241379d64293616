"""Invented cascades, and a slow, obvious SEISMIC."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from scipy.integrate import quad

START = datetime(2024, 3, 1, tzinfo=UTC)
HOUR, DAY = 3600, 86_400


def at(seconds):
    return START + timedelta(seconds=float(seconds))


def cascade(seconds, root="r", posted=0, user=None, followers=None, **columns):
    """An original and its reshares at these ages. Columns have the original's value first."""
    ids = [root, *(f"{root}-{number:05}" for number in range(len(seconds)))]
    return pl.DataFrame(
        {
            "id": ids,
            "user": [user or f"author-{root}", *(f"user-{name}" for name in ids[1:])],
            "time": [at(posted + age) for age in (0, *seconds)],
            "root": root,
            "followers": pl.Series(followers or [None] * len(ids), dtype=pl.Int64),
            **columns,
        }
    )


def corpus(count, seed=0, days=40):
    """Cascades whose author decides, beyond what the first hour shows, how long they go on."""
    random = np.random.default_rng(seed)
    frames = []
    for number, posted in enumerate(np.sort(random.uniform(0, days * DAY, count))):
        author = random.integers(12)
        early = random.exponential(900, random.poisson(random.lognormal(2.2, 1.2)))
        late = random.poisson(len(early) * (2 if author % 2 else 0.1) * random.lognormal(0, 0.3))
        seconds = np.sort(np.append(early, random.uniform(2 * HOUR, DAY, late))).round()
        followers = random.lognormal(5, 1, len(seconds) + 1).astype(int).tolist()
        rows = cascade(seconds, f"c{number:04}", round(posted), f"a{author}", followers)
        parents = (random.random(len(seconds)) ** 3 * np.arange(1, len(seconds) + 1)).astype(int)
        frames.append(rows.with_columns(parent=pl.Series([None, *rows["id"][parents]], dtype=str)))
    return pl.concat(frames)


def seismic_by_quadrature(seconds, followers, age):
    """Infectiousness and final size. Both lists begin with the original."""
    height, theta = 0.0006265725, 0.2314843

    def density(lag):
        return height * max(lag / 300, 1) ** -(1 + theta)

    def left(lag):
        if lag <= 300:
            return 1 - height * lag
        return height * 300 ** (1 + theta) * lag**-theta / theta

    window = min(max(age / 2, 300), 7200)
    before = [time for time in seconds if time < age]
    if sum(time >= age - window for time in before) < 5:
        window = age - before[max(len(before) - 6, 0)]

    def weight(time):
        return max(1 - (age - time) / window, 0)

    def exposure(time):
        start = max(time, age - window)
        bend = min(max(time + 300, start), age)
        spans = ((start, bend), (bend, age))
        return sum(quad(lambda u: density(u - time) * weight(u), *span)[0] for span in spans)

    exposed = sum(count * exposure(time) for time, count in zip(before, followers, strict=False))
    reshares = sum(map(weight, before[1:]))
    rate = reshares / exposed if reshares else 0.0
    seen = [(time, count) for time, count in zip(seconds, followers, strict=True) if time <= age]
    waiting = sum(count * left(age - time) for time, count in seen)
    return rate, len(seen) - 1 + rate * waiting / (1 - 100 * rate) if rate < 0.01 else np.inf
