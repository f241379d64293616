"""The graph as it stood, measured anew each time the history has grown by half."""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cascadence.base.compiled import Keys
from cascadence.base.errors import SettingError
from cascadence.base.progress import progress
from cascadence.corpus.shards import Shards
from cascadence.corpus.workspace import Workspace
from cascadence.formats.schema import FOLLOWS
from cascadence.learning.ledger import look_up
from cascadence.popularity.graph import measure
from cascadence.popularity.messages import account_keys, seconds

_FIRST_MEASUREMENT = 200
_GROWTH = 1.5
_LATEST_LINKS = 2_000_000
_BYTES_FOR_A_FOLLOW = 100
_LINKS = pl.Schema({"tail": pl.UInt64(), "head": pl.UInt64()})


def require_room(workspace: Workspace, size: int, what: str) -> None:
    """State by account is held whole, so it may take half of the memory and no more."""
    if 2 * size > workspace.memory:
        raise SettingError(
            f"{what} needs more memory than the bound of {workspace.memory / 1e9:.1f} GB allows. "
            f"Give --memory {math.ceil(3 * size / 1e9)}GB or more, or less data."
        )


@dataclass
class Network:
    """The schedule depends on past rows only, and its whole cost is thrice its last step."""

    of_follows: bool
    measures: pl.DataFrame
    links: pl.DataFrame
    """The latest retweets and mentions."""
    dated: bool = False
    """Whether the measures are of follows that have dates."""
    measured_at: float = 0.0
    messages: int = 0
    due: int = _FIRST_MEASUREMENT

    @classmethod
    def empty(cls, of_follows: bool) -> "Network":
        nobody = np.empty(0, np.uint64)
        return cls(of_follows, measure(nobody, nobody), _LINKS.to_frame())

    def restarted(self) -> "Network":
        """Before any message. Follows without dates hold at all times, so their measures stay."""
        blank = Network.empty(self.of_follows)
        return (
            replace(blank, measures=self.measures) if self.of_follows and not self.dated else blank
        )

    def read(self, accounts: Keys, handles: Keys) -> dict[str, np.ndarray]:
        return look_up(self.measures, accounts if self.of_follows else handles, 0.0)

    def add(self, handles: Keys, targets: list[Keys], now: float, follows: Shards | None) -> None:
        """Note messages, up to the one at which a measurement is due."""
        self.messages += len(handles)
        if not self.of_follows:
            tail, head = np.repeat(handles, len(targets)), np.stack(targets, axis=1).ravel()
            known = (tail != 0) & (head != 0)
            added = pl.DataFrame([tail[known], head[known]], _LINKS)
            self.links = pl.concat([self.links, added]).tail(_LATEST_LINKS)
        if self.messages < self.due:
            return
        self.measured_at, self.due = max(now, self.measured_at), int(self.due * _GROWTH)
        if not self.of_follows:
            self.measures = measure(self.links["tail"].to_numpy(), self.links["head"].to_numpy())
        elif follows is not None and self.dated:
            self.measure_follows(follows)

    def measure_follows(self, follows: Shards) -> None:
        require_room(follows.workspace, follows.rows * _BYTES_FOR_A_FOLLOW, "The follow graph")
        self.dated = follows.scan(FOLLOWS).select(pl.col("since").count() > 0).collect().item()
        begun = (seconds(pl.col("since")) <= self.measured_at).fill_null(True)
        tails, heads = [], []
        with progress("Measuring the follow graph"):
            for piece in follows.pieces:
                edges = piece.load(FOLLOWS).filter(begun).drop_nulls(["follower", "followee"])
                tails.append(account_keys(edges["follower"]))
                heads.append(account_keys(edges["followee"]))
            self.measures = measure(np.concatenate(tails), np.concatenate(heads))
