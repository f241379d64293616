"""What the trees rest on, and how much the choice of parent model matters."""

from dataclasses import replace

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.base.units import listed, percent
from cascadence.corpus.cascades import Cascades
from cascadence.reporting.blocks import Block, Figures, Note, Section, Table
from cascadence.reporting.context import Context
from cascadence.reporting.wording import require_reshares
from cascadence.trees.credit import held_reshares
from cascadence.trees.intervals import addable
from cascadence.trees.links import BASES, Links
from cascadence.trees.ranking import rivals
from cascadence.trees.reconstruction import Trees

TITLE = "Who reshared from whom?"

_SAMPLE = 200_000
_MEANINGS = {
    "recorded": "of links are recorded: the data names the source",
    "inferred": "of links are inferred: worked out from evidence",
    "fallback": "of links are fallbacks: with no evidence, the original is assumed",
}
_ASSUMPTIONS = {
    "learned": "Weighs the evidence as it was found to count where true sources are known",
    "pdi": "Favours large audiences and very recent reshares (DeVerna et al.)",
    "exponential": "Favours large audiences, fading over hours (Rizoiu et al.)",
    "latest": "The followed account that reshared last (de França et al., Rule 1)",
    "most-followed": "The most followed of the followed accounts that reshared lately (Rule 2)",
    "least-followed": "The least followed of the followed accounts that reshared lately (Rule 3)",
    "earliest": "The followed account that had the post first",
    "star": "Always the original, as platforms show it",
}


def section(context: Context) -> Section:
    trees, census = context.trees, context.corpus.census
    require_reshares(context.corpus)
    indirect, *by_basis = _shares(trees)
    bases = dict(zip(BASES, by_basis, strict=True))
    known = census.recorded == census.reshares
    finding = (
        f"{'' if known else 'An estimated '}{percent(indirect)} of reshares came through another "
        "resharer, not straight from the author."
    )
    if context.sizes.thin:
        finding = "With most reshares missing, links join only the accounts that were caught."
    blocks: list[Block] = [
        "Platforms attach every reshare to the original post, which hides the accounts that "
        "carried it. Here each reshare is linked to its source, or parent: the post or reshare "
        "through which it was made. The links of one post form its tree. " + trees.rests_on,
        Figures({_MEANINGS[basis]: percent(share) for basis, share in bases.items() if share}),
    ]
    if context.sizes.thin:
        blocks += context.sizes.caution("A reshare's true source is probably not among them.")
    elif not known:
        blocks += [*_missing_evidence(trees), _by_model(trees, indirect)]
    facts = {
        "parents": trees.model.name,
        "evidence": sorted(trees.evidence),
        "indirect_share": None if context.sizes.thin else indirect,
        "basis": bases,
    }
    return Section(TITLE, [f"{finding} {_grounds(trees)}"], blocks, facts)


def _grounds(trees: Trees) -> str:
    words = {
        "recorded": "recorded sources",
        "follows": "who follows whom",
        "followers": "follower counts",
        "timing": "timing",
    }
    used = [words[name] for name in words if name in trees.evidence] or ["assumption"]
    return f"The links rest on {listed(used)}{' alone' if len(used) == 1 else ''}."


def _missing_evidence(trees: Trees) -> list[Note]:
    if trees.corpus.has_follows:
        return []
    counts = (
        "" if trees.corpus.census.resharer_followers else ", as would resharers' follower counts"
    )
    return [
        Note(
            "With no record of who follows whom, any single inferred link is a guess, and only "
            f"totals deserve weight. A follow list (--follows FILE) would sharpen them{counts}."
        )
    ]


def _by_model(trees: Trees, indirect: float) -> Table:
    sample = trees.corpus.sample(_SAMPLE)
    shares = {trees.model.name: indirect} | {
        rival.model.name: _shares(replace(rival, corpus=sample))[0] for rival in rivals(trees)
    }
    rows = [
        (name + " (used here)" * (name == trees.model.name), _ASSUMPTIONS.get(name), share)
        for name, share in shares.items()
    ]
    sampled = sample.partitions.rows < trees.corpus.partitions.rows
    return Table(
        "How many reshares came through another resharer, by each model",
        pl.DataFrame(rows, ["Model", "How it picks a source", "Share"], orient="row"),
        "Intervals in this report hold for the model used, and leave disagreement between models "
        "out. Choose another model with --parents."
        + f" The others ran on a sample of about {_SAMPLE:,} events."
        * sampled,
        percent=["Share"],
        bar="Share",
    )


def _shares(trees: Trees) -> list[float]:
    """The expected share of indirect reshares, then the share of each basis."""
    counts = np.sum(list(trees.map(_count, "Weighing links")), axis=0)
    shares: list[float] = (counts / max(counts[1:].sum(), 1)).round(6).clip(0).tolist()
    return shares


def _count(batch: Cascades, links: Links) -> Floats:
    held = held_reshares(batch)
    direct = addable(links.children(held)[batch.roots]).sum()
    return np.array([held.sum() - direct, *np.bincount(links.basis, held, len(BASES))])
