"""One pass over text in any script: its words, whom it names, and how it is written.

Words become hashes that are the same in every release, since models store them.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from cascadence.base.compiled import Integers, Keys, kernel, scramble

_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# The class of a character is the last pattern that it matches.
_CLASSES = {
    "punctuation": r"(?s).",
    "spaces": r"\s",
    "line_breaks": r"\n",
    "questions": r"[?？¿]",
    "exclamations": r"[!！]",
    "ellipses": r"…",
    "hashtags": r"[#＃]",
    "mentions": r"[@＠]",
    "symbols": r"\p{So}",
    "unspaced": f"[{_UNSPACED_SCRIPTS}]",
    "letters": r"[\p{L}\p{M}_--\x{FE0F}" + _UNSPACED_SCRIPTS + "]",
    "capitals": r"\p{Lu}",
    "digits": r"\p{Nd}",
}
STYLE = (*_CLASSES, "links", "opens_with_mention")
_HASH, _AT, _SYMBOL, _UNSPACED, _LETTER, _LINKS, _OPENS = map(
    STYLE.index,
    ("hashtags", "mentions", "symbols", "unspaced", "letters", *STYLE[-2:]),
)

KEYS = ("named", "mention", "second_mention", "host", "wording")
_NAMED, _MENTION, _SECOND_MENTION, _HOST, _WORDING = range(len(KEYS))

_MOST_WORDS = 120
_CHARACTERS = 0x20000
_OPENING_WORDS = 7
_PRIME = np.uint64(0x100000001B3)
_RT, _MT = (
    np.uint64((ord(first) * int(_PRIME) ^ ord("t")) * int(_PRIME) % 2**64) for first in "rm"
)


@dataclass(frozen=True)
class Words:
    """Message ``m`` has ``tokens[starts[m]:starts[m + 1]]``."""

    tokens: Integers
    starts: Integers

    def __len__(self) -> int:
        return len(self.starts) - 1

    def slice(self, start: int, stop: int) -> "Words":
        starts = self.starts[start : stop + 1]
        return Words(self.tokens[starts[0] : starts[-1]], starts - starts[0])

    def take(self, rows: Integers) -> "Words":
        lengths = self.starts[rows + 1] - self.starts[rows]
        starts = np.append(0, lengths.cumsum())
        places = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        return Words(self.tokens[places], starts)

    @classmethod
    def none(cls) -> "Words":
        return cls(np.empty(0, np.uint32), np.zeros(1, np.int64))

    @classmethod
    def join(cls, parts: "list[Words]") -> "Words":
        lengths = np.concatenate([np.diff(part.starts) for part in parts])
        return cls(np.concatenate([part.tokens for part in parts]), np.append(0, lengths.cumsum()))


@dataclass(frozen=True)
class Reading:
    words: Words
    """Lower-cased words, tags, handles, emoji and links' hosts; pairs of characters in scripts
    that have no spaces. Retweet markers and the end of a long text are left out."""
    keys: dict[str, Keys]
    """By ``KEYS``, 0 for none. ``named`` follows the last retweet marker, and ``wording`` stands
    for the first words after that."""
    style: Integers
    """Counts, in the order of ``STYLE``."""

    def slice(self, start: int, stop: int) -> "Reading":
        keys = {name: keys[start:stop] for name, keys in self.keys.items()}
        return Reading(self.words.slice(start, stop), keys, self.style[start:stop])


@cache
def _alphabet() -> tuple[Integers, Integers]:
    """The class and the lower case of each character."""
    points = np.arange(_CHARACTERS, dtype=np.uint32)
    points[0xD800:0xE000] = ord(" ")
    characters = pl.Series([points.tobytes().decode("utf-32-le")]).str.split("").explode()
    matches = characters.to_frame("c").select(
        **{name: pl.col("c").str.contains(pattern) for name, pattern in _CLASSES.items()}
    )
    classes = np.zeros(_CHARACTERS, np.uint8)
    for number, matched in enumerate(matches):
        classes[matched.to_numpy()] = number
    capitals = matches["capitals"]
    lowered = characters.filter(capitals).str.to_lowercase().str.head(1)
    points[capitals.to_numpy()] = _code_points(lowered)
    return classes, points


def _code_points(texts: pl.Series) -> Integers:
    return np.frombuffer(texts.str.join("").item().encode("utf-32-le"), np.uint32)


def read_text(texts: pl.Series) -> Reading:
    """Null reads as an empty text.

    >>> words = read_text(pl.Series(["RT @ann: Good NEWS!", "good news", "好消息"])).words
    >>> words.starts.tolist(), bool((words.tokens[:2] == words.tokens[2:4]).all())
    ([0, 2, 4, 7], True)
    """
    points = _code_points(texts)
    ends = texts.str.len_chars().fill_null(0).to_numpy().cumsum(dtype=np.int64)
    tokens, starts = np.empty(len(points), np.uint32), np.zeros(len(texts) + 1, np.int64)
    keys = np.zeros((len(KEYS), len(texts)), np.uint64)
    style = np.zeros((len(texts), len(STYLE)), np.int32)
    _read(points, ends, *_alphabet(), tokens, starts, keys, style)
    words = Words(tokens[: starts[-1]].copy(), starts)
    return Reading(words, dict(zip(KEYS, keys, strict=True)), style)


def handle_keys(handles: pl.Series) -> Keys:
    """The key that a mention of each handle gets; 0 for what cannot be mentioned."""
    bare = pl.first().str.strip_prefix("@")
    mentions = handles.to_frame().select(pl.when(bare.str.contains(r"^[\w.-]+$")).then("@" + bare))
    return read_text(mentions.to_series()).keys["mention"]


@kernel
def _read(
    points: Integers,
    ends: Integers,
    classes: Integers,
    lower: Integers,
    tokens: Integers,
    starts: Integers,
    keys: Keys,
    style: Integers,
) -> None:
    at = count = 0
    for row in range(len(ends)):
        begin, end = at, ends[row]
        previous = paired = np.uint64(0)
        opening = 0
        while at < end:
            start = at
            kind = classes[points[at] % _CHARACTERS]
            style[row, kind] += 1
            word = np.uint64(lower[points[at] % _CHARACTERS]) * _PRIME
            at += 1
            if kind == _UNSPACED:
                word, paired = word + paired * _PRIME, word
            else:
                paired = np.uint64(0)
                if kind < _HASH:
                    continue
            linked = False
            while at < end and kind != _SYMBOL and kind != _UNSPACED:
                point = points[at] % _CHARACTERS
                joined = at + 1 < end and classes[points[at + 1] % _CHARACTERS] >= _LETTER
                if classes[point] >= _LETTER or (kind == _AT and classes[point] == _UNSPACED):
                    style[row, classes[point]] += not linked
                elif point == 58 and at + 2 < end and points[at + 1] == 47 and not linked:  # "://"
                    linked, word = True, _PRIME
                    at += 2
                elif not ((linked or kind == _AT) and 45 <= point <= 46 and joined):  # "-" or "."
                    break
                word = (word ^ np.uint64(lower[point])) * _PRIME
                at += 1
            key = scramble(word)
            marker = previous in (_RT, _MT)
            previous = word
            if linked:
                while at < end and 32 < points[at] < 127:
                    at += 1
                style[row, _LINKS] += 1
                keys[_HOST, row] = key
            elif kind <= _AT and at == start + 1:
                continue
            elif kind == _AT and marker:
                keys[_NAMED, row], keys[_WORDING, row] = key, np.uint64(0)
                count, opening = count - 1, 0
                continue
            elif kind == _AT:
                style[row, _OPENS] += start == begin
                keys[_MENTION if keys[_MENTION, row] == 0 else _SECOND_MENTION, row] = key
            elif opening < _OPENING_WORDS:
                keys[_WORDING, row] = scramble(keys[_WORDING, row] + key)
                opening += 1
            tokens[count] = key >> np.uint64(32)
            count += count - starts[row] < _MOST_WORDS
        starts[row + 1] = count
