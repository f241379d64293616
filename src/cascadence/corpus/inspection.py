"""An audit of a corpus: what was read, what it holds and lacks, and what can be asked of it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from cascadence.base.display import Summarised, Summary
from cascadence.base.units import counted, percent
from cascadence.corpus.corpus import IS_PLACEHOLDER, Corpus
from cascadence.corpus.measuring import count_accounts, count_events
from cascadence.corpus.reading import as_corpus

# With fewer of its reshares than this, a tree says more about the sample than about the cascade.
ENOUGH_HELD = 0.5


@dataclass(frozen=True, repr=False)
class Audit(Summarised):
    """Placeholders count as neither events nor reshares."""

    formats: dict[str, int]
    """Records read, by format. These, and the next six, describe the whole input."""
    skipped: dict[str, int]
    places: dict[str, list[str]]
    ignored: dict[str, int]
    renamed: list[tuple[str, str]]
    """Standard columns, each with the title under which a table had it."""
    duplicates: int
    deleted: int
    chained_by_text: int
    start: datetime | None
    end: datetime | None
    until: datetime | None
    dates_only: bool
    events: int
    cascades: int
    reshared_cascades: int
    largest_cascade: int
    reshares: int
    quotes: int
    embedded_originals: int
    missing_originals: int
    recorded_parents: int
    missing_parents: int
    before_original: int
    """Reshares dated before their original."""
    reported_reshares: int
    """The sum of the platform's totals, over the originals that have one."""
    held_reshares: int
    """The reshares of those originals that are in the data, up to each one's total."""
    filled: dict[str, int]
    """For each column, the events that have a value."""
    accounts: int
    resharers: int
    follows: int
    resharers_with_follows: int
    reported_follows: int
    """The sum of the resharers' ``friends`` counts."""
    held_follows: int
    """The follows of those resharers that are in the data, up to each one's count."""

    @property
    def held_share(self) -> float | None:
        """The share of the reported reshares that the data holds, if it has totals."""
        return self.held_reshares / self.reported_reshares if self.reported_reshares else None

    @property
    def sentences(self) -> list[str]:
        """What the data holds, then what it lacks."""
        return [*self._holds(), *self._lacks()]

    def _holds(self) -> Iterator[str]:
        period = (
            f", from {self.start:%Y-%m-%d %H:%M} to {self.end:%Y-%m-%d %H:%M} UTC"
            if self.start
            else ""
        )
        by = f" by {counted(self.accounts, 'account')}" if self.accounts else ""
        posts = counted(self.cascades - self.missing_originals, "post")
        yield f"The data holds {posts} and {counted(self.reshares, 'reshare')}{by}{period}."
        if self.reshares:
            yield (
                f"Reshares belong to {counted(self.reshared_cascades, 'cascade')}; the largest has "
                f"{self.largest_cascade:,}. The platform recorded the parent of "
                f"{self.recorded_parents:,} ({_percent(self.recorded_parents, self.reshares)})."
            )
        if self.follows and self.resharers:
            lists = _percent(self.resharers_with_follows, self.resharers)
            edges = _percent(self.held_follows, self.reported_follows)
            yield (
                f"The follow graph has {counted(self.follows, 'edge')}, and names someone followed "
                f"by {lists} of the resharers"
                + (f": {edges} of the follows that their profiles report." if edges else ".")
            )

    def _lacks(self) -> Iterator[str]:
        if self.follows and self.resharers and not self.resharers_with_follows:
            yield "No follower in it matches a `user`: one side may hold ids and the other handles."
        if self.held_share is not None:
            thin = self.held_share < ENOUGH_HELD and self.reshares > 0 and not self.until
            yield (
                f"It holds {self.held_reshares:,} of the {self.reported_reshares:,} reshares that "
                f"the platform reports ({_percent(self.held_reshares, self.reported_reshares)})."
                + " Sizes and depths are those of this sample, not of the whole cascades." * thin
                + " Those totals may include reshares after --until." * bool(self.until)
            )
        if self.chained_by_text and self.reshares and self.filled.get("text"):
            yield (
                f"No original is named for {counted(self.chained_by_text, 'event')}, so reshares "
                "among them are grouped by their text, which is a guess."
            )
        if self.missing_originals:
            missing = counted(self.missing_originals, "cascade")
            yield f"The original post is missing from {missing}; a placeholder stands for each."
        if self.before_original:
            early = counted(self.before_original, "reshare")
            yield f"Dated before the original, and so placed just after it: {early}."
        if self.dates_only:
            yield "The times have no time of day, so events of one date are ordered by their ids."
        if self.skipped:
            yield f"{counted(sum(self.skipped.values()), 'record')} could not be read."

    @property
    def reading(self) -> pl.DataFrame:
        """What became of the input's records."""
        rows = [
            *(("read", name, count, "") for name, count in self.formats.items()),
            *(("skipped", why, n, self.places[why][0]) for why, n in self.skipped.items()),
            *(("ignored", what, count, "") for what, count in self.ignored.items()),
            ("merged", "duplicates", self.duplicates, ""),
            ("removed", "deleted posts and undone reposts", self.deleted, ""),
        ]
        columns = {"outcome": str, "what": str, "records": int, "first at": str}
        table = pl.DataFrame([row for row in rows if row[2]], columns, orient="row")
        return table if self.skipped else table.drop("first at")

    @property
    def contents(self) -> pl.DataFrame:
        counts = {
            "posts": self.cascades - self.missing_originals,
            "posts known only from inside their reshares": self.embedded_originals,
            "quotes": self.quotes,
            "missing originals": self.missing_originals,
            "reshares": self.reshares,
            "reshares with a recorded parent": self.recorded_parents,
            "recorded parents that are missing": self.missing_parents,
            "reshares dated before their original": self.before_original,
            "accounts": self.accounts,
            "follows": self.follows,
        }
        return pl.DataFrame({"what": list(counts), "count": list(counts.values())})

    @property
    def columns(self) -> pl.DataFrame:
        shares = [_percent(count, self.events) for count in self.filled.values()]
        return pl.DataFrame(
            {"column": list(self.filled), "events": list(self.filled.values()), "share": shares},
            {"column": str, "events": int, "share": str},
        )

    @property
    def analyses(self) -> pl.DataFrame:
        """Whether the data has what each command needs. A fit may still find too little of it."""
        reshares = {"reshares": self.reshares}
        users = {"a user column": self.accounts}
        counts = {"follower counts": self.filled.get("followers")}
        graph = {"follow edges (--follows)": self.resharers_with_follows}
        span = self.end - self.start if self.start and self.end else timedelta()
        days = {"more than a day of data": span > timedelta(days=1)}
        clock = {"times of day": not self.dates_only}
        observed = self.cascades - self.missing_originals - self.embedded_originals
        outcomes = {
            "reshares or their totals": self.reshares or self.reported_reshares,
            "posts collected for their own sake, reshared or not": observed
            and self.cascades > self.reshared_cascades,
        }
        links = {
            "follow edges or recorded parents": self.resharers_with_follows or self.recorded_parents
        }
        needs: dict[str, dict[str, Any]] = {
            "trees, shape": reshares,
            "spreaders, remove": reshares | users,
            "--parents latest and the other follow rules": reshares | graph,
            "parents fit, parents score": {"recorded parents": self.recorded_parents},
            "rate fit": reshares | counts | links,
            "rate study": reshares | counts | links,
            "popularity": outcomes | days,
            "forecast predict": reshares | clock,
            "forecast fit, forecast evaluate": reshares | clock | days,
        }
        lacks = ["; ".join(need for need in one if not one[need]) for one in needs.values()]
        supported = [not lack for lack in lacks]
        return pl.DataFrame({"analysis": list(needs), "supported": supported, "lacks": lacks})

    @property
    def figures(self) -> pl.DataFrame:
        """The counts of records and of contents, as one table."""
        records = self.reading.select("what", "outcome", count="records")
        return pl.concat([records, self.contents], how="diagonal")

    def summary(self) -> Summary:
        tables = {
            "Records": self.reading,
            "Contents": self.contents,
            "Columns with values": self.columns,
            "What can be asked": self.analyses,
        }
        facts = {**asdict(self), "held_share": self.held_share, "analyses": self.analyses}
        renamed = ", ".join(f"{ours} from {theirs!r}" for ours, theirs in self.renamed)
        columns = [f"Columns read: {renamed}. --column OURS=YOURS chooses others."] * bool(renamed)
        return Summary([*self.sentences, *columns], tables, facts)


def _percent(part: int, whole: int) -> str:
    return percent(part / whole) if whole else ""


def inspect(data: Any) -> Audit:
    """Audit a corpus, or anything that :func:`cascadence.read` takes.

    The result prints as sentences and tables; each figure is also an attribute.

    >>> table = pl.DataFrame({"id": ["2", "3"], "root": "1", "time": "2024-03-01 12:00"})
    >>> audit = inspect(table)
    >>> audit.reshares, audit.missing_originals
    (2, 1)
    """
    corpus: Corpus = as_corpus(data)
    origin, census, tally = corpus.provenance, corpus.census, corpus.provenance.tally
    names = [name for name in corpus.schema if name in corpus.partitions.schema]
    held = corpus.scan().filter(~IS_PLACEHOLDER).select(names).drop("root", "kind", "origin")
    filled = held.count().collect(engine="streaming").row(0, named=True)
    return Audit(
        formats=dict(+tally.formats),
        skipped=dict(tally.skipped),
        places=tally.places,
        ignored=dict(tally.ignored),
        renamed=sorted(tally.columns),
        duplicates=origin.duplicates,
        deleted=origin.deleted,
        chained_by_text=origin.chained_by_text,
        start=census.start,
        end=census.end,
        until=corpus.cut,
        dates_only=census.dates_only,
        events=census.events,
        cascades=census.cascades,
        reshares=census.reshares,
        recorded_parents=census.recorded,
        filled={name: count for name, count in filled.items() if count},
        **count_events(corpus),
        **count_accounts(corpus),
    )
