"""From readers' batches to a corpus."""

from collections.abc import Iterable
from functools import partial
from itertools import chain

import polars as pl

from cascadence.base.errors import InputError
from cascadence.corpus import conventions, merging, roots
from cascadence.corpus.arranging import arrange
from cascadence.corpus.corpus import Corpus, Provenance
from cascadence.corpus.foreign_parents import without_foreign_parents
from cascadence.corpus.shards import Shards, Spool
from cascadence.corpus.workspace import Workspace
from cascadence.formats.schema import Batch, Tally


def assemble(
    batches: Iterable[Batch], workspace: Workspace, chains: str = "loose", fold_quotes: bool = False
) -> Corpus:
    """Reconcile batches, which may overlap and come in any order."""
    tally = Tally()
    event_spool, follow_spool = Spool(workspace), Spool(workspace)
    profiles: list[pl.DataFrame] = []
    edits: list[pl.DataFrame] = []
    deletions = [pl.Series(dtype=pl.String)]
    for batch in batches:
        tally += batch.tally
        if batch.events is not None and batch.events.height:
            event_spool.add(merging.standardise(batch.events))
        if batch.follows is not None and batch.follows.height:
            follow_spool.add(batch.follows)
        profiles += [] if batch.accounts is None else [batch.accounts]
        edits += [] if batch.edits is None else [batch.edits]
        deletions += [] if batch.deleted is None else [batch.deleted]
    events, follows, deleted = event_spool.close(), follow_spool.close(), pl.concat(deletions)
    if events.rows == 0:
        found = ", ".join(tally.formats + tally.ignored + tally.skipped) or "nothing"
        raise InputError(
            f"The input holds no posts or reshares. Found: {found}. Give a file of posts; "
            "a list of follows goes with --follows."
        )

    if any(frame.height for frame in edits):
        job = partial(
            merging.merge_versions, pl.concat(edits).sort("first").unique("id", keep="first")
        )
        events = events.transform(job, "Merging edited posts")
    labelled = any("cascade" in title.lower() for ours, title in tally.columns if ours == "root")
    events = conventions.clear_stand_ins(events, labelled)
    events, duplicates = _merge_repeats(events)
    events = conventions.resolve_labels(events, labelled)
    distinct = events.rows
    if len(deleted):
        events = events.transform(partial(_without, deleted), "Honouring deletions")
        if "id" in follows.schema:
            follows = follows.transform(partial(_without, deleted), "Honouring deletions")
    removed = distinct - events.rows
    if profiles:
        accounts = pl.concat(profiles, how="diagonal_relaxed").group_by("user").max()
        events = events.transform(partial(merging.fill_accounts, accounts), "Adding profiles")

    unrooted = events.count(pl.col("root").is_null())
    if unrooted:
        events = _root_by_text(events, chains)
    events = roots.separate_quotes(events)
    if fold_quotes:
        events = events.transform(roots.fold_quotes, "Folding quotes")
    events = roots.follow_roots(events)
    events = events.regroup(pl.col("root"), arrange, "Arranging cascades")
    events = without_foreign_parents(events)
    foreign = follows.rows > 0 and not _share_an_account(follows, events)
    provenance = Provenance(tally, duplicates, removed, unrooted, chains, foreign)
    return Corpus(events, follows, provenance)


def _share_an_account(follows: Shards, events: Shards) -> bool:
    """A first look at a few follows nearly always settles it."""
    users = pl.Schema({"user": pl.String()})
    first = follows.scan().head(1000).collect()
    for edges in chain([first], follows):
        named = pl.concat([edges["follower"], edges["followee"]]).unique().implode()
        if any(piece.load(users)["user"].is_in(named).any() for piece in events.pieces):
            return True
    return False


def _merge_repeats(events: Shards) -> tuple[Shards, int]:
    """Each event once, and how many records were duplicates.

    Each step rewrites a corpus on disk, so it runs only where it has something to do.
    """
    observed, duplicates = pl.col("origin") == "observed", 0
    if merging.has_repeats(events):
        merged = events.regroup(pl.col("id").hash(), _merge_rows, "Merging repeats")
        events, duplicates = merged, events.count(observed) - merged.count(observed)
    elif events.count(roots.is_unsettled(events.schema)):
        events = events.transform(roots.settle_kinds, "Settling kinds")
    if merging.has_unaddressed(events):
        merged = events.regroup(pl.col("root"), merging.merge_unaddressed, "Merging repeats")
        events, duplicates = merged, duplicates + events.rows - merged.rows
    return events, duplicates


def _merge_rows(events: pl.DataFrame) -> pl.DataFrame:
    return roots.settle_kinds(merging.merge_repeats(events))


def _without(deleted: pl.Series, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(~pl.col("id").is_in(deleted.implode()).fill_null(False))


def _root_by_text(events: Shards, rule: str) -> Shards:
    if "text" not in events.schema:
        return events.transform(_as_originals, "Finding originals")
    from cascadence.corpus.chains import chain_key, link_chains

    return events.regroup(chain_key(rule), partial(link_chains, rule), "Chaining by text")


def _as_originals(events: pl.DataFrame) -> pl.DataFrame:
    """With no text either, a row is an original unless it says that it is a repost."""
    own = pl.when(pl.col("kind") == "repost").then("unknown:" + pl.col("id")).otherwise("id")
    return events.with_columns(root=pl.coalesce("root", own))
