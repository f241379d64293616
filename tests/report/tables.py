"""Small invented corpora whose answers can be worked out by eye."""

from datetime import UTC, datetime, timedelta

import polars as pl

START = datetime(2024, 3, 1, tzinfo=UTC)


def cascade(root, parents, hour=0, users=None, **original):
    """An original, then one reshare a minute for each parent: a place in the cascade, or None."""
    ids = [root, *(f"{root}-{place}" for place in range(1, len(parents) + 1))]
    table = pl.DataFrame(
        {
            "id": ids,
            "user": users or [f"user-{each}" for each in ids],
            "time": [START + timedelta(hours=hour, minutes=place) for place in range(len(ids))],
            "root": root,
            "parent": pl.Series(
                [None if p is None else ids[p] for p in (None, *parents)], dtype=str
            ),
        }
    )
    first = pl.when(pl.col("id") == root)
    return table.with_columns(first.then(pl.lit(v)).alias(name) for name, v in original.items())


def together(*cascades):
    return pl.concat(cascades, how="diagonal_relaxed")


def branching():
    """Ann's post goes to Bo and Eve; Bo passes it to Cy and Fay, and Cy to Di."""
    users = ["ann", "bo", "cy", "di", "eve", "fay"]
    return cascade("a", [0, 1, 2, 0, 1], users=users, text="The ferry is late")
