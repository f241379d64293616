"""The model of de França, Goya and Penteado (2015), exactly, and the baseline that beats it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.base.errors import InsufficientDataError
from cascadence.corpus.arranging import arrange
from cascadence.corpus.corpus import Corpus
from cascadence.formats.schema import COUNTS
from cascadence.spread.model import ROLES, RateModel, paper_law
from cascadence.spread.regression import PowerLaw
from cascadence.spread.terms import ORIGINAL, logarithms

FEATURES = {"time": "delay", "friends": "friends", "followers": "followers", "posts": "posts"}
"""The paper's names, in its order, for the terms."""


class Scores(NamedTuple):
    """On beta itself. The baseline is "one reshare each". R² is NaN where beta does not vary."""

    r2: float
    mae: float
    mse: float
    baseline_r2: float
    baseline_mae: float
    baseline_mse: float


def require_terms(corpus: Corpus, terms: Sequence[str]) -> None:
    for count in COUNTS:
        if count in terms and not corpus.has(count):
            raise InsufficientDataError(
                f"The paper's model needs `{count}`, and the data has no such counts. The default "
                "method of `cascadence rate fit` uses whichever counts there are."
            )


def first_events(corpus: Corpus) -> Corpus:
    """Each account once in a cascade, at its first event, which takes its later ones' children."""
    return replace(corpus, partitions=corpus.partitions.transform(_first, "Dropping repeats"))


def _first(events: pl.DataFrame) -> pl.DataFrame:
    kept = pl.col("user").is_null() | pl.struct("root", "user").is_first_distinct()
    events = events.with_columns(_kept=kept)
    if events["_kept"].all():
        return events.drop("_kept")
    moved = events.select(
        "root", "_kept", parent="id", _to=pl.col("id").first().over("root", "user")
    )
    return arrange(
        events.filter("_kept")
        .join(moved.filter(~pl.col("_kept")).drop("_kept"), ["root", "parent"], how="left")
        .with_columns(parent=pl.coalesce("_to", "parent"))
        .drop("_kept", "_to")
    )


def measured(rows: pl.DataFrame, terms: Sequence[str]) -> pl.DataFrame:
    """The observed events that have a ``beta``: a child by a real link, and positive terms."""
    positive = (pl.col(term) > 0 for term in ("linked", "followers", *terms))
    return rows.filter(*positive).with_columns(beta=pl.col("linked") / pl.col("followers"))


def fit_beta(rows: pl.DataFrame, terms: Sequence[str]) -> PowerLaw:
    """Least squares of log beta on the logs of the terms, with no intercept."""
    design = np.column_stack([logarithms(rows, term) for term in terms])
    logs = np.log(rows["beta"].to_numpy())
    inverse = np.linalg.pinv(design.T @ design, hermitian=True)
    exponents = inverse @ (design.T @ logs)
    variance = np.square(logs - design @ exponents).sum() / max(rows.height - len(terms), 1)
    errors = np.sqrt(variance * inverse.diagonal())
    return paper_law(
        dict(zip(terms, exponents.tolist(), strict=True)),
        dict(zip(terms, errors.tolist(), strict=True)),
        rows.height,
    )


def predict_beta(law: PowerLaw, rows: pl.DataFrame) -> Floats:
    return np.asarray(law.expected(rows) / rows["followers"].to_numpy())


def score_beta(law: PowerLaw, rows: pl.DataFrame) -> Scores:
    beta = rows["beta"].to_numpy()
    variance = beta.var() if np.ptp(beta) else np.nan
    figures = []
    for guess in (predict_beta(law, rows), 1 / rows["followers"].to_numpy()):
        squared = np.square(guess - beta).mean()
        figures += [1 - squared / variance, np.abs(guess - beta).mean(), squared]
    return Scores(*map(float, figures))


def fit_paper(rows: pl.DataFrame, terms: Sequence[str]) -> RateModel:
    """The paper's form on observed events (see ``observe``), scored on those same events."""
    used = measured(rows, terms)
    if used.height <= len(terms):
        positive = " and ".join(dict.fromkeys(["followers", *terms]))
        raise InsufficientDataError(
            f"The paper's model needs more than {len(terms)} events with a child and with positive "
            f"{positive}, and the data has {used.height}. Fallback links do not count. "
            "Give more data or follow edges, or use --method count."
        )
    law = fit_beta(used, terms)
    scores = score_beta(law, used)
    notes = [
        f"R² is {scores.r2:.3f} on the {used.height:,} events that have a child. "
        f'"One reshare each" (beta = 1 / followers) gets {scores.baseline_r2:.3f}.'
    ]
    model = RateModel(
        "paper",
        {role: [law] for role in ROLES},
        typical={term: float(np.median(used[term].to_numpy())) for term in terms},
        scores={"events": used.height}
        | {name: None if np.isnan(value) else value for name, value in scores._asdict().items()},
        notes=notes,
    )
    resharers = model.expect(rows).filter(~ORIGINAL).drop_nulls("expected")
    if resharers.height:
        given, had = resharers.select("expected", "children").mean().row(0)
        notes.append(
            f"It gives resharers {given:.2f} children each, where they have {had:.2f}. It is "
            "fitted without those who have none, so to predict, use the default method."
        )
    return model
