"""Rates that the user states for the accounts of a graph."""

from collections.abc import Iterator, Mapping
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.base.errors import InputError, SettingError
from cascadence.formats.opening import list_files, open_file, reading_errors
from cascadence.formats.options import ReadOptions
from cascadence.formats.sorting import pieces_of
from cascadence.formats.tables.containers import is_table, read_table
from cascadence.formats.tables.events import lost_digits
from cascadence.formats.tables.rows import Rows
from cascadence.formats.tables.values import read_ids
from cascadence.spread.network import Network

_WHOLE = 2**30
# The reader finds a header by the names that it knows, so it must be told of this one.
_OPTIONS = ReadOptions(columns={"text": "rate"})
_REMEDY = "Give the rates as a table with the columns user and rate."


def given_rates(network: Network, rates: Any) -> tuple[Floats, list[str]]:
    """A rate for each account, and a sentence on those that had none."""
    if isinstance(rates, Real):
        return np.full(len(network.users), _chances(pl.Series([float(rates)]))[0]), []
    table = _table(rates)
    found, chances = network.index.find(table["user"]), _chances(table["rate"])
    if (found < 0).all():
        raise InputError("No account of the rates is in the follow graph. Give the graph's ids.")
    # The last place takes the accounts that are not in the graph.
    places = np.full(len(network.users) + 1, np.nan)
    places[found] = chances
    if len(repeated := table["user"].filter((places[found] != chances) & (found >= 0))):
        raise InputError(f"The account {repeated[0]!r} has several rates. Give it one.")
    result = places[:-1]
    unrated = int((np.isnan(result) & (np.diff(network.starts) > 0)).sum())
    notes = [f"Followed accounts without a rate ({unrated:,}) pass nothing on."] if unrated else []
    return np.nan_to_num(result), notes


def _table(rates: Any) -> pl.DataFrame:
    if isinstance(rates, Mapping):
        return pl.DataFrame({"user": list(map(str, rates)), "rate": list(map(str, rates.values()))})
    frames = []
    for rows in _pieces(rates):
        header = [name.strip().lower() for name in rows.header]
        if not {"user", "rate"} <= set(header):
            raise InputError(f"{rows.name} lacks a column. {_REMEDY}")
        for fault, places in rows.tally.places.items():
            raise InputError(f"Cannot read {places[0]} ({fault}). Mend or remove that row.")
        users, values = (rows.frame.to_series(header.index(name)) for name in ("user", "rate"))
        ids, lost = read_ids(users, rows.typed, not rows.typed)
        if lost.any():
            raise lost_digits(rows, "user", lost, users)
        if values.dtype == pl.String:
            values = values.str.strip_chars().str.replace(",", ".")
        frames.append(pl.DataFrame({"user": ids, "rate": values}))
    if not frames:
        raise InputError(f"The rates hold no rows. {_REMEDY}")
    return pl.concat(frames, how="vertical_relaxed").filter(
        pl.any_horizontal(pl.all().is_not_null())
    )


def _pieces(rates: Any) -> Iterator[Rows]:
    if is_table(rates):
        yield from read_table(rates, _WHOLE)
        return
    if not isinstance(rates, str | PathLike):
        raise InputError(f"Cannot read rates from a {type(rates).__name__}. {_REMEDY}")
    for path, _ in list_files(rates):
        for opened in open_file(path, None):
            with reading_errors(opened.name):
                pieces = pieces_of(opened, _OPTIONS, _WHOLE)
                yield from (piece for piece in pieces if isinstance(piece, Rows))


def _chances(rates: pl.Series) -> Floats:
    numbers = rates.cast(pl.Float64, strict=False).to_numpy()
    if len(wrong := rates.filter(~((numbers >= 0) & (numbers <= 1)))):
        raise SettingError(f"A rate cannot be {wrong[0]!r}. Give a chance from 0 to 1.")
    return numbers
