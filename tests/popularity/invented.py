"""Small corpora with a planted cause of reshares."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

START = datetime(2024, 3, 4, tzinfo=UTC)
WORDS = [a + b for a in ("ba", "ko", "mi", "ru", "te", "zo") for b in ("l", "n", "sk", "va", "x")]
HAN = [chr(0x4E00 + 7 * number) + chr(0x5E00 + number) for number in range(len(WORDS))]


def day(number):
    return START + timedelta(days=number)


def planted(posts=1200, days=21, by_account=2.0, by_word=2.0, seed=0, unspaced=False):
    """The accounts a0 to a9 of 40, and the first word of the list, raise the log odds."""
    random = np.random.default_rng(seed)
    words, space = (HAN, "") if unspaced else (WORDS, " ")
    rows = []
    for post in range(posts):
        author, lucky = random.integers(40), random.random() < 0.3
        parts = [*random.choice(words[1:], 6), words[0] if lucky else random.choice(words[1:])]
        text = space.join(random.permutation(parts))
        if random.random() < 0.2:
            text += f" @a{random.integers(40)}"
        time = day(random.random() * days).replace(microsecond=0)
        rows.append((f"p{post}", f"a{author}", time, f"p{post}", text))
        if random.logistic() < by_account * (author < 10) + by_word * lucky - 2:
            for number in range(random.geometric(0.4)):
                later = time + timedelta(seconds=1 + int(random.lognormal(8, 2)))
                user = f"a{random.integers(60)}"
                rows.append(
                    (f"p{post}r{number}", user, later, f"p{post}", f"RT @a{author}: {text}")
                )
    table = pl.DataFrame(rows, ["id", "user", "time", "root", "text"], orient="row")
    return table.filter(pl.col("time") < day(days)).sort("time", "id")


def with_totals(events):
    """The posts alone, each with its count of reshares."""
    counted = events.with_columns(reshares=pl.len().over("root").cast(pl.Int64) - 1)
    return counted.filter(pl.col("id") == pl.col("root")).drop("root")
