"""Boosted trees through LightGBM: the same model on any number of cores, stored as text."""

import sys
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from threading import Lock
from typing import Any

import numpy as np

from cascadence.base.compiled import Floats
from cascadence.base.errors import InputError
from cascadence.base.progress import progress
from cascadence.base.threads import core_count

# Below this many cells, starting threads costs more than they save.
_PARALLEL_CELLS = 5_000_000


_importing = Lock()


def _lightgbm() -> Any:
    with _importing:
        return _import_lightgbm()


@cache
def _import_lightgbm() -> Any:
    """LightGBM without its bridges to scikit-learn and pandas, which take a second to import."""
    if "lightgbm" in sys.modules:
        return sys.modules["lightgbm"]
    hidden = {"sklearn", "pandas"} - sys.modules.keys()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        return import_module("lightgbm")
    finally:
        # The copy stays private, so that the user's own import of LightGBM is whole.
        own = [name for name in list(sys.modules) if name.partition(".")[0] == "lightgbm"]
        for name in (*hidden, *own):
            del sys.modules[name]


def _threads(features: np.ndarray) -> int:
    return core_count() if features.size >= _PARALLEL_CELLS else 1


@dataclass(frozen=True)
class BoostedTrees:
    """A fitted model. It can be a field of a stored model, and can be sent to a worker."""

    text: str
    """LightGBM's own text format."""

    @cached_property
    def _booster(self) -> Any:
        try:
            return _lightgbm().Booster(model_str=self.text)
        except _lightgbm().basic.LightGBMError as error:
            raise InputError(f"The model's trees are damaged ({error}). Fit it again.") from None

    def __getstate__(self) -> dict[str, str]:
        return {"text": self.text}

    def predict(self, features: np.ndarray, raw: bool = False, threads: int = 1) -> Floats:
        """One value for each row; with ``raw``, before the objective's link function."""
        if not len(features):
            return np.empty(0)
        return np.asarray(self._booster.predict(features, raw_score=raw, num_threads=threads))


def boost(
    features: np.ndarray,
    target: np.ndarray,
    *,
    objective: str,
    rounds: int,
    seed: int = 0,
    weights: np.ndarray | None = None,
    **parameters: Any,
) -> BoostedTrees:
    """Fit boosted trees. NaN is a missing value.

    Args:
        objective: LightGBM's name for it, such as ``"binary"``, ``"l2"`` or ``"quantile"``.
        parameters: Any others of LightGBM's, such as ``num_leaves`` or ``learning_rate``.

    >>> x = np.arange(100.0)[:, None]
    >>> boost(x, x[:, 0] >= 50, objective="binary", rounds=50).predict(x[[0, 99]]).round(1)
    array([0., 1.])
    """
    lightgbm = _lightgbm()
    parameters = {
        "objective": objective,
        "seed": seed % 2**31,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": _threads(features),
        "verbosity": -1,
        **parameters,
    }
    rows = lightgbm.Dataset(features, target, weight=weights, params=parameters)
    with progress("Fitting trees", rounds) as advance:
        callbacks = [lambda _: advance(1)]
        booster = lightgbm.train(
            parameters, rows, rounds, callbacks=callbacks, keep_training_booster=True
        )
    # The parameters that end the text name the number of threads, and prediction needs none.
    return BoostedTrees(booster.model_to_string().partition("\nparameters:")[0])
