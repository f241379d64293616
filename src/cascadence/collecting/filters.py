"""Which cascades a watch keeps."""

import re
import unicodedata
from collections.abc import Collection

from cascadence.base.errors import SettingError

# Thai, Lao, Myanmar, Khmer, Chinese and Japanese put no spaces between words, and Korean joins
# particles to them.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W{_UNSPACED}]"


class Filter:
    """A post passes if it has any of the words, and is by any of the authors (DIDs).

    >>> rain = Filter(["rain", "洪水"], [])
    >>> [rain.accepts_text(text) for text in ("More #RAIN!", "a train", "大洪水です")]
    [True, False, True]
    """

    def __init__(self, words: Collection[str], authors: Collection[str]) -> None:
        if not all(word.strip() for word in words):
            raise SettingError("--word cannot be empty. Give a word or a phrase.")
        self.words, self.authors = words, frozenset(authors)
        self.is_open = not (words or authors)
        self._pattern = re.compile("|".join(map(_whole, words)))

    def accepts_text(self, text: str) -> bool:
        return not self.words or self._pattern.search(_fold(text)) is not None

    def accepts_author(self, uri: str) -> bool:
        return not self.authors or uri.removeprefix("at://").partition("/")[0] in self.authors


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _whole(phrase: str) -> str:
    phrase = _fold(phrase).strip()
    first, rest = re.escape(phrase[0]), r"\s+".join(map(re.escape, re.split(r"\s+", phrase[1:])))
    # The letter comes before its look-behind, which lets the search skip ahead to candidates.
    before = rf"(?<!{_LETTER}.)" if re.match(_LETTER, phrase[0]) else ""
    after = rf"(?!{_LETTER})" if re.match(_LETTER, phrase[-1]) else ""
    return first + before + rest + after
