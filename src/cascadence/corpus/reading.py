"""Reading a corpus, and writing it out again."""

import logging
from collections.abc import Iterator
from itertools import chain
from typing import Any

import polars as pl

from cascadence.base.errors import require_choice
from cascadence.base.files import PathLike
from cascadence.base.units import counted
from cascadence.corpus.assembly import assemble
from cascadence.corpus.corpus import Corpus
from cascadence.corpus.workspace import Workspace
from cascadence.formats.inputs import read_batches, read_follows
from cascadence.formats.options import ReadOptions
from cascadence.formats.outputs import check_output, write_table
from cascadence.formats.schema import COLLECTED_KEY, FOLLOWS


def read(
    inputs: Any,
    *,
    follows: Any = None,
    chains: str = "loose",
    fold_quotes: bool = False,
    memory: str | None = None,
    client: Any = None,
    **options: Any,
) -> Corpus:
    """Read posts and reshares into a corpus.

    Args:
        inputs: A file, folder or glob in any supported format; a Polars, pandas or Arrow table;
            or a list of these.
        follows: Who follows whom, given in the same ways.
        chains: How to link messages by text where no id does: ``"loose"`` or ``"exact"``.
        fold_quotes: Count a quote as a reshare of the quoted post, not as a cascade of its own.
        memory: A bound such as ``"4GB"``. A larger corpus is partitioned on disk. The default is
            three quarters of what is free.
        client: A ``dask.distributed.Client``, on which this and later analyses run.
        options: ``columns``, ``timezone``, ``date_order``, ``strict`` and the other fields of
            :class:`cascadence.formats.options.ReadOptions`.

    >>> table = pl.DataFrame({"id": ["1", "2"], "user": ["ann", "bo"], "root": ["1", "1"]})
    >>> read(table.with_columns(time=pl.datetime(2024, 3, 1, pl.int_range(2))))
    Corpus: 1 cascade, 1 reshare, 0 follows, 2024-03-01 to 2024-03-01
    """
    require_choice("--chains", chains, ("loose", "exact"))
    workspace = Workspace(memory, client)
    reading = (ReadOptions(**options, fold_quotes=fold_quotes), workspace.partition_bytes // 4)
    batches = chain(
        read_batches(inputs, *reading), () if follows is None else read_follows(follows, *reading)
    )
    corpus = assemble(batches, workspace, chains, fold_quotes)
    tally = corpus.provenance.tally
    for reason, count in tally.skipped.items():
        places = "; ".join(tally.places[reason])
        logging.getLogger("cascadence").warning(
            "Skipped %s: %s (%s).", counted(count, "record"), reason, places
        )
    # A stream's own follows may well be of other accounts, and a lone post has no links.
    listed = follows is not None or any("of follows" in name for name in tally.formats)
    if listed and corpus.provenance.foreign_follows and corpus.census.events > 1:
        logging.getLogger("cascadence").warning(
            "No account in the follows (such as %r) is the user of an event, so they say nothing "
            "of these events. If one side has ids and the other handles, give --column user=NAME.",
            corpus.follow_edges.scan().head(1).collect()["follower"][0],
        )
    return corpus


def as_corpus(data: Any) -> Corpus:
    """Lets every analysis take a corpus, its trees, or anything that :func:`read` takes."""
    held = getattr(data, "corpus", data)
    return held if isinstance(held, Corpus) else read(data)


def convert(data: Any, path: PathLike, follows_to: PathLike | None = None) -> int:
    """Write a corpus's events in the format that the name asks for, and count the rows.

    An events table holds no follows. ``follows_to`` names a file for them.
    """
    corpus = as_corpus(data)
    if follows_to:
        check_output(path)
        write_follows(corpus, follows_to)
    return write_table(event_frames(corpus), path, event_metadata(corpus))


def write_follows(corpus: Corpus, path: PathLike) -> None:
    pieces = (piece.load(FOLLOWS) for piece in corpus.follow_edges.pieces)
    write_table(chain([FOLLOWS.to_frame()], pieces), path)


def event_metadata(corpus: Corpus) -> dict[str, str]:
    """What a Parquet file of the events must keep for forecasts to stay the same."""
    if not corpus.collected:
        return {}
    return {COLLECTED_KEY: min(corpus.collected, corpus.cut or corpus.collected).isoformat()}


def event_frames(corpus: Corpus) -> Iterator[pl.DataFrame]:
    """The rows of ``corpus.events``, a partition at a time."""
    for piece in corpus.partitions.pieces:
        yield piece.load(corpus.schema).cast({"kind": pl.String, "origin": pl.String})
