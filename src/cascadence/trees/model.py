"""What a parent model must provide."""

from cascadence.corpus.cascades import Cascades
from cascadence.trees.chances import Chances

_GIANT = 20_000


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


class Remembering(ParentModel):
    """A model that keeps its answer for the latest giant cascade, for passes over the same rows."""

    def __init__(self, model: ParentModel) -> None:
        self._model, self.name, self.evidence = model, model.name, model.evidence
        self._latest: tuple[list[str], Chances] | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return self._model.columns

    def weigh(self, batch: Cascades) -> Chances:
        if batch.sizes.max() < _GIANT:
            return self._model.weigh(batch)
        roots, latest = batch.events["root"].gather(batch.roots).to_list(), self._latest
        if latest is None or latest[0] != roots:
            latest = self._latest = roots, self._model.weigh(batch)
        return latest[1]
