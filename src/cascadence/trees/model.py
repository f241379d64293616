"""What a parent model must provide."""

from cascadence.corpus.cascades import Cascades
from cascadence.trees.chances import Chances


class ParentModel:
    """Gives each reshare a probability over the earlier events of its cascade."""

    name: str
    evidence: frozenset[str] = frozenset()
    """What it draws on where the corpus has it: ``timing``, ``followers``, ``follows``."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The optional columns that it reads."""
        return ()

    def describe(self) -> str:
        """Completes the sentence "The links rest on ..."."""
        raise NotImplementedError

    def weigh(self, batch: Cascades) -> Chances:
        raise NotImplementedError
