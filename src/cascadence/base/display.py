"""Results that read well in a terminal, in a notebook and as JSON."""

import html
import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

SHOWN_ROWS = 20

# Control characters drive terminals, and direction overrides reorder what follows them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    r"""The text on one line, with what a terminal would obey spelled out.

    >>> print(printable("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def spell(value: object) -> str:
    """One cell of a table, for a person to read.

    >>> [spell(value) for value in (12345, 0.123456, 1234.56, 2.0, None)]
    ['12,345', '0.123', '1,235', '2', '']
    """
    if value is None:
        return ""
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)


def _text_table(table: pl.DataFrame) -> str:
    """As many columns as the terminal has room for, with each interval beside its estimate."""
    from cascadence.base.terminal import Column, lay_out, terminal_width

    head, columns = table.head(SHOWN_ROWS), []
    for column in head:
        name, _, end = column.name.rpartition("_")
        trio = (name, f"{name}_low", f"{name}_high")
        if column.name not in trio[1:] or not all(each in head for each in trio):
            cells = [printable(spell(value)) for value in (column.name, *column)]
            columns.append(Column(printable(column.name), cells, column.dtype.is_numeric()))
        elif end == "low":
            rows = head.select(trio).rows()
            cells = ["(80%)", *(_spell_interval(*map(spell, row)) for row in rows)]
            columns.append(Column(column.name, cells, after=printable(name)))
    filled = [column for column in columns if any(column.cells[1:])]
    lines = lay_out(filled or [column for column in columns if not column.after], terminal_width())
    if table.height > SHOWN_ROWS:
        lines.append(f"… and {table.height - SHOWN_ROWS:,} more rows")
    return "\n".join(lines)


def _spell_interval(estimate: str, low: str, high: str) -> str:
    return "" if low == high and low in ("", estimate) else f"({low} to {high})"


@dataclass(frozen=True)
class Summary:
    """Sentences, then titled tables, for people; and the same facts for programs."""

    sentences: list[str] = field(default_factory=list)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        tables = [
            f"{printable(title)}\n{_text_table(table)}".lstrip("\n")
            for title, table in self.tables.items()
        ]
        return "\n\n".join(filter(None, ["\n".join(map(printable, self.sentences)), *tables]))

    def _repr_html_(self) -> str:
        parts = [f"<p>{html.escape(sentence)}</p>" for sentence in self.sentences]
        for title, table in self.tables.items():
            parts.append(f"<h4>{html.escape(title)}</h4>{table._repr_html_()}")
        return "".join(parts)


class Summarised:
    """Gives a result its printed and notebook forms. Dataclasses pass ``repr=False``."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
