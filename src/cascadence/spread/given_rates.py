"""Rates that the user states for the accounts of a graph."""

from collections.abc import Mapping
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.base.errors import InputError, SettingError
from cascadence.spread.network import Network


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
    try:
        if isinstance(rates, Mapping):
            rates = {"user": list(map(str, rates)), "rate": list(map(float, rates.values()))}
        elif isinstance(rates, str | PathLike):
            is_parquet = Path(rates).suffix.lower() == ".parquet"
            with Path(rates).open("rb") as file:
                rates = (
                    pl.read_parquet(file) if is_parquet else pl.read_csv(file, infer_schema=False)
                )
        return pl.DataFrame(rates).select(pl.col("user").cast(pl.String), "rate")
    except (OSError, ValueError, TypeError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"Cannot read the rates: {str(error).splitlines()[0]}. Give a CSV or Parquet table "
            "with the columns user and rate."
        ) from None


def _chances(rates: pl.Series) -> Floats:
    numbers = rates.cast(pl.Float64, strict=False).to_numpy()
    if len(wrong := rates.filter(~((numbers >= 0) & (numbers <= 1)))):
        raise SettingError(f"A rate cannot be {wrong[0]!r}. Give a chance from 0 to 1.")
    return numbers
