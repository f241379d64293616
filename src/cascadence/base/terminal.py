"""Laying cells out in columns, within the width of the terminal."""

import os
import shutil
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len, set_cell_size

_GAP = "  "
_WIDTH_OF_A_FILE = 120
_LONGEST_CELL = 200
_NARROWEST_ID = 20
_NARROWEST_TEXT = 16
# An id is of use only whole, so it is shortened only to make room for this many columns.
_ESSENTIAL = 5


@dataclass(frozen=True)
class Column:
    name: str
    cells: list[str]
    """The heading, then the values."""
    is_numeric: bool = False
    after: str | None = None
    """The column that this one belongs beside."""

    @property
    def width(self) -> int:
        return min(max(map(cell_len, self.cells)), _LONGEST_CELL)

    @property
    def is_prose(self) -> bool:
        return not self.after and any(" " in cell for cell in self.cells[1:])

    def lines(self, cell: str, width: int) -> list[str]:
        """One cell, at this width. Explanations wrap; of a post's text, the start is enough."""
        if cell_len(cell) <= width:
            pad = " " * (width - cell_len(cell))
            return [pad + cell if self.is_numeric else cell + pad]
        if self.name != "text" and self.is_prose and cell.isascii():
            return [line.ljust(width) for line in textwrap.wrap(cell, width, max_lines=8)]
        if self.name == "text" or self.is_prose:
            return [set_cell_size(cell, width - 1) + "…"]
        # Long ids differ at their ends.
        return ["…" + set_cell_size(cell[::-1], width - 1)[::-1]]


def terminal_width() -> int:
    """Also where the output is piped to `head` or a pager, and so still ends up on the terminal."""
    fallback = _WIDTH_OF_A_FILE
    with suppress(OSError):
        fallback = os.get_terminal_size(2).columns or fallback
    return shutil.get_terminal_size((fallback, 0)).columns


def lay_out(columns: list[Column], width: int) -> list[str]:
    """Lines that hold as many of the columns as fit, taken in order, and that name the others."""
    widths = _widths(columns, width)
    names = [column.name for column in columns]
    placed = sorted(
        zip(columns, widths, strict=False), key=lambda c: names.index(c[0].after or c[0].name)
    )
    lines = []
    for row in zip(*([c.lines(cell, w) for cell in c.cells] for c, w in placed), strict=True):
        for parts in zip_longest(*row):
            cells = (part or " " * w for part, (_, w) in zip(parts, placed, strict=True))
            lines.append(_GAP.join(cells).rstrip())
    rest = columns[len(widths) :]
    if hidden := [c.name for c in rest if not c.after] + ["intervals"] * any(c.after for c in rest):
        lines += textwrap.wrap(f"No room here for: {', '.join(hidden)}.", width)
    return lines


def _widths(columns: list[Column], room: int) -> list[int]:
    """The widths of the leading columns that fit."""

    def spare(widths: list[int]) -> int:
        return room - sum(widths) - len(_GAP) * (len(widths) - 1)

    gives_way = [c.name == "text" or (c.is_prose and at > 0) for at, c in enumerate(columns)]
    widths = [
        min(c.width, _NARROWEST_TEXT) if gives else c.width
        for c, gives in zip(columns, gives_way, strict=True)
    ]
    if spare(widths[:_ESSENTIAL]) < 0:
        widths = [min(width, _NARROWEST_ID) for width in widths]
    while len(widths) > 1 and spare(widths) < 0:
        widths.pop()
    for at in sorted(range(len(widths)), key=lambda at: not gives_way[at]):
        widths[at] = min(columns[at].width, widths[at] + max(spare(widths), 0))
    return widths
