"""Small corpora with everything that goes wrong in real ones."""

import random
from datetime import UTC, datetime, timedelta

import polars as pl

START = datetime(2024, 3, 1, tzinfo=UTC)
GAPS = [0, 0, 0.05, 1, 7, 60, 900, 3600, 30 * 86_400, 400 * 86_400]


def awkward(seed, cascades=4, longest=25, recorded=0.0, accounts=12):
    """Events with ties, repeated and unknown accounts, zero and missing counts, and long gaps."""
    dice = random.Random(seed)
    users = [f"u{number}" for number in range(accounts)]
    rows = []
    for cascade in range(cascades):
        counts = dice.choice([[0], [None], [None, 0, 3, 3, 50, 10**6], [1, 20, 400, 9000]])
        time, ids = START + timedelta(hours=cascade), []
        for number in range(dice.randint(1, longest)):
            parent = dice.choice(ids) if ids and dice.random() < recorded else None
            ids.append(f"{cascade}-{dice.randrange(10**6):06}-{number}")
            time += timedelta(seconds=dice.choice(GAPS))
            early = timedelta(seconds=100 if number and dice.random() < 0.08 else 0)
            rows.append(
                {
                    "id": ids[-1],
                    "user": dice.choice([*users, None]),
                    "time": time - early,
                    "root": ids[0],
                    "parent": parent,
                    "followers": dice.choice(counts),
                    "friends": dice.choice(counts),
                }
            )
    follows = [
        (a, b, dice.choice([None, START, START + timedelta(days=20)]))
        for a in users
        for b in users
        if a != b and dice.random() < 0.3
    ]
    kinds = {"user": pl.String, "parent": pl.String, "followers": pl.Int64, "friends": pl.Int64}
    return (
        pl.DataFrame(rows, schema_overrides=kinds),
        pl.DataFrame(
            follows, ["follower", "followee", "since"], orient="row", infer_schema_length=None
        ),
    )


def cascade(parents, users=None):
    """One cascade with recorded parents, given as the parent's place for each reshare."""
    count = len(parents) + 1
    return pl.DataFrame(
        {
            "id": [f"e{place:05}" for place in range(count)],
            "user": users or [f"u{place}" for place in range(count)],
            "time": [START + timedelta(minutes=place) for place in range(count)],
            "root": "e00000",
            "parent": [None, *(f"e{parent:05}" for parent in parents)],
        },
        schema_overrides={"parent": pl.String},
    )
