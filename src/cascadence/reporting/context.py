"""What a section of the report is given."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from cascadence.corpus.corpus import Corpus
from cascadence.reporting.sizes import Sizes

if TYPE_CHECKING:
    from cascadence.trees.reconstruction import Trees


@dataclass(frozen=True, eq=False)
class Context:
    corpus: Corpus
    """The cascades to answer for: those within ``since`` and ``until``."""
    trees: "Trees"
    """Their trees, under the parent model that the user chose."""
    history: Corpus
    """The corpus with the rows before ``since`` too, for what learns from the past."""
    since: datetime | None = None
    seed: int = 0
    draws: int = 50
    by: str | None = None

    @cached_property
    def sizes(self) -> Sizes:
        return Sizes.of(self.corpus)
