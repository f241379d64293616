"""A power law for the expected direct reshares of an event, and its fit to counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.spread.dispersion import fit_dispersion
from cascadence.spread.terms import TERMS, logarithms

_EVENTS_PER_TERM = 10
_PARENTS_PER_TERM = 4
_LARGEST_WEIGHT = 0.01
# Keeps exponents finite where a term separates the events with children from those without.
_RIDGE = 0.01
# A few events cannot show how counts vary, so they are taken to vary as geometric ones do.
_UNKNOWN_DISPERSION = 1.0


@dataclass(frozen=True)
class PowerLaw:
    """``expected = base * product(term ** exponent)``, with a term of zero taken as one."""

    base: float
    exponents: dict[str, float]
    errors: dict[str, float]
    """Standard errors of the exponents, and of ``log(base)`` as ``intercept``."""
    dispersion: float | None
    """Of a negative binomial. None: each follower reshares independently, as in the paper."""
    events: int
    """How many it was fitted on."""

    @property
    def beta_exponents(self) -> dict[str, float]:
        """The exponents of beta, the expectation for each follower."""
        beta = {term: value - (term == "followers") for term, value in self.exponents.items()}
        return {term: value for term, value in beta.items() if value}

    def expected(self, rows: pl.DataFrame) -> Floats:
        """NaN for a row that lacks one of the terms."""
        logs = np.zeros(rows.height)
        for term, exponent in self.exponents.items():
            logs += exponent * logarithms(rows, term)
        return self.base * np.exp(logs)


def apply_laws(laws: Sequence[PowerLaw], rows: pl.DataFrame) -> tuple[Floats, Floats]:
    """Each row's expectation and dispersion, by the last law whose terms the row has."""
    expected, dispersion = np.full((2, rows.height), np.nan)
    for law in reversed(laws):
        if not (unknown := np.isnan(expected)).any():
            break
        expected[unknown] = law.expected(rows)[unknown]
        dispersion[unknown] = law.dispersion
    return expected, dispersion


def usable_terms(rows: pl.DataFrame) -> list[str]:
    """The terms that the rows can support, in the order of ``TERMS``."""
    terms: list[str] = []
    parents = rows["drawn"].to_numpy() > 0
    columns: list[Floats] = []
    known = np.ones(rows.height, bool)
    for term in TERMS:
        # Within one cascade the audience so far only tells the time, which holds for no other.
        if term == "audience" and rows["cascade"].n_unique() < _EVENTS_PER_TERM:
            continue
        logs = logarithms(rows, term)
        left = known & ~np.isnan(logs)
        count = len(terms) + 1
        # A rare term would shut most rows out from the terms after it.
        least = max(count * _EVENTS_PER_TERM, known.sum() / 2 if terms else 0)
        if left.sum() < least or parents[left].sum() < count * _PARENTS_PER_TERM:
            continue
        covariance = np.atleast_2d(np.cov([column[left] for column in (*columns, logs)]))
        if np.linalg.eigvalsh(covariance)[0] > 1e-4:
            terms.append(term)
            columns.append(logs)
            known = left
    return terms


def fit_law(rows: pl.DataFrame, terms: Sequence[str]) -> PowerLaw:
    """Poisson regression of ``children`` on the terms' logarithms, for rows that have them all.

    ``maturity`` is the share of its children that a row has had time for, ``drawn`` its children
    in one drawn tree, and ``cascade`` numbers the cascades.

    Poisson equations make predicted totals right even where the power law is only roughly true.
    They also let the largest account decide alone, so no event gets over 1% of the weight.
    """
    rows = rows.drop_nulls(list(terms))
    children, maturity = rows["children"].to_numpy(), rows["maturity"].to_numpy()
    if not children.any():
        return PowerLaw(0.0, {}, {}, fit_dispersion(children, children), rows.height)
    design = np.stack([np.ones(rows.height), *(logarithms(rows, term) for term in terms)])
    centres = np.append(0.0, design[1:].mean(axis=1))
    design -= centres[:, None]
    penalty = np.diag([0.0, *[_RIDGE] * len(terms)])
    heaviest = children.sum() * max(_LARGEST_WEIGHT, 3 / rows.height)
    solution = np.zeros(len(design))
    solution[0] = np.log(children.sum() / maturity.sum())
    for _ in range(100):
        means = maturity * np.exp(solution @ design)
        weighted = design * np.minimum(1.0, heaviest / means)
        inverse = np.linalg.inv((weighted * means) @ design.T + penalty)
        step = inverse @ (weighted @ (children - means) - penalty @ solution)
        change = np.abs(step @ design).max()
        solution += step / max(1.0, change / 2)
        if change < 1e-6:
            break
    dispersion = fit_dispersion(rows["drawn"].to_numpy(), means)
    if rows.height < _EVENTS_PER_TERM:
        dispersion = max(dispersion, _UNKNOWN_DISPERSION)
    # From here on, the intercept is that of the uncentred logarithms.
    uncentre = np.eye(len(design))
    uncentre[0] -= centres
    influence = uncentre @ inverse @ weighted
    errors = _errors(influence, children - means, means * (1 + dispersion * means), rows["cascade"])
    intercept, *exponents = (uncentre @ solution).tolist()
    return PowerLaw(
        base=float(np.exp(intercept)),
        exponents=dict(zip(terms, exponents, strict=True)),
        errors=dict(zip(("intercept", *terms), errors.tolist(), strict=True)),
        dispersion=dispersion,
        events=rows.height,
    )


def _errors(influence: Floats, residuals: Floats, variances: Floats, cascades: pl.Series) -> Floats:
    """The larger of two sandwich estimates, since each is too small where the other is sound.

    One takes the negative binomial at its word. The other lets a cascade's events share their
    luck, but needs many cascades.
    """
    cascade = cascades.to_numpy()
    clustered = [np.square(np.bincount(cascade, row * residuals)).sum() for row in influence]
    errors: Floats = np.sqrt(np.maximum(np.square(influence) @ variances, clustered))
    return errors
