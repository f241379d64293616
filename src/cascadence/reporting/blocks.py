"""What a section of a page is made of. All text is plain text: the page escapes it.

A section of the report is a module in ``sections`` like this one::

    TITLE = "How far did it go?"

    def section(context: Context) -> Section:
        if not context.corpus.census.reshares:
            raise InsufficientDataError("Reshares would unlock this.")
        return Section(TITLE, findings=["Half go nowhere."], blocks=["A paragraph.", Table(...)])

The error's message is what the page then shows under the title.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from cascadence.base.display import printable, spell
from cascadence.base.units import percent
from cascadence.reporting.charts import Chart


@dataclass(frozen=True)
class Cell:
    text: str
    numeric: bool
    interval: str = ""
    bar: float | None = None
    """The share of the cell's width that its bar fills."""


@dataclass(frozen=True, eq=False)
class Table:
    """A short table. ``COLUMN_low`` and ``COLUMN_high`` are shown within the cell of ``COLUMN``."""

    title: str
    data: pl.DataFrame
    caption: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Headings for people, by column. The others show the column's name."""
    percent: Collection[str] = ()
    """Columns of shares."""
    bar: str | None = None
    """A column to draw as bars too."""

    @property
    def columns(self) -> list[str]:
        ends = {name + end for name in self.data.columns for end in ("_low", "_high")}
        return [name for name in self.data.columns if name not in ends]

    def headings(self) -> list[Cell]:
        return [
            Cell(self.headers.get(name, name), self.data[name].dtype.is_numeric())
            for name in self.columns
        ]

    def rows(self) -> Iterator[list[Cell]]:
        columns = self.columns
        for row in self.data.fill_nan(None).iter_rows(named=True):
            yield [self._cell(row, name) for name in columns]

    def _cell(self, row: dict[str, Any], name: str) -> Cell:
        def words(value: Any) -> str:
            shown = percent if name in self.percent and value is not None else spell
            return printable(shown(value))

        value, low, high = row[name], row.get(f"{name}_low"), row.get(f"{name}_high")
        ranged = None not in (low, high) and words(low) != words(high)
        barred = name == self.bar and value and value > 0
        return Cell(
            words(value),
            self.data[name].dtype.is_numeric(),
            f"{words(low)} to {words(high)}" if ranged else "",
            value / self.data[name].max() if barred else None,
        )


@dataclass(frozen=True)
class Figures:
    """A row of large numbers, each already in words, by what it counts."""

    values: Mapping[str, str]


@dataclass(frozen=True)
class Note:
    """A caution, set apart from the text."""

    text: str


@dataclass(frozen=True)
class Details:
    """Blocks that stay folded until the reader asks, such as a method or a long table."""

    title: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Explorer:
    """Cascades to pick from and see as trees, in the form that the page's script reads."""

    cascades: Sequence[Mapping[str, Any]]


Block = str | Note | Figures | Table | Chart | Details | Explorer


@dataclass(frozen=True)
class Section:
    """One question and its answer. Charts that follow one another stand side by side."""

    title: str
    findings: Sequence[str] = ()
    """Plain sentences that stand alone. They open the section; the first opens the page too."""
    blocks: Sequence[Block] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
    """The main numbers, for ``--json``."""
    needs: str | None = None
    """What would unlock the section, where the data cannot support it."""

    @property
    def charts(self) -> list[Chart]:
        return list(_charts(self.blocks))


def _charts(blocks: Sequence[Block]) -> Iterator[Chart]:
    for block in blocks:
        if isinstance(block, Chart):
            yield block
        elif isinstance(block, Details):
            yield from _charts(block.blocks)
