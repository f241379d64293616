"""A piece of a table as its file holds it, and where each of its rows came from."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import polars as pl

from cascadence.formats.faults import shown
from cascadence.formats.schema import Tally


@dataclass(frozen=True)
class Rows:
    """The frame's columns are numbered, since a header may repeat a name."""

    name: str
    container: str
    header: tuple[str, ...]
    frame: pl.DataFrame
    place: Callable[[int], str]
    tally: Tally = field(default_factory=Tally)

    def __post_init__(self) -> None:
        self.frame.columns = [str(at) for at in range(self.frame.width)]

    @property
    def typed(self) -> bool:
        """Whether the container tells text from numbers and missing values."""
        return self.container not in ("CSV", "workbook")

    def examples(self, faulty: pl.Series, values: pl.Series | None = None) -> list[str]:
        """The first few faulty rows' places, with their values."""
        return [
            self.place(row)
            + ("" if values is None or values[row] is None else f": {shown(values[row])}")
            for row in faulty.arg_true().head(5)
        ]


def numbered(name: str, unit: str, first: int) -> Callable[[int], str]:
    return lambda row: f"{name}, {unit} {first + row}"


def joined(pieces: Sequence[Rows]) -> Rows:
    """Pieces with one header as one, so that thousands of small files cost little."""
    if len(pieces) == 1:
        return pieces[0]
    starts = [0, *accumulate(piece.frame.height for piece in pieces)]
    tally = Tally()
    for piece in pieces:
        tally += piece.tally

    def place(row: int) -> str:
        at = bisect_right(starts, row) - 1
        return pieces[at].place(row - starts[at])

    first = pieces[0]
    frame = pl.concat([piece.frame for piece in pieces], rechunk=True)
    return Rows(first.name, first.container, first.header, frame, place, tally)
