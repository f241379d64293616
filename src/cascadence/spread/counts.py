"""The count model: direct reshares of every event, zeros included."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.base.progress import tracked
from cascadence.spread.maturity import maturity
from cascadence.spread.model import ROLES, RateModel
from cascadence.spread.records import fit_records
from cascadence.spread.regression import PowerLaw, apply_laws, fit_law, usable_terms
from cascadence.spread.terms import ORIGINAL

_ENOUGH_OBSERVED = 30
_PERIODS = 4
_BANDS = 10


def fit_counts(rows: pl.DataFrame, end: datetime) -> RateModel:
    """Fit observed events (see ``observe``) whose children were watched until ``end``."""
    usable, notes = _usable(rows)
    rank = pl.when(ORIGINAL).then("time").rank("min").cast(pl.Int64).forward_fill() - 1
    rows = rows.with_columns(
        usable=usable,
        period=rank * _PERIODS // ORIGINAL.sum(),
        age=(end - pl.col("time")).dt.total_microseconds().clip(0) / 1e6 + 1,
    )
    laws: dict[str, list[PowerLaw]] = {}
    fitted = []
    for role, selector in tracked(ROLES.items(), "Fitting rates", len(ROLES)):
        chosen = selector & pl.col("usable")
        events = rows.filter(chosen)
        laws[role] = []
        if events.height:
            waits = rows.filter(~ORIGINAL, chosen.gather(pl.col("parent")))["wait"].to_numpy()
            events, laws[role] = _fit_role(events, waits)
            fitted.append(events)
    model = RateModel("count", laws)
    events = model.expect(pl.concat(fitted)).with_columns(
        predicted=pl.col("expected") * pl.col("maturity")
    )
    predicted, children = events["predicted"].to_numpy(), events["children"].to_numpy()
    records = {role: fit_records(events.filter(selector)) for role, selector in ROLES.items()}
    if kept := [f"{role}s" for role, each in records.items() if each.height]:
        notes.append(
            f"For {' and '.join(kept)}, the model also uses each account's own record, since that "
            "holds from one period to another."
        )
    if (due := 1 - predicted.sum() / max(float(events["expected"].sum()), 1e-12)) >= 0.01:
        notes.append(f"It allows for {due:.0%} of these events' reshares being still to come.")
    spanned = events if model.follower_exponent("original") is None else events.filter(ORIGINAL)
    followers = spanned["followers"].drop_nulls().to_numpy()
    constant = events.select(pl.col("children").mean().over("original")).to_series().to_numpy()
    return replace(
        model,
        span=(int(followers.min()), int(followers.max())) if len(followers) else None,
        records=records,
        calibration=_calibrate(events),
        scores={
            "events": events.height,
            "deviance": poisson_deviance(children, predicted),
            "constant_deviance": poisson_deviance(children, constant),
        },
        notes=notes,
    )


def poisson_deviance(counts: Floats, expected: Floats) -> float:
    """The mean of ``2 * (y * log(y / m) - y + m)``. Zero is perfect.

    >>> round(poisson_deviance(np.array([0.0, 2.0]), np.array([1.0, 2.0])), 6)
    1.0
    """
    ratios = np.where(counts > 0, counts / np.maximum(expected, 1e-12), 1.0)
    return float(2 * np.mean(counts * np.log(ratios) - counts + expected))


def _usable(rows: pl.DataFrame) -> tuple[pl.Expr, list[str]]:
    """Events that are in the data only because they were reshared would raise every rate."""
    observed = pl.col("origin") == "observed"
    originals = rows.filter(ORIGINAL)
    embedded = (originals["origin"] == "embedded").sum()
    if embedded and originals.filter(observed).height >= _ENOUGH_OBSERVED:
        return observed, [
            f"Originals known only from their reshares ({embedded:,}) are left out, since their "
            "unshared counterparts are missing."
        ]
    held = pl.col("origin") != "placeholder"
    if originals.height >= _ENOUGH_OBSERVED and (originals["drawn"] > 0).all():
        return held, [
            "Every original here was reshared. If the data was chosen so, the originals' rates "
            "hold only for posts chosen in the same way."
        ]
    return held, []


def _fit_role(events: pl.DataFrame, waits: Floats) -> tuple[pl.DataFrame, list[PowerLaw]]:
    """The events with their ``maturity``, and a law for each leading run of their terms."""
    terms = usable_terms(events)
    ages = events["age"].to_numpy()
    expected = np.ones(events.height)
    # Maturity and the law depend on each other, but so weakly that one round settles them.
    events = events.with_columns(maturity=maturity(ages, expected, waits))
    if len(waits):
        rough = [fit_law(events, []), fit_law(events, terms)]
        events = events.with_columns(maturity=maturity(ages, apply_laws(rough, events)[0], waits))
    return events, [fit_law(events, terms[:count]) for count in range(len(terms) + 1)]


def _calibrate(events: pl.DataFrame) -> pl.DataFrame:
    rank = pl.col("predicted").rank("min") - 1
    bands = (pl.len() // 10).clip(1, _BANDS)
    return (
        events.select(
            "predicted",
            "children",
            role=pl.when(ORIGINAL).then(pl.lit("original")).otherwise(pl.lit("reshare")),
            band=(rank.cast(pl.Int64) * bands // pl.len()).over("original"),
        )
        .group_by("role", "band")
        .agg(events=pl.len(), predicted=pl.mean("predicted"), observed=pl.mean("children"))
        .sort("role", "band")
        .drop("band")
    )
