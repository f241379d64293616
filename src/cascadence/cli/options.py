"""Options that mean the same in every command."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from cascadence.corpus.corpus import Corpus
    from cascadence.trees.reconstruction import Trees

Seed = Annotated[int, Option(metavar="N", help="Seed of all randomness.")]
Draws = Annotated[
    int, Option(metavar="N", help="Trees drawn for the 80% intervals; 0 for none, and faster.")
]
Model = Annotated[str | None, Option(metavar="FILE", help="A model that `fit` wrote.")]
By = Annotated[
    str | None, Option(metavar="COLUMN", help="Group cascades by their original's value here.")
]


@dataclass
class TreeOptions:
    parents: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="Parent model: learned (the default), star, latest, most-followed, "
            "least-followed, earliest, pdi, exponential, or a file from `parents fit`.",
        ),
    ] = None
    window: Annotated[
        str | None,
        Option(metavar="DURATION", help="For most-followed and least-followed.  [default: 60m]"),
    ] = None
    rank_by: Annotated[
        str | None,
        Option(metavar="followers|friends", help="The count that those two rules compare."),
    ] = None
    ignore_recorded: Annotated[
        bool, Option("--ignore-recorded", help="Infer parents even where the data names them.")
    ] = False
    seed: Seed = 0

    def reconstruct(self, corpus: "Corpus") -> "Trees":
        from cascadence.trees.reconstruction import reconstruct

        return reconstruct(
            corpus,
            parents=self.parents or "learned",
            window=self.window,
            rank_by=self.rank_by,
            ignore_recorded=self.ignore_recorded,
            seed=self.seed,
        )
