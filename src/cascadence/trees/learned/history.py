"""What accounts did in cascades whose parents are recorded."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats, Integers
from cascadence.base.hashing import find_keys, stable_hash
from cascadence.corpus.cascades import Cascades
from cascadence.trees.truth import UNKNOWN

_TOTALS = ("cascades", "passed_on", "indirect")


def deeds(batch: Cascades, truth: Integers) -> pl.DataFrame:
    """For each event, its account's part in its cascade. Every event of the account repeats it."""
    children = np.bincount(truth[truth >= 0], minlength=len(batch))
    indirect = (truth != UNKNOWN) & (truth != batch.spread(batch.roots))
    counted = (batch.position > 0) & (batch.accounts >= 0)
    counted &= batch.spread(np.add.reduceat(truth != UNKNOWN, batch.roots, dtype=int) > 0)
    rows = pl.DataFrame(
        {
            "account": stable_hash(batch.events["user"]),
            "cascade": batch.spread(batch.keys(0)),
            "cascades": 1.0 * counted,
            "passed_on": np.log1p(children) * counted,
            "indirect": 1.0 * (indirect & counted),
        }
    )
    return rows.with_columns(pl.col(_TOTALS).max().over("account", "cascade"))


@dataclass(frozen=True)
class History:
    """Totals by account. Accounts are kept as hashes, in rising order."""

    accounts: np.ndarray
    totals: np.ndarray

    @classmethod
    def of(cls, parts: list[pl.DataFrame]) -> "History":
        rows = pl.concat(parts).filter(pl.col("cascades") > 0).unique(["account", "cascade"])
        table = rows.sort("account", "cascade").group_by("account", maintain_order=True).sum()
        return cls(table["account"].to_numpy(), table.select(_TOTALS).to_numpy().astype(np.float32))

    def recall(self, batch: Cascades) -> Floats:
        """The totals of each event's account; zeros for a stranger."""
        if not len(self.accounts):
            return np.zeros((len(batch), len(_TOTALS)))
        rows = find_keys(self.accounts, stable_hash(batch.events["user"]))
        return np.where(rows[:, None] >= 0, self.totals[rows], 0.0).astype(float)

    def recall_elsewhere(self, batch: Cascades, own: pl.DataFrame) -> Floats:
        """The same without each event's own cascade, whose parents are what training predicts."""
        elsewhere: Floats = self.recall(batch) - own.select(_TOTALS).to_numpy()
        return elsewhere.clip(min=0)
