"""A fitted spread-rate model: what it expects of an event, and how it reads."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import polars as pl

from cascadence.base.display import Summary
from cascadence.base.errors import SettingError
from cascadence.base.files import PathLike
from cascadence.base.units import counted
from cascadence.learning.model_file import StoredModel
from cascadence.spread.audiences import AUDIENCES
from cascadence.spread.dispersion import count_quantile
from cascadence.spread.records import record_factors
from cascadence.spread.regression import PowerLaw, apply_laws
from cascadence.spread.terms import ORIGINAL

ROLES = {"original": ORIGINAL, "reshare": ~ORIGINAL}

_Z80 = 1.2815515655446004


@dataclass(frozen=True, eq=False, repr=False)
class RateModel(StoredModel):
    """The direct reshares that an event can expect. :func:`cascadence.rate.fit` makes one."""

    KIND: ClassVar[str] = "rate"

    method: str
    """``count``, ``paper`` or ``published``."""
    laws: dict[str, list[PowerLaw]]
    """For ``original`` and ``reshare``: laws with ever more terms. The last that fits applies."""
    typical: dict[str, float] = field(default_factory=dict)
    """The median of each term, for the paper's form where a simulation does not know it."""
    span: tuple[int, int] | None = None
    """The fewest and the most followers among the originals fitted on; with too few, all events."""
    records: dict[str, pl.DataFrame] = field(default_factory=dict)
    """For each role, the accounts that do better or worse than the laws say."""
    audiences: pl.DataFrame = field(default_factory=AUDIENCES.to_frame)
    calibration: pl.DataFrame = field(default_factory=pl.DataFrame)
    """``role``, ``events``, and their mean ``predicted`` and ``observed`` children, in bands."""
    scores: dict[str, float | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def required(self) -> list[str]:
        """The terms without which it can say nothing."""
        return [] if self.method == "count" else list(self.laws["original"][0].exponents)

    def expect(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add ``expected`` and ``dispersion`` to rows with ``original`` and any terms."""
        expected, dispersion = np.full((2, rows.height), np.nan)
        for role, selector in ROLES.items():
            held = rows.select(selector).to_series().to_numpy()
            events = rows.filter(held)
            expected[held], dispersion[held] = apply_laws(self.laws[role], events)
            if role in self.records and "user" in rows:
                expected[held] *= record_factors(self.records[role], events["user"])
        if self.method != "count":
            expected = np.minimum(expected, rows["followers"].cast(pl.Float64).to_numpy())
        return rows.with_columns(
            expected=pl.Series(expected, nan_to_null=True),
            dispersion=pl.Series(dispersion, nan_to_null=True),
        )

    def suppose(self, rows: pl.DataFrame) -> pl.DataFrame:
        """As :meth:`expect`, for imagined events, which lack some terms altogether."""
        lacking = {term: value for term, value in self.typical.items() if term not in rows}
        return self.expect(rows.with_columns(**lacking))

    @property
    def coefficients(self) -> pl.DataFrame:
        """``role``, ``term``, ``coefficient`` with its 80% interval, and ``times_ten``.

        The intercept is a natural logarithm, and the others are exponents: ten times the term
        multiplies the expectation by ``times_ten``. In the paper's form they are those of beta.
        """
        if self.method == "count":
            laws = {role: laws[-1] for role, laws in self.laws.items() if laws and laws[-1].base}
            values = {
                role: {"intercept": math.log(law.base), **law.exponents}
                for role, law in laws.items()
            }
        else:
            laws = {"any": self.laws["original"][0]}
            values = {"any": laws["any"].beta_exponents}
        rows = [
            (
                role,
                "time" if (role, term) == ("any", "delay") else term,
                value,
                law.errors.get(term),
            )
            for role, law in laws.items()
            for term, value in values[role].items()
        ]
        value, error = pl.col("coefficient"), pl.col("standard_error")
        schema = {"role": str, "term": str, "coefficient": float, "standard_error": float}
        return pl.DataFrame(rows, schema, orient="row").with_columns(
            coefficient_low=value - _Z80 * error,
            coefficient_high=value + _Z80 * error,
            times_ten=pl.when(pl.col("term") != "intercept").then(10**value),
        )

    @property
    def worth(self) -> pl.DataFrame:
        """Direct reshares by ``followers`` alone, of an ``original`` and of a ``reshare``."""
        fewest, most = (round(math.log10(max(count, 10))) for count in self.span or (10, 10**7))
        table = pl.DataFrame({"followers": 10 ** np.arange(fewest, min(most, 9) + 1)})
        for role in ROLES:
            supposed = with_intervals(self.suppose(table.with_columns(original=role == "original")))
            table = table.with_columns(
                supposed[f"expected{end}"].alias(role + end) for end in ("", "_low", "_high")
            )
        return table

    def follower_exponent(self, role: str) -> float | None:
        """How the role's direct reshares grow with followers when nothing else is known."""
        alone = (law for law in self.laws[role] if list(law.exponents) == ["followers"])
        return next((law.exponents["followers"] for law in alone), None)

    @property
    def cautions(self) -> list[str]:
        """For each role whose expectation is a mere average, a sentence that says so."""
        return [
            f"The model learnt from {counted(laws[0].events, role)}, and could not tell what their "
            f"followers are worth. Every {role} gets their average, which may not hold for others."
            for role, laws in self.laws.items()
            if self.method == "count" and len(laws) == 1
        ]

    def summary(self) -> Summary:
        facts: dict[str, Any] = {"method": self.method, "coefficients": self.coefficients}
        tables = {"Coefficients, with 80% intervals": self.coefficients.drop("standard_error")}
        if self.method == "count":
            sentences = [self._describe(role) for role in ROLES if self.laws[role]]
            fullest = {role: laws[-1] for role, laws in self.laws.items() if laws}
            facts["dispersion"] = {role: law.dispersion for role, law in fullest.items()}
            if self.follower_exponent("original") is not None:
                facts["worth"] = tables["Direct reshares, by followers alone"] = self.worth
        else:
            sentences = [spell_equation(self.laws["original"][0])]
        return Summary([*sentences, *self.cautions, *self.notes], tables, facts | self.scores)

    def _describe(self, role: str) -> str:
        plainest, exponent = self.laws[role][0], self.follower_exponent(role)
        growth = (
            ""
            if exponent is None
            else f"; ten times the followers, {10**exponent:.2f} times as many"
        )
        return (
            f"{role.capitalize()}s ({plainest.events:,}) get {plainest.base:.3g} direct reshares "
            f"on average{growth}."
        )


def paper_law(exponents: dict[str, float], errors: dict[str, float], events: int) -> PowerLaw:
    """The law of children that follows from these exponents of beta, the share of followers."""
    of_children = exponents | {"followers": exponents.get("followers", 0.0) + 1}
    return PowerLaw(1.0, of_children, errors, None, events)


def spell_equation(law: PowerLaw) -> str:
    """A law of the paper's form, as the paper writes it.

    >>> spell_equation(PUBLISHED.laws["original"][0])
    'beta = followers^-0.770 * friends^-0.120'
    """
    powers = (f"{term}^{value:.3f}" for term, value in law.beta_exponents.items())
    return f"beta = {' * '.join(powers) or 1}".replace("delay", "time")


def with_intervals(predicted: pl.DataFrame) -> pl.DataFrame:
    """Add ``expected_low`` and ``expected_high``: the 80% interval of the count to come."""
    means, dispersions = predicted["expected"].to_numpy(), predicted["dispersion"].to_numpy()
    bounds = np.full((2, predicted.height), np.nan)
    for dispersion in predicted["dispersion"].drop_nulls().unique():
        held = dispersions == dispersion
        bounds[:, held] = [count_quantile(means[held], dispersion, share) for share in (0.1, 0.9)]
    low, high = (pl.Series(bound, nan_to_null=True) for bound in bounds)
    return predicted.with_columns(expected_low=low, expected_high=high)


PUBLISHED = RateModel(
    "published",
    {role: [paper_law({"followers": -0.77, "friends": -0.12}, {}, 0)] for role in ROLES},
    notes=[
        "This is the equation of de França, Goya and Penteado (2015). It was fitted only on "
        "accounts that were reshared, so it expects too much of the others."
    ],
)


def load_model(model: RateModel | PathLike | None) -> RateModel:
    """The model itself, the one in a file, or by the name ``published`` the paper's equation."""
    if model is None:
        raise SettingError(
            "Give the model: a file from `cascadence rate fit` as --model FILE, or "
            "--model published for the paper's equation."
        )
    return PUBLISHED if model in ("published", "paper") else RateModel.given(model)
