"""Does the message matter? What text adds over the account and its network, and the reverse."""

from dataclasses import dataclass, replace
from itertools import cycle, product
from typing import Any

import numpy as np
import polars as pl

from cascadence.base.compiled import Floats
from cascadence.base.display import Summarised, Summary
from cascadence.base.threads import in_threads
from cascadence.base.units import Duration, Moment, counted
from cascadence.corpus.reading import as_corpus
from cascadence.learning.forest import Forest
from cascadence.learning.logistic import sigmoid
from cascadence.learning.metrics import Ranking, bootstrap_interval
from cascadence.popularity.boosted import grow
from cascadence.popularity.examples import TIME, Examples, at_most, gather, known_by, sampling_note
from cascadence.popularity.features import NAMES, columns, family, reason_numbers, spell_reasons
from cascadence.popularity.messages import observed_times, stream, time_span, timestamp
from cascadence.popularity.target import PAPER_EDGES, Target

POSTS = ~pl.col("reshare")
MOST_POSTS = 60_000

_TIMING = ("traffic", "clock")
_ACCOUNT = ("own", "passed_on", "retweeted", "mentioned", "activity", "profile", "graph")
_TEXT = ("words", "style", "wording", "host", "addressee_mentioned")
_SIDES = {
    "account": [name for name in NAMES if family(name) in _ACCOUNT + _TIMING],
    "text": [name for name in NAMES if family(name) in _TEXT + _TIMING],
    "both": [name for name in NAMES if not name.startswith(("chain", "source"))],
}
_TEST_SHARE = 0.3
_PROMISING = 5
_MOST_ROUNDS = 80
_SCORED_AT_ONCE = 20_000
# Small samples are fitted several times, since chance in the fit then matters too.
_MOST_FITS, _ROWS_IN_ALL_FITS, _SHARE_IN_A_REFIT = 6, 30_000, 0.8
# A verdict needs zero outside the 95% interval, which is this many times as wide as the 80% one.
_CLEAR = 1.53


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Summarised):
    """How well later posts are ranked from the account alone, the text alone, and both."""

    scores: pl.DataFrame
    """``signals`` and their ``average_precision``, with ``_low`` and ``_high`` (80% interval)."""
    gains: pl.DataFrame
    """What is ``added`` to the other side, and the ``gain`` in average precision, likewise."""
    leader: str | None
    """The side that adds more, if the difference is clear."""
    posts: int
    """How many were tested."""
    share: float
    """The share of them that was reshared, which is what guessing scores."""
    notes: list[str]
    promising: pl.DataFrame | None = None
    """The recent posts likeliest to be reshared."""

    @property
    def verdict(self) -> str:
        gain, low = pl.col("gain"), pl.col("gain_low")
        by_text, by_account = self.gains.select(gain > _CLEAR * (gain - low).abs()).to_series()
        if by_text and by_account:
            more = {"account": "who posts", "text": "the text", None: "neither clearly"}
            return (
                "Both the message and who posts it help to predict reshares, and "
                f"{more[self.leader]} adds more."
            )
        if by_text:
            return "The message helps to predict reshares; who posts it adds nothing clear to that."
        if by_account:
            return "Who posts helps to predict reshares; the message adds nothing clear to that."
        return (
            "Neither the message nor who posts it clearly adds to the other in predicting reshares."
        )

    @property
    def evidence(self) -> str:
        text, account = (
            f"{gain:+.3f} (80% interval {low:+.3f} to {high:+.3f})"
            for _, gain, low, high in self.gains.rows()
        )
        return (
            f"On {counted(self.posts, 'later post')}, text adds {text} in average precision to the "
            f"account and its network, which add {account} to text."
        )

    def summary(self) -> Summary:
        facts = {
            "scores": self.scores,
            "gains": self.gains,
            "posts": self.posts,
            "share": self.share,
        }
        return Summary([self.verdict, self.evidence, *self.notes], {"": self.scores}, facts)


def compare(
    data: Any,
    *,
    horizon: Duration | None = "24h",
    since: Moment | None = None,
    until: Moment | None = None,
    seed: int = 0,
) -> Comparison:
    """What text adds over the account and its network in predicting a reshare, and the reverse.

    Three models learn from the earlier 70% of original posts and rank the rest. All know the time
    of posting. Intervals resample accounts. This measures prediction, not cause: an account's
    habits show in its text.
    """
    start = timestamp(since, "--since")
    corpus = as_corpus(data).between(until=until)
    target = Target.of(corpus, horizon, PAPER_EDGES)
    labelled = POSTS & TIME.is_between(start, TIME.max() - target.unknown_for)
    splitting = TIME.filter(labelled).quantile(1 - _TEST_SHARE).fill_null(0)
    split = observed_times(corpus).select(splitting).collect().item()
    messages = stream(corpus, target, [split])
    _, end = time_span(messages.scan())
    posts = POSTS & (start <= TIME)
    earlier, later = (
        known_by(target, split) & (split > TIME),
        known_by(target, end) & (split <= TIME),
    )
    wanted, held = at_most(messages, posts & (earlier | later), MOST_POSTS)
    latest = messages.scan().filter(posts).select(TIME.max()).collect().item() or end
    recent, _ = at_most(messages, posts & (latest - target.wait < TIME), MOST_POSTS)
    examples, _ = gather(corpus, messages, target, wanted | recent)

    training, test = examples.where(earlier, "count_0"), examples.where(later)
    notes = sampling_note(len(training) + len(test), held)
    comparison, both = weigh_sides(training, test, target, seed, notes)
    promising = _promising(examples.where(latest - target.wait < TIME), both)
    details = corpus.scan().select("id", "time", "text", user=pl.coalesce("name", "user"))
    details = details.filter(pl.col("id").is_in(promising["id"].implode())).unique("id")
    found = promising.join(details.collect(engine="streaming"), on="id", maintain_order="left")
    return replace(
        comparison, promising=found.select("id", "user", "time", "text", "p_reshared", "reasons")
    )


def weigh_sides(
    training: Examples, test: Examples, target: Target, seed: int, notes: list[str]
) -> tuple[Comparison, Forest]:
    """The comparison, and the trees that use both sides."""
    training.require_both_outcomes(target, "earlier posts")
    test.require_both_outcomes(target, "later posts")
    training.require_text("Asking whether the message matters")

    fits = int(np.clip(_ROWS_IN_ALL_FITS // len(training), 1, _MOST_FITS))
    kept = np.random.default_rng(seed % 2**64).random((fits, len(training))) < _SHARE_IN_A_REFIT
    kept[0] = True

    def rank(job: tuple[int, list[str]]) -> tuple[Forest, Ranking]:
        fit, side = job[0], columns(job[1])
        seen = training.features[np.ix_(kept[fit], side)]
        forest = grow(seen, training.reshared[kept[fit]], "binary", seed + fit, _MOST_ROUNDS)
        parts = np.array_split(test.features, len(test) // _SCORED_AT_ONCE + 1)
        scores = np.concatenate([forest.predict(part[:, side]) for part in parts])
        return forest, Ranking(test.reshared, scores)

    forests, rankings = zip(*in_threads(rank, product(range(fits), _SIDES.values())), strict=True)
    turns = cycle(range(0, len(rankings), len(_SIDES)))

    def measures(weights: Floats | None) -> Floats:
        """Of each fit in turn."""
        sides = rankings[next(turns) :][: len(_SIDES)]
        account, text, both = (ranking.average_precision(weights) for ranking in sides)
        return np.array([account, text, both, both - account, both - text, account - text])

    # Unknown accounts are not one account.
    account = pl.col("account").replace(0, None).fill_null(pl.col("chain"))
    groups = test.table.select(account.rank("dense") - 1).to_series().to_numpy()
    estimates = np.mean([measures(None) for _ in range(fits)], axis=0)
    values = np.vstack([estimates, bootstrap_interval(measures, groups, seed)])

    def table(key: str, labels: list[str], name: str, figures: Floats) -> pl.DataFrame:
        return pl.DataFrame(
            {key: labels, **dict(zip((name, f"{name}_low", f"{name}_high"), figures, strict=True))}
        )

    scores = table("signals", list(_SIDES), "average_precision", values[:, :3])
    gains = table("added", ["text", "account"], "gain", values[:, 3:5])
    both = forests[list(_SIDES).index("both")]
    lead, low, high = values[:, 5]
    leader = ("account" if lead > 0 else "text") if abs(lead) > _CLEAR * (high - low) / 2 else None
    return Comparison(scores, gains, leader, len(test), float(test.reshared.mean()), notes), both


def _promising(recent: Examples, both: Forest) -> pl.DataFrame:
    features = recent.features[:, columns(_SIDES["both"])]
    scores = both.predict(features)
    best = np.argsort(-scores, kind="stable")[:_PROMISING]
    reasons = spell_reasons(
        both.explain(features[best], reason_numbers(_SIDES["both"])), np.zeros(len(best), bool)
    )
    return recent.table[best].select("id", p_reshared=sigmoid(scores[best]), reasons=reasons)
