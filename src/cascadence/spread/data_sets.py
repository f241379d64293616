"""The study's data sets: the largest cascades, or the largest groups of cascades."""

from dataclasses import dataclass
from functools import partial

import polars as pl

from cascadence.base.errors import SettingError
from cascadence.corpus.cascades import Cascades
from cascadence.corpus.corpus import IS_ORIGINAL, IS_RESHARE, Corpus
from cascadence.spread.paper import first_events

_CASCADES = 5
_GROUPS = 10


@dataclass(frozen=True, eq=False)
class DataSets:
    corpus: Corpus
    """Their cascades, in memory, with each account once in a cascade."""
    membership: pl.DataFrame
    """The ``set`` of each ``root``, in the corpus's order."""
    table: pl.DataFrame
    """Table I: the sets, largest first."""
    notes: list[str]


def choose_sets(corpus: Corpus, by: str | None, count: int | None, sample: int) -> DataSets:
    key = by or "root"
    corpus.require_column(key)
    if corpus.schema[key].is_nested():
        raise SettingError(f"--by {key} holds lists or records. Choose a column of plain values.")
    count = count or (_GROUPS if by else _CASCADES)
    sizes = corpus.map(partial(_sizes, key, None if by else count), "Choosing data sets", [key])
    groups = corpus.reduce(sizes, "value", pl.sum("size"))
    if groups.is_empty():
        raise SettingError(f"--by {key} groups cascades by their originals, which have no {key}.")
    values = _largest(groups, count)["value"]
    label = pl.col(key).cast(pl.String)
    whole = corpus.where(label.is_in(values.implode()))
    chosen = whole.sample(sample if by else whole.partitions.rows)
    notes = []
    if by and groups.height > count:
        notes.append(f"The data sets are the {count} largest of {groups.height:,} groups.")
    if chosen.partitions.rows < whole.partitions.rows:
        notes.append(
            f"They are a sample of whole cascades, chosen by a hash of their ids: "
            f"{chosen.partitions.rows:,} of {whole.partitions.rows:,} events."
        )
    chosen = first_events(chosen)
    names = values if by else pl.Series([f"RT{number + 1}" for number in range(len(values))])
    cascades = (
        chosen.scan()
        .group_by("root", maintain_order=True)
        .agg(
            set=label.filter(IS_ORIGINAL).first().replace_strict(values, names),
            author=pl.coalesce("name", "user").first(),
            text=pl.first("text"),
            reshares=IS_RESHARE.sum(),
        )
        .collect()
    )
    table = cascades.select("set", "root", "author", "text", "reshares")
    if by:
        table = cascades.group_by("set").agg(cascades=pl.len(), reshares=pl.sum("reshares"))
    table = names.to_frame("set").join(table, "set", maintain_order="left")
    return DataSets(chosen, cascades.select("root", "set"), table, notes)


def _sizes(key: str, most: int | None, batch: Cascades) -> pl.DataFrame:
    values = batch.events[key].gather(batch.roots).cast(pl.String)
    sizes = pl.DataFrame({"value": values, "size": batch.sizes}).drop_nulls()
    return _largest(sizes, most) if most else sizes.group_by("value").sum()


def _largest(sizes: pl.DataFrame, count: int) -> pl.DataFrame:
    return sizes.sort("size", "value", descending=[True, False]).head(count)
