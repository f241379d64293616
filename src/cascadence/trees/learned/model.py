"""The learned parent model, as shipped or as fitted."""

from dataclasses import dataclass
from functools import cache
from importlib import resources

import numpy as np

from cascadence.base.display import Summary
from cascadence.base.units import counted
from cascadence.corpus.cascades import Cascades
from cascadence.corpus.corpus import Corpus
from cascadence.formats.schema import COUNTS
from cascadence.learning.model_file import StoredModel
from cascadence.trees.chances import Chances
from cascadence.trees.learned.clues import find_clues
from cascadence.trees.learned.history import History
from cascadence.trees.learned.network import fill_rate, forward
from cascadence.trees.model import ParentModel
from cascadence.trees.truth import one_sided


@dataclass(frozen=True, repr=False, eq=False)
class Learned(ParentModel, StoredModel):
    """Parent probabilities from timing, audiences, repeated accounts, follows and history."""

    KIND = "parents"
    # Stored coefficients fit the clues as they are. New clues need a new version and a migration.
    VERSION = 1
    name = "learned"
    evidence = frozenset({"timing", "followers", "follows"})

    coefficients: dict[str, np.ndarray]
    cohesion: float
    """How far the links of one cascade err together; see :class:`Chances`."""
    history: History
    seen: np.ndarray
    """Hashes of the roots of the cascades that it was fitted on."""
    seen_with_follows: np.ndarray
    """The same for the cascades that only the follow coefficients were fitted on."""
    fitted_on: int = 0
    """Reshares of the user's corpus that it was fitted on."""
    recording: str = "two-sided"
    """What a missing parent means in the corpus at hand; see :func:`recording_of`."""

    @property
    def columns(self) -> tuple[str, ...]:
        return COUNTS

    def seen_in(self, corpus: Corpus) -> np.ndarray:
        """Hashes of the roots on which a score with this corpus would not be fair."""
        return np.concatenate([self.seen, *[self.seen_with_follows] * corpus.has_follows])

    def describe(self) -> str:
        fitted = f", adapted to {counted(self.fitted_on, 'reshare')} here" if self.fitted_on else ""
        return f"a model learned from recorded parents{fitted}"

    def summary(self) -> Summary:
        facts: dict[str, float] = {
            "reshares": self.fitted_on,
            "accounts": len(self.history.accounts),
        }
        sentences = [
            f"A parent model fitted on {counted(self.fitted_on, 'reshare')}, with the history of "
            f"{counted(facts['accounts'], 'account')}."
        ]
        if self.recording != "two-sided":
            facts["fill_rate"] = fill_rate(self.coefficients)
            sentences.append(
                f"About {facts['fill_rate']:.0%} of indirect reshares name their parent."
            )
        return Summary(sentences, facts=facts)

    def weigh(self, batch: Cascades) -> Chances:
        odds = forward(self.coefficients, find_clues(batch, self.history.recall(batch)))
        # Where an indirect reshare would mostly have named its parent, silence points to the root.
        discount = np.where(one_sided(batch, self.recording), 1 - fill_rate(self.coefficients), 1.0)
        return odds.chances(discount)._replace(cohesion=self.cohesion)


@cache
def shipped() -> Learned:
    """The coefficients that scripts/fit_parents.py fitted on public corpora."""
    with resources.as_file(resources.files(__package__) / "shipped.json") as path:
        return Learned.load(path)
