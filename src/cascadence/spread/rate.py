"""Spread rates: how many direct reshares an account's post or reshare can expect."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from cascadence.base.errors import SettingError, require_choice
from cascadence.base.files import PathLike
from cascadence.corpus.cascades import Cascades
from cascadence.corpus.corpus import Corpus
from cascadence.corpus.reading import as_corpus
from cascadence.formats.schema import COUNTS
from cascadence.spread.audiences import audiences_of
from cascadence.spread.counts import fit_counts
from cascadence.spread.experiments import Study, study
from cascadence.spread.model import PUBLISHED, RateModel, load_model, with_intervals
from cascadence.spread.network import Network
from cascadence.spread.observations import (
    SAMPLED_EVENTS,
    check_circularity,
    check_coverage,
    observe,
    sampled,
)
from cascadence.spread.paper import FEATURES, first_events, fit_paper, require_terms
from cascadence.spread.terms import event_terms
from cascadence.trees.reconstruction import Trees, reconstruct

__all__ = [
    "PUBLISHED",
    "Network",
    "RateModel",
    "Study",
    "fit",
    "load",
    "predict",
    "predictions",
    "study",
]

load = load_model


def fit(
    data: Any,
    method: str = "count",
    *,
    features: Sequence[str] | str | None = None,
    sample: int = SAMPLED_EVENTS,
    **tree_options: Any,
) -> RateModel:
    """Fit the direct reshares of an event to its account's counts.

    Args:
        data: Trees, a corpus, or anything that :func:`read` takes.
        method: ``"count"`` is an overdispersed count model of every event, with originals and
            reshares apart. ``"paper"`` is the regression of de França, Goya and Penteado (2015),
            "The message does not matter: the influence of the network on information diffusion".
        features: For the paper's form, any of ``followers``, ``friends``, ``posts`` and ``time``.
            The default is the first two, as in its final model.
        sample: A corpus with more events than this is fitted on a sample of whole cascades.
        tree_options: ``parents``, ``window`` and the other options of :func:`reconstruct`. Given
            follow edges, the paper's form defaults to the paper's choice, Rule 3 at 60 minutes.

    Trees that rest on follower counts alone are refused, since the fit would be circular.

    >>> from cascadence.synthetic import generate
    >>> model = fit(generate(5000, recorded=1).events)
    >>> model.follower_exponent("reshare") > 0.5
    True
    """
    require_choice("--method", method, ("count", "paper"))
    if features is not None and method != "paper":
        raise SettingError("--features applies only with --method paper.")
    whole = _trees(data, method, tree_options)
    trees, sampling = sampled(whole, sample)
    if method == "paper":
        terms = _paper_terms(whole.corpus, features)
        trees = replace(trees, corpus=first_events(trees.corpus))
    rows = observe(trees)
    caveats = check_circularity(trees, rows) + check_coverage(trees, rows)
    end = whole.corpus.census.end
    assert end is not None
    model = fit_paper(rows, terms) if method == "paper" else fit_counts(rows, end)
    return replace(
        model,
        audiences=audiences_of(model.expect(rows)),
        notes=[*model.notes, whole.rests_on, *caveats, *sampling],
    )


def predict(data: Any, model: RateModel | PathLike) -> pl.DataFrame:
    """The direct reshares that each event can expect in the end, from what was known at its time.

    The columns are ``id`` and ``expected``; ``expected_low`` and ``expected_high``, the count's 80%
    interval; ``rate``, the expectation for each follower; ``root`` and ``user``. The paper's form
    gives no interval, and nothing for an event that lacks one of its counts. Placeholders have no
    row. ``model`` is a model, its file, or ``"published"``. No follow edges are needed.

    >>> post = pl.DataFrame({"id": ["1"], "root": "1", "followers": 5000, "friends": 300})
    >>> round(predict(post.with_columns(time=pl.datetime(2024, 3, 1)), "published")[0, 1], 2)
    3.58
    """
    return pl.concat(predictions(data, model))


def predictions(data: Any, model: RateModel | PathLike) -> Iterator[pl.DataFrame]:
    """The rows of :func:`predict`, a batch of cascades at a time."""
    if isinstance(data, RateModel):
        data, model = model, data
    model = load_model(model)
    corpus = as_corpus(data)
    require_terms(corpus, model.required)
    for caution in model.cautions:
        logging.getLogger("cascadence").warning("%s", caution)
    light = replace(model, audiences=model.audiences.clear())
    return corpus.map(partial(_predict, light), "Predicting", COUNTS)


def _predict(model: RateModel, batch: Cascades) -> pl.DataFrame:
    rows = event_terms(batch).with_columns(batch.events["root"]).filter(~batch.placeholder)
    followers = pl.col("followers")
    return with_intervals(model.expect(rows)).select(
        "id",
        "expected",
        "expected_low",
        "expected_high",
        pl.when(followers > 0).then(pl.col("expected") / followers).alias("rate"),
        "root",
        "user",
    )


def _trees(data: Any, method: str, options: dict[str, Any]) -> Trees:
    options = {name: value for name, value in options.items() if value is not None}
    if isinstance(data, Trees):
        if options:
            raise SettingError(f"These trees are made already: give {min(options)} to reconstruct.")
        return data
    corpus = as_corpus(data)
    if method == "paper" and corpus.has_follows:
        options.setdefault("parents", "least-followed")
    return reconstruct(corpus, **options)


def _paper_terms(corpus: Corpus, features: Sequence[str] | str | None) -> list[str]:
    if features is None:
        features = ["followers", "friends"] if corpus.has("friends") else ["followers"]
    elif isinstance(features, str):
        features = features.replace(",", " ").split()
    for feature in features or [""]:
        require_choice("--features", feature, FEATURES)
    require_terms(corpus, ["followers", *features])
    return [FEATURES[feature] for feature in dict.fromkeys(features)]
