"""The paper's content features: TF-IDF, and topics by latent Dirichlet allocation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cascadence.base.compiled import Floats, Integers, kernel, uniform
from cascadence.popularity.tokens import Words

TOPICS = 50
_MOST_WORDS = 50_000
_MOST_TOKENS = 300_000
_SWEEPS = 40
_MESSAGE_PRIOR, _TOPIC_PRIOR = 0.1, 0.2
# A word in a larger share of the messages says nothing of their topic, in any language.
_COMMON_SHARE = 0.1


@dataclass(frozen=True)
class Content:
    vocabulary: np.ndarray
    """Hashes of the commonest words that two or more messages use, rising."""
    rarity: np.ndarray
    """Each word's smoothed inverse document frequency."""
    topics: np.ndarray
    """How often each word was assigned to each topic."""

    @classmethod
    def fit(cls, words: Words, distinct: Integers, seed: int) -> "Content":
        """Topics come from the ``distinct`` messages, since retweets would make one each."""
        every = np.unique(words.tokens)
        spread = np.bincount(_counts(words, every).indices, minlength=len(every))
        common = np.argsort(-spread, kind="stable")[:_MOST_WORDS]
        kept = np.sort(common[spread[common] > 1])
        vocabulary, spread = every[kept], spread[kept]

        sample = words.take(distinct)
        stride = max(1, -(-len(sample.tokens) // _MOST_TOKENS))
        counts = _counts(words.take(distinct[::stride]), vocabulary)
        counts.data[spread[counts.indices] > max(_COMMON_SHARE * len(words), 20)] = 0
        counts.eliminate_zeros()
        topics = np.zeros((len(vocabulary), TOPICS), np.float32)
        _sample_topics(
            counts.indptr.astype(np.int64),
            counts.indices.astype(np.int64),
            np.full(counts.nnz, -1),
            np.zeros_like(topics),
            topics,
            np.zeros((4, TOPICS), np.float32),
            np.uint64(seed % 2**64),
        )
        return cls(vocabulary, np.log((1 + len(words)) / (1 + spread)) + 1, topics)

    def describe(self, words: Words) -> tuple[Any, Floats]:
        """Each message's TF-IDF vector, of length 1, and its share of each topic."""
        counts = _counts(words, self.vocabulary)
        uses = self.topics.sum(axis=1, keepdims=True)
        shares = counts @ (self.topics / np.maximum(uses, 1)) + _MESSAGE_PRIOR / TOPICS
        counts.data *= self.rarity[counts.indices]
        counts.data /= np.sqrt((counts * counts).sum(axis=1)).repeat(np.diff(counts.indptr))
        return counts, shares / shares.sum(axis=1, keepdims=True)


def _counts(words: Words, vocabulary: Integers) -> Any:
    from scipy.sparse import csr_array

    places = np.searchsorted(vocabulary, words.tokens)
    known = np.append(vocabulary, -1)[places] == words.tokens
    starts = np.append(0, known.cumsum())[words.starts]
    counts = csr_array((np.ones(starts[-1]), places[known], starts), (len(words), len(vocabulary)))
    counts.sum_duplicates()
    return counts


@kernel
def _sample_topics(
    starts: Integers,
    words: Integers,
    assigned: Integers,
    topics: np.ndarray,
    summed: np.ndarray,
    scratch: np.ndarray,
    key: np.uint64,
) -> None:
    """Collapsed Gibbs sampling, summed over its second half."""
    sizes, inverse, mix, odds = scratch[0], scratch[1], scratch[2], scratch[3]
    smoothing = _TOPIC_PRIOR * max(len(topics), 1)
    inverse[:] = 1 / smoothing
    for sweep in range(_SWEEPS):
        for message in range(len(starts) - 1):
            mix[:] = _MESSAGE_PRIOR
            for at in range(starts[message], starts[message + 1] if sweep else 0):
                mix[assigned[at]] += 1
            for at in range(starts[message], starts[message + 1]):
                uses, topic = topics[words[at]], assigned[at]
                if topic >= 0:
                    uses[topic] -= 1
                    mix[topic] -= 1
                    sizes[topic] -= 1
                    inverse[topic] = 1 / (sizes[topic] + smoothing)
                total = np.float32(0)
                for other in range(TOPICS):
                    total += (uses[other] + np.float32(_TOPIC_PRIOR)) * inverse[other] * mix[other]
                    odds[other] = total
                drawn = np.float32(uniform(key, sweep * len(words) + at) * total)
                topic = 0
                for other in range(TOPICS - 1):
                    topic += odds[other] < drawn
                assigned[at] = topic
                summed[words[at], topic] += sweep >= _SWEEPS // 2
                uses[topic] += 1
                mix[topic] += 1
                sizes[topic] += 1
                inverse[topic] = 1 / (sizes[topic] + smoothing)
