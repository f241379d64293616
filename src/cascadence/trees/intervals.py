"""80% intervals from repeated draws."""

import numpy as np

from cascadence.base.compiled import Floats


def interval(name: str, draws: Floats) -> dict[str, Floats]:
    """The ``_low`` and ``_high`` columns for values with one row for each draw."""
    low, high = np.quantile(draws, [0.1, 0.9], axis=0, method="weibull")
    return {f"{name}_low": low, f"{name}_high": high}


def addable(values: Floats) -> Floats:
    """Rounded to multiples of 2**-30, whose sums below 8 million are the same in any order."""
    return np.rint(values * 2.0**30) * 2.0**-30
