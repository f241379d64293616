"""Invented posts, whose topic and wording bear a little on how far they go."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cascadence.synthetic.accounts import Numbers, handles

# For each topic: the log of its appeal, how readily its reshares are passed on, subjects, objects.
_TOPICS = {
    "weather": (
        0.5,
        0.8,
        "the storm|heavy snow|a heatwave|thick fog|the flood|a cold front",
        "the coast road|the harbour|the valley|the forecast|the river bank|the ferry",
    ),
    "science": (
        0.0,
        1.2,
        "a new telescope|the comet|a fossil find|the lab|a field study|the probe",
        "an old theory|the star map|the data|the experiment|the journal|the museum",
    ),
    "sport": (
        0.2,
        0.7,
        "the home side|a late goal|the referee|the relay team|the coach|extra time",
        "the cup final|the league table|the record|the derby|the season|the stadium",
    ),
    "food": (
        -0.6,
        0.8,
        "the bakery|a soup recipe|the night market|sourdough|the harvest|a noodle bar",
        "the menu|breakfast|the cook-off|the kitchen|the picnic|the tasting",
    ),
    "council": (
        -0.3,
        1.5,
        "the council|a budget vote|the petition|the mayor|a leaked memo|the inquiry",
        "the tram plan|the library|the election|the tax rise|the new bridge|the hearing",
    ),
    "music": (
        -0.1,
        1.0,
        "the brass band|a new album|the choir|an encore|the drummer|the orchestra",
        "the festival|the charts|the tour|opening night|the playlist|the concert hall",
    ),
}
_OPENERS = {
    "Breaking: ": 0.9,
    "Please share: ": 0.6,
    "Watch: ": 0.4,
    "Update: ": 0.1,
    "Looks like ": 0.0,
    "Today ": 0.0,
    "Apparently ": -0.1,
    "I think ": -0.3,
    "Once again ": -0.4,
    "Hmm, ": -0.5,
}
_DOINGS = "changes delays saves upsets transforms threatens revives overshadows reaches ends"
_VERBS = pl.Series(_DOINGS.split())
_SUBJECTS = pl.Series([phrase for topic in _TOPICS.values() for phrase in topic[2].split("|")])
_OBJECTS = pl.Series([phrase for topic in _TOPICS.values() for phrase in topic[3].split("|")])
_PHRASES = len(_SUBJECTS) // len(_TOPICS)
# Invented places and tags give the vocabulary the long tail that real text has.
_SYLLABLES = "vel mor quin zan tol bri oss ule dra fen gor hal ith jun kes lum nor pel ryn sab"
_COINED = pl.Series(map("".join, product(_SYLLABLES.split(), repeat=3))).shuffle(0)


@dataclass(frozen=True)
class Wording:
    """What each of a run of posts is about, and how it opens."""

    topic: Numbers
    opener: Numbers

    @classmethod
    def choose(cls, authors: Numbers, rng: np.random.Generator) -> "Wording":
        usual = rng.random(len(authors)) < 0.7
        topic = np.where(usual, authors, rng.integers(len(_TOPICS), size=len(authors)))
        return cls(topic % len(_TOPICS), rng.integers(len(_OPENERS), size=len(authors)))

    @property
    def topics(self) -> pl.Series:
        return pl.Series(list(_TOPICS)).gather(self.topic)

    @property
    def appeal(self) -> NDArray[np.float64]:
        by_topic = np.array([topic[0] for topic in _TOPICS.values()])
        by_opener = np.array(list(_OPENERS.values()))
        return np.asarray(np.exp(by_topic[self.topic] + by_opener[self.opener]))

    @property
    def stickiness(self) -> NDArray[np.float64]:
        return np.array([topic[1] for topic in _TOPICS.values()])[self.topic]

    def texts(self, mentionable: Numbers, rng: np.random.Generator) -> pl.Series:
        count = len(self.topic)

        def on_topic(phrases: pl.Series) -> pl.Series:
            return phrases.gather(self.topic * _PHRASES + rng.integers(_PHRASES, size=count))

        def coined() -> pl.Series:
            return _COINED.gather((len(_COINED) ** rng.random(count)).astype(np.int64))

        def sometimes(share: float, words: pl.Series) -> pl.Expr:
            return pl.when(pl.Series(rng.random(count) < share)).then(words)

        pieces = [
            pl.Series(list(_OPENERS)).gather(self.opener) + on_topic(_SUBJECTS),
            _VERBS.gather(rng.integers(len(_VERBS), size=count)),
            on_topic(_OBJECTS),
            "in " + coined().str.to_titlecase(),
            sometimes(0.5, "#" + coined()),
            sometimes(0.15, "@" + handles(rng.choice(mentionable, count))),
            sometimes(0.3, "https://example.org/" + coined()),
        ]
        return pl.select(pl.concat_str(pieces, separator=" ", ignore_nulls=True)).to_series()
