"""Whether text or account predicts a reshare, and the most promising recent posts."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from cascadence.base.errors import InsufficientDataError
from cascadence.base.hashing import stable_hash
from cascadence.base.units import percent
from cascadence.corpus.shards import Shards
from cascadence.popularity.content import Comparison, compare
from cascadence.reporting.blocks import Block, Details, Note, Section, Table
from cascadence.reporting.charts import Chart
from cascadence.reporting.context import Context
from cascadence.reporting.plots import Axis, bars

TITLE = "Does the message matter?"

_MOST_EVENTS = 150_000
_MOST_FOLLOWS = 1_000_000
_SIGNALS = {"account": "Account and network", "text": "Text", "both": "Both"}
_METHOD = (
    "Three models learn from earlier posts which ones get a reshare, and then rank later posts: "
    "one knows the account's record and network, one the text, and one both. Each uses only what "
    "was known when the post was made. Intervals "
    "come from resampling accounts. This measures prediction, not cause: an account's habits show "
    "in its text."
)


def section(context: Context) -> Section:
    corpus, notes = context.history, []
    if not corpus.has("text"):
        raise InsufficientDataError("The text of the posts would unlock this.")
    if corpus.partitions.rows > _MOST_EVENTS:
        # Sampling authors, not posts, leaves each chosen account its whole record.
        share = _MOST_EVENTS / corpus.partitions.rows
        author = pl.coalesce("user", "id").map_batches(partial(_chosen, share), pl.Boolean)
        corpus = corpus.where(author).sample(2 * _MOST_EVENTS)
        notes.append(
            f"This section uses the posts of {percent(share)} of the accounts, chosen by a hash. "
            "`cascadence popularity` reads them all."
        )
    if corpus.follow_edges.rows > _MOST_FOLLOWS:
        corpus = replace(corpus, follow_edges=Shards([], corpus.partitions.workspace))
        notes.append(
            "The follow graph is large, so here the network is that of retweets and mentions. "
            "`cascadence popularity` uses the follows."
        )
    comparison = compare(corpus, since=context.since, seed=context.seed)
    assert comparison.promising is not None
    promising = Table(
        "The most promising recent posts",
        comparison.promising.select(
            "user", "time", pl.col("text").str.head(140), "p_reshared", "reasons"
        ),
        "From the last 24 hours of posts, by their chance of a reshare within a day, as it stood "
        "when each was posted.",
        {
            "user": "Account",
            "time": "Posted (UTC)",
            "text": "Text",
            "p_reshared": "Chance",
            "reasons": "Main reasons",
        },
        percent=["p_reshared"],
    )
    blocks: list[Block] = [signals_chart(comparison), promising]
    blocks += [*map(Note, notes + comparison.notes), Details("Method", [_METHOD])]
    return Section(
        TITLE, [comparison.verdict, comparison.evidence], blocks, comparison.summary().facts
    )


def signals_chart(comparison: Comparison) -> Chart:
    return bars(
        "How well later posts are ranked",
        comparison.scores.with_columns(pl.col("signals").replace(_SIGNALS)),
        "signals",
        Axis("average_precision", "Average precision"),
        caption="Average precision says how well the reshared posts are put at the top of a list: "
        f"1 is perfect, and guessing scores {comparison.share:.2f}. With 80% intervals.",
    )


def _chosen(share: float, authors: pl.Series) -> pl.Series:
    return pl.Series(stable_hash(authors) < np.uint64(share * 2**64))
