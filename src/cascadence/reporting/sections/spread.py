"""What an audience is worth."""

import polars as pl

from cascadence.base.errors import InsufficientDataError
from cascadence.reporting.blocks import Block, Details, Section, Table
from cascadence.reporting.context import Context
from cascadence.reporting.plots import Axis, lines, points
from cascadence.spread import rate
from cascadence.spread.model import ROLES, RateModel

TITLE = "What is an audience worth?"

_SAMPLED_EVENTS = 100_000


def section(context: Context) -> Section:
    if not context.corpus.has("followers"):
        raise InsufficientDataError("Follower counts would unlock this.")
    context.sizes.require_most()
    model = rate.fit(context.trees, sample=_SAMPLED_EVENTS)
    exponents = {role: model.follower_exponent(role) for role in ROLES}
    known = {role: exponent for role, exponent in exponents.items() if exponent is not None}
    if not known:
        raise InsufficientDataError(
            "Ten or more events with follower counts, four of them reshared, would unlock this."
        )
    gains = " and ".join(f"{10**value:.1f} for {role}s" for role, value in known.items())
    finding = f"With ten times the followers, direct reshares multiply by {gains}."
    worth = model.worth.select("followers", *(pl.col(f"^{role}.*$") for role in known))
    curves = pl.concat(
        worth.select("followers", role=pl.lit(role), expected=role) for role in known
    )
    blocks: list[Block] = [
        lines(
            "Direct reshares by audience",
            curves,
            Axis("followers", "Followers", log=True, format="~s"),
            Axis("expected", "Expected direct reshares", log=True),
            series="role",
            caption="From follower counts alone. This is association, not cause.",
        ),
        points(
            "Calibration",
            model.calibration,
            Axis("predicted", "Predicted direct reshares", log=True),
            Axis("observed", "Observed", log=True),
            series="role",
            diagonal=True,
            caption="Means of the fitted events, in bands of equal size. On the diagonal, the "
            "model is right on average. A band with no reshares at all cannot be shown.",
        ),
        Table(
            "Expected direct reshares",
            worth,
            "The range holds eight in ten single events.",
            {"original": "of an original", "reshare": "of a reshare"},
        ),
        _method(model),
    ]
    return Section(TITLE, [finding], blocks, {"follower_exponents": known, **model.scores})


def _method(model: RateModel) -> Details:
    coefficients = Table(
        "Coefficients",
        model.coefficients.drop("standard_error"),
        "Exponents, with 80% intervals; the intercept is a natural logarithm. Delay is the time "
        "since the original, audience the followers of the cascade so far, and lull the time that "
        "its last five reshares took.",
        {"times_ten": "effect of ten times as much"},
    )
    how = (
        "An overdispersed count model of direct reshares, fitted on every event, zeros included, "
        "with originals and reshares apart. `cascadence rate fit` saves it, and "
        "`cascadence simulate` runs whole cascades from it."
    )
    return Details("The model", [how, *model.notes, coefficients])
