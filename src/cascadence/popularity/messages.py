"""The corpus as one stream of messages in time order, each with what its chain says of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import numpy as np
import polars as pl

from cascadence.base.compiled import Flags, Floats, Integers, Keys
from cascadence.base.errors import InsufficientDataError
from cascadence.base.hashing import stable_hash
from cascadence.base.progress import progress
from cascadence.base.threads import in_threads
from cascadence.base.units import Moment, to_moment
from cascadence.corpus.cascades import Cascades
from cascadence.corpus.chains import ABSENT, wording
from cascadence.corpus.corpus import IS_ORIGINAL, Corpus
from cascadence.corpus.shards import Shards
from cascadence.formats.schema import COUNTS
from cascadence.learning.ledger import NOBODY, look_up
from cascadence.popularity.target import Target
from cascadence.popularity.tokens import Reading, handle_keys, read_text

_CHUNK_BYTES = 6_000_000
_ROW_BYTES = 200
# A cut retweet still has this much of its original.
_UNCUT_LENGTH = 60


def seconds(time: pl.Expr) -> pl.Expr:
    # Whole seconds stay exact, which a division by a constant does not promise.
    micros = time.dt.epoch("us")
    return micros // 1_000_000 + micros % 1_000_000 / 1e6


def timestamp(moment: Moment | None, option: str) -> float:
    """Seconds since 1970, or the beginning of time for None."""
    return -np.inf if moment is None else to_moment(moment, option).timestamp()


def spell_time(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M}"


def account_keys(users: pl.Series) -> Keys:
    return np.where(users.is_null().to_numpy(), NOBODY, stable_hash(users))


def wording_keys(rule: str, texts: pl.Series) -> Keys:
    """Keys by which a later file's retweets find the chains that a model has seen."""
    words = wording(rule, pl.first())
    words = words if rule == "exact" else words.str.head(_UNCUT_LENGTH)
    return account_keys(texts.to_frame().select(pl.when(words != "").then(words)).to_series())


@dataclass(frozen=True)
class OpenChains:
    """Chains that were linked by text and may go on in a later file."""

    rule: str
    heads: pl.DataFrame
    """For the ``key`` of each wording, its latest ``chain``."""
    end: float

    @classmethod
    def of(cls, messages: Shards, rule: str, start: float, end: float) -> "OpenChains":
        recent = (piece.filter(~pl.col("later"), pl.col("time") >= start) for piece in messages)
        heads = pl.concat(
            rows.select("chain", key=wording_keys(rule, rows["text"])) for rows in recent
        )
        return cls(
            rule, heads.filter(pl.col("key") != 0).unique("key", keep="last").sort("key"), end
        )


def stream(
    corpus: Corpus,
    target: Target | None = None,
    cuts: Sequence[float] = (),
    open_chains: OpenChains | None = None,
) -> Shards:
    """Observed messages by time. With a target they have a ``count``, and one as of each cut."""
    job = partial(_describe, target, cuts, open_chains)
    frames = corpus.map(job, "Following chains", ("text", "name", "reshares", *COUNTS))
    return corpus.keep(frames).regroup(pl.col("time"), _by_time, "Ordering by time")


def time_span(messages: pl.LazyFrame) -> tuple[float, float]:
    time = pl.col("time")
    start, end = messages.select(start=time.min(), end=time.max()).collect().row(0)
    if start is None:
        raise InsufficientDataError(
            "The data names posts, but holds no record of any. Give the posts themselves."
        )
    return start, end


def observed_times(corpus: Corpus) -> pl.LazyFrame:
    observed = corpus.scan().filter(pl.col("origin") == "observed")
    return observed.select(time=seconds(pl.col("time")), reshare=~IS_ORIGINAL)


def _by_time(messages: pl.DataFrame) -> pl.DataFrame:
    return messages.sort("time", "reshare", "id")


def _describe(
    target: Target | None, cuts: Sequence[float], open_chains: OpenChains | None, batch: Cascades
) -> pl.DataFrame:
    events = batch.events
    root = batch.spread(batch.roots)
    time = events.select(seconds(pl.col("time"))).to_series().to_numpy()
    observed = (events["origin"] == "observed").to_numpy()
    account = account_keys(events["user"])
    handle = handle_keys(events["name"].fill_null(events["user"]))
    handle = np.where(handle == NOBODY, account, handle)
    reshare = batch.position > 0
    # A recorded link can put an original after its reshare, which then knows nothing of it.
    visible = reshare & ~batch.placeholder[root] & (~observed[root] | (time[root] <= time))
    chain = batch.keys(0) if open_chains is None else _continued(batch, time, open_chains)
    messages = events.select(
        "id",
        "text",
        pl.col(*COUNTS).cast(pl.Float32),
        total=pl.col("reshares").cast(pl.Float32).clip(0),
        time=time,
        account=account,
        handle=handle,
        chain=batch.spread(chain),
        reshare=reshare,
        later=_has_earlier(batch, np.where(observed, time, np.inf)),
        source=np.where(visible, account[root], NOBODY),
        source_handle=np.where(visible, handle[root], NOBODY),
        age=np.where(visible, time - time[root], np.nan).clip(0).astype(np.float32),
    )
    if target is not None:
        ends = _horizon_ends(batch, target.horizon)
        labels = {"count": np.inf} | {f"count_{at}": cut for at, cut in enumerate(cuts)}
        for name, cut in labels.items():
            members = (observed & (time < cut)).cumsum()
            count = pl.col("total") if target.totals else pl.Series(members[ends - 1] - members)
            messages = messages.with_columns(count.cast(pl.Float32).alias(name))
        messages = messages.with_columns(
            lot=(stable_hash(events["id"], 1) / 2**64).astype(np.float32)
        )
    return messages.filter(observed)


def _has_earlier(batch: Cascades, time: Floats) -> Flags:
    earliest = time == batch.spread(np.minimum.reduceat(time, batch.roots))
    rows = np.arange(len(batch))
    first = np.minimum.reduceat(np.where(earliest, rows, len(batch)), batch.roots)
    return np.asarray(rows != batch.spread(first))


def _horizon_ends(batch: Cascades, horizon: float | None) -> Integers:
    """For each event, the row after the last one of its chain within the horizon."""
    if horizon is None:
        return batch.spread(batch.offsets[1:])
    # Complex numbers sort by their real part, then their imaginary part.
    places = batch.spread(batch.roots) + 1j * np.round(batch.seconds * 1e6)
    limits = places + 1j * np.round(horizon * 1e6)
    return np.asarray(np.searchsorted(places, limits, side="right"))


def _continued(batch: Cascades, time: Floats, known: OpenChains) -> Keys:
    chain = batch.keys(0)
    absent = batch.events["root"].gather(batch.roots).str.starts_with(ABSENT).to_numpy()
    orphans = np.flatnonzero(absent & (batch.sizes > 1))
    orphans = orphans[time[batch.roots[orphans] + 1] > known.end]
    words = wording_keys(known.rule, batch.events["text"].gather(batch.roots[orphans] + 1))
    found = look_up(known.heads, words, NOBODY)["chain"]
    chain[orphans] = np.where(found != NOBODY, found, chain[orphans])
    return chain


def chunks(
    messages: Shards, label: str, keep: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows
) -> Iterator[tuple[pl.DataFrame, Reading]]:
    """The messages a few at a time, with their text read in advance."""

    def slices() -> Iterator[pl.DataFrame]:
        with progress(label, messages.rows) as advance:
            for piece in messages:
                sizes = piece["text"].str.len_bytes().fill_null(0).cast(pl.Int64) + _ROW_BYTES
                for length in (sizes.cum_sum() // _CHUNK_BYTES).rle().struct.field("len"):
                    chunk, piece = keep(piece.head(length)), piece.slice(length)
                    if chunk.height:
                        yield chunk
                    advance(length)

    return in_threads(lambda chunk: (chunk, read_text(chunk["text"])), slices(), 1)
