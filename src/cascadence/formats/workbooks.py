"""Spreadsheet workbooks, in and out."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import polars as pl

from cascadence.base.errors import InputError, OutputError
from cascadence.formats.faults import LARGEST_WORKBOOK, MOST_CELLS, UnrelatedError
from cascadence.formats.opening import Opened

_MOST_ROWS = 1_048_576
_LONGEST_CELL = 32_767
# Spreadsheets keep 15 digits of a number.
_EXACT_BELOW = 10**15


def read_sheets(opened: Opened) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each sheet's name, and all its cells as text."""
    import fastexcel

    content = opened.stream.read()
    if content.startswith(b"PK"):
        _check_package(opened.name, zipfile.ZipFile(io.BytesIO(content)))
    try:
        book = fastexcel.read_excel(content)
        for name in book.sheet_names:
            cells = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            long = [column.name for column in cells if column.str.contains(r"^\d{16,}$").any()]
            if long:
                # Only cells that hold a number can be read as true or false.
                numeric = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="boolean")
                flags = numeric.to_polars()
                cells = cells.with_columns(_as_rounded(cells[key], flags[key]) for key in long)
            yield name, cells
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{opened.name} is not a workbook that can be read: {str(error).splitlines()[0]}. "
            "Save it again, as .xlsx or CSV."
        ) from None


def _check_package(name: str, package: zipfile.ZipFile) -> None:
    members = package.infolist()
    if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
        raise UnrelatedError(f"{name} is a document, but no workbook.")
    if sum(member.file_size for member in members) > LARGEST_WORKBOOK:
        raise InputError(
            f"{name} unpacks to more than the limit of {LARGEST_WORKBOOK // 10**9} GB for a "
            "workbook. Save it as CSV."
        )
    # A sheet is held as one rectangle, so a stray cell in a far corner would exhaust memory.
    for sheet in (member for member in members if member.filename.startswith("xl/worksheets/")):
        with package.open(sheet) as file:
            corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d+)"', file.read(4096))
        if corner:
            columns = sum((letter - 64) * 26**at for at, letter in enumerate(corner[1][::-1]))
            if columns * int(corner[2]) > MOST_CELLS:
                raise InputError(
                    f"A sheet of {name} reaches to cell {(corner[1] + corner[2]).decode()}, beyond "
                    f"the limit of {MOST_CELLS:,} cells. Delete any stray cells, or save it as CSV."
                )


def _as_rounded(cells: pl.Series, numeric: pl.Series) -> pl.Series:
    """Spell long numbers with the 15 digits that can be trusted, as in 1.44071689535576E+18."""
    exponent = (cells.str.len_bytes() - 1).cast(pl.String)
    rounded = cells.str.head(1) + "." + cells.str.slice(1, 14) + "E+" + exponent
    return rounded.zip_with(numeric.is_not_null() & cells.str.contains(r"^\d{16,}$"), cells)


def write_workbook(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Text is written as text cells, which are never formulas and keep every digit."""
    import xlsxwriter

    try:
        with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            row = 0
            for frame in frames:
                _check_fit(frame, row)
                for values in chain([] if row else [frame.columns], frame.iter_rows()):
                    for column, value in enumerate(values):
                        if isinstance(value, bool):
                            sheet.write_boolean(row, column, value)
                        elif isinstance(value, int | float) and abs(value) < _EXACT_BELOW:
                            sheet.write_number(row, column, value)
                        elif value is not None:
                            sheet.write_string(row, column, str(value))
                    row += 1
    except xlsxwriter.exceptions.FileCreateError as error:
        raise OSError(str(error)) from error


def _check_fit(frame: pl.DataFrame, written: int) -> None:
    too_long = any(
        (column.str.len_chars() > _LONGEST_CELL).any() for column in frame.select(pl.col(str))
    )
    if too_long or max(written, 1) + frame.height > _MOST_ROWS:
        raise OutputError(
            f"A sheet holds at most {_MOST_ROWS:,} rows, and a cell {_LONGEST_CELL:,} characters. "
            "Write this table as .csv or .parquet."
        )
