"""Every experiment of de França, Goya and Penteado (2015), on the user's corpus."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import polars as pl

from cascadence.base.display import Summarised, Summary
from cascadence.base.errors import InsufficientDataError, require_at_least
from cascadence.base.progress import tracked
from cascadence.corpus.corpus import Corpus
from cascadence.corpus.reading import as_corpus
from cascadence.spread import published
from cascadence.spread.data_sets import DataSets, choose_sets
from cascadence.spread.model import PUBLISHED, RateModel, spell_equation
from cascadence.spread.observations import observe, sampled
from cascadence.spread.paper import (
    FEATURES,
    Scores,
    first_events,
    fit_beta,
    fit_paper,
    measured,
    predict_beta,
    score_beta,
)
from cascadence.trees.reconstruction import Trees, reconstruct
from cascadence.trees.shapes import shape

RULES = {"R1": ("latest", None)} | {
    f"R{number}_{minutes}": (name, f"{minutes}m")
    for number, name in ((2, "most-followed"), (3, "least-followed"))
    for minutes in (15, 30, 60)
}
"""The paper's names for parent models and their windows."""
TITLES = {
    "I": "Table I. The data sets",
    "II": "Table II. Each rule",
    "III": "Table III. Each training set",
    "IV": "Table IV. Each set of features",
    "V": "Table V. The final model on each set",
    "VI": "Table VI. The trees",
    "pooled": "All cascades pooled, in sample",
}
NEAR_BEST = 0.02

_SAMPLED_EVENTS = 200_000
_Sets = Mapping[str, pl.DataFrame]


@dataclass(frozen=True, eq=False, repr=False)
class Study(Summarised):
    """The result of :func:`study`. :func:`cascadence.write_study` writes its page and figures."""

    tables: dict[str, pl.DataFrame]
    """By the paper's numerals, ``"I"`` to ``"VI"``; and ``"pooled"``."""
    rule: str
    training_set: str
    features: list[str]
    model: RateModel
    """The final model."""
    points: pl.DataFrame
    """Each measured event's ``set``, features, ``beta``, and the final model's ``predicted``."""
    trees: Trees
    """The data sets' trees under the chosen rule."""
    shapes: pl.DataFrame
    """The shape of each of those trees, with its ``set``."""
    notes: list[str]

    @property
    def equation(self) -> str:
        return spell_equation(self.model.laws["original"][0])

    @property
    def findings(self) -> list[str]:
        final = self.tables["V"]
        ours, baseline = final.select("r2", "baseline_r2").mean().row(0)
        beaten = int((final["baseline_r2"] > final["r2"]).sum())
        return [
            f"The study picks rule {self.rule}, training set {self.training_set} and the features "
            f"{', '.join(self.features)}. The paper picked R3_60, and friends and followers.",
            f"The fitted equation is {self.equation}. "
            f"The paper's is {spell_equation(PUBLISHED.laws['original'][0])}.",
            f"The final model's mean R² is {ours:.3f}, where the paper's ranged from 0.78 to 0.98. "
            f'"One reshare each" (beta = 1 / followers) gets {baseline:.3f}, and beats it on '
            f"{beaten} of {final.height} sets.",
        ]

    def summary(self) -> Summary:
        brief = pl.exclude("^.*mse$", "published_mae", "text")
        return Summary(
            [*self.findings, *self.notes],
            {TITLES[name]: table.select(brief) for name, table in self.tables.items()},
            {
                "rule": self.rule,
                "training_set": self.training_set,
                "features": self.features,
                "equation": self.equation,
                "coefficients": self.model.coefficients,
                "tables": self.tables,
                "published": published.TABLES,
            },
        )


def study(
    data: Any,
    by: str | None = None,
    *,
    sets: int | None = None,
    rank_by: str | None = None,
    ignore_recorded: bool = False,
) -> Study:
    """Repeat the study of de França, Goya and Penteado (2015), "The message does not matter".

    Table II picks the rule, Table III the training set and Table IV the features. Each takes the
    lowest MAE among the rows within 0.02 of the best R², which on the paper's own tables makes the
    paper's choices. Every score stands beside that of "one reshare each", beta = 1 / followers.

    Args:
        data: A corpus with follow edges or recorded parents, or anything that :func:`read` takes.
        by: A column whose values, on the originals, group cascades into data sets. By default each
            of the largest cascades is a data set.
        sets: How many data sets to take, largest first: by default 5 cascades, or 10 groups.
        rank_by: What Rules 2 and 3 compare: ``"followers"`` (the default) or ``"friends"``.
        ignore_recorded: Let the rules choose parents even where the data names them.
    """
    require_at_least("--sets", 2 if sets is None else sets, 2)
    corpus = as_corpus(data)
    corpus = corpus.without_parents() if ignore_recorded else corpus
    notes = _check_data(corpus)
    pooled, sampling = sampled(reconstruct(corpus, "star"), _SAMPLED_EVENTS)
    chosen = choose_sets(corpus, by, sets, _SAMPLED_EVENTS)
    features = [name for name in FEATURES if name == "time" or chosen.corpus.has(name)]
    terms = _terms(features)
    trees = _by_rule(chosen.corpus, rank_by)
    observed = {
        rule: observe(each).with_columns(set=pl.lit(chosen.membership["set"]).gather("cascade"))
        for rule, each in tracked(trees.items(), "Trying the rules", len(trees))
    }
    names = _usable_sets(chosen, [measured(rows, terms) for rows in observed.values()], len(terms))
    split = {
        rule: {name: measured(rows.filter(set=name), terms) for name in names}
        for rule, rows in observed.items()
    }
    crossed = {rule: _cross(each, terms) for rule, each in split.items()}

    table_2 = _averaged("rule", crossed)
    rule = pick(table_2)
    table_3 = _averaged("set", {name: crossed[rule].filter(train=name) for name in names})
    training_set = pick(table_3)
    subsets = {
        ", ".join(subset): _score(split[rule], training_set, _terms(subset))
        for count in range(len(features))
        for subset in combinations(features, count + 1)
    }
    table_4 = _averaged("features", subsets)
    final_features = pick(table_4).split(", ")
    training = observed[rule].filter(*(pl.col(term) > 0 for term in terms), set=training_set)
    model = fit_paper(training, _terms(final_features))
    points = pl.concat(split[rule].values())
    shapes = chosen.membership.join(shape(trees[rule], draws=0), "root", maintain_order="right")
    events = points.group_by("set").len("measured")
    tables = {
        "I": chosen.table.join(events, "set", how="left", maintain_order="left"),
        "II": _marked(table_2.join(published.TABLES["II"], "rule", maintain_order="left")),
        "III": _marked(table_3),
        "IV": _marked(table_4.join(published.TABLES["IV"], "features", maintain_order="left")),
        "V": subsets[pick(table_4)].drop("train"),
        "VI": _tree_table(chosen, shapes),
        "pooled": _pooled(first_events(pooled.corpus), rank_by),
    }
    if lacking := [name for name in FEATURES if name not in features]:
        notes.append(f"The data has no {' or '.join(lacking)}, so Table IV has fewer subsets.")
    if unused := chosen.table.height - len(names):
        notes.append(f"Data sets with too few events that have a child ({unused}) are not scored.")
    notes += [*chosen.notes, *(f"The pooled table: {sentence}" for sentence in sampling)]
    predicted = predict_beta(model.laws["original"][0], points)
    points = points.select("set", "id", **{name: FEATURES[name] for name in features}, beta="beta")
    points = points.with_columns(predicted=predicted)
    return Study(
        tables, rule, training_set, final_features, model, points, trees[rule], shapes, notes
    )


def pick(table: pl.DataFrame) -> str:
    """The name, in the first column, of the row with the lowest MAE among the near-best R²."""
    near = table.filter(pl.col("r2") >= pl.max("r2") - NEAR_BEST)
    return str(near.sort("mae", maintain_order=True)[0, 0])


def _check_data(corpus: Corpus) -> list[str]:
    census = corpus.census
    if not corpus.has("followers"):
        raise InsufficientDataError(
            "The study measures children for each follower, and the data has no `followers` counts."
        )
    if not corpus.has_follows and census.recorded < census.reshares:
        raise InsufficientDataError(
            "The study's rules choose among followed accounts, and the data has no follow edges. "
            "Give them with --follows FILE; edges among the participants are enough."
        )
    if not census.recorded:
        return []
    return [
        f"{census.recorded:,} of {census.reshares:,} reshares have a recorded parent, on which all "
        "rules agree. With follow edges, --ignore-recorded lets the rules choose."
    ]


def _terms(features: Iterable[str]) -> list[str]:
    return [FEATURES[name] for name in features]


def _by_rule(corpus: Corpus, rank_by: str | None) -> dict[str, Trees]:
    return {
        rule: reconstruct(corpus, name, window=window, rank_by=rank_by if window else None)
        for rule, (name, window) in RULES.items()
    }


def _usable_sets(chosen: DataSets, by_rule: Sequence[pl.DataFrame], terms: int) -> list[str]:
    """The sets that can be fitted and scored under every rule, so that rules compare fairly."""
    names = chosen.table["set"].to_list()
    for rows in by_rule:
        enough = rows.group_by("set").agg(fit=(pl.len() > terms) & (pl.n_unique("beta") > 1))
        usable = set(enough.filter("fit")["set"])
        names = [name for name in names if name in usable]
    if len(names) < 2:
        raise InsufficientDataError(
            f"The study trains on one data set and tests on the others, so it needs two in which "
            f"more than {terms} accounts with counts were reshared by a follower. This data has "
            f"{len(names)}. Give more cascades or follow edges, or pool cascades with --by COLUMN."
        )
    return names


def _score(sets: _Sets, train: str, terms: Sequence[str]) -> pl.DataFrame:
    """Train on one set, and score on each, itself included."""
    law = fit_beta(sets[train], terms)
    rows = [(train, name, *score_beta(law, rows)) for name, rows in sets.items()]
    return pl.DataFrame(rows, ("train", "set", *Scores._fields), orient="row")


def _cross(sets: _Sets, terms: Sequence[str]) -> pl.DataFrame:
    pairs = pl.concat(_score(sets, train, terms) for train in sets)
    return pairs.filter(pl.col("train") != pl.col("set"))


def _averaged(column: str, scores: _Sets) -> pl.DataFrame:
    means = pl.concat(each.select(Scores._fields).mean() for each in scores.values())
    return means.insert_column(0, pl.Series(column, list(scores)))


def _marked(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(chosen=pl.first() == pick(table))


def _tree_table(chosen: DataSets, shapes: pl.DataFrame) -> pl.DataFrame:
    edges = pl.col("size") - 1
    trees = shapes.group_by("set").agg(
        edges=edges.sum(),
        depth=pl.max("depth").cast(pl.Int64),
        mean_depth=(pl.col("mean_depth") * edges).sum() / edges.sum().clip(1),
        virality=pl.mean("virality"),
        root_pagerank=pl.mean("root_pagerank"),
    )
    return chosen.table.select("set").join(trees, "set", maintain_order="left")


def _pooled(corpus: Corpus, rank_by: str | None) -> pl.DataFrame:
    """The paper's final form on every cascade at once."""
    terms = ["followers", "friends"] if corpus.has("friends") else ["followers"]
    table = []
    for rule, trees in tracked(_by_rule(corpus, rank_by).items(), "Pooling", len(RULES)):
        rows = measured(observe(trees), terms)
        if rows.height > len(terms):
            law = fit_beta(rows, terms)
            scores = score_beta(law, rows)._asdict()
            table.append({"rule": rule, "rows": rows.height, **law.beta_exponents, **scores})
    return pl.DataFrame(table).fill_nan(None)
