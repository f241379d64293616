"""What a batch shows about who passed a post on, with its recorded parents unseen.

Reconstruction looks back on a cascade, so clues look both ways in time: a burst just after a
reshare is evidence that it was passed on. A clue that the data lacks is zero, beside a flag.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cascadence.base.compiled import Flags, Floats, Integers
from cascadence.corpus.cascades import Cascades
from cascadence.formats.schema import COUNTS
from cascadence.trees.chances import Listed
from cascadence.trees.fading import fading_steps, sum_earlier, sum_later
from cascadence.trees.learned.excitation import excited_share
from cascadence.trees.learned.timescales import RATES

Singles = NDArray[np.float32]

# The tables of clues that enter the odds linearly, and their widths.
LINEAR_CLUES = {
    "as_known_source": 4,
    "as_known_child": 2,
    "as_source": 5,
    "as_child": 9,
    "of_pairs": 13,
}
# The network has seen few cascades above this size. A larger one is shown to it as if thinned to
# this size, which changes neither its indirect share nor what any one reshare passes on.
_FAMILIAR_SIZE = 2000
_AUDIENCE_POWER = 0.75
_ONE_COLUMN = np.zeros(len(RATES), np.int64)


@dataclass(frozen=True)
class Clues:
    position: Integers
    seconds: Floats
    steps: Floats
    thinning: Floats
    """The share of its cascade that the clues of each event stand for."""
    events: Singles
    """The network's input, with a row for each event."""
    own: Integers
    """The account's previous reshare in the cascade, or -1."""
    as_known_source: Singles
    as_known_child: Singles
    """Clues from the account's history to its pull, and to its taking posts from resharers."""
    as_source: Singles
    """Follow clues to an event's pull. This and the rest are empty without follow edges."""
    as_child: Singles
    """Follow clues to whether a reshare came through another."""
    followers: Integers
    followed: Integers
    """With ``followers``, the pairs of reshares where the later account follows the earlier."""
    of_pairs: Singles

    def first(self, events: int) -> "Clues":
        pairs = int(np.searchsorted(self.followers, events))
        ends = {"followers": pairs, "followed": pairs, "of_pairs": pairs}
        return Clues(**{name: rows[: ends.get(name, events)] for name, rows in vars(self).items()})


def find_clues(batch: Cascades, history: Floats) -> Clues:
    """``history`` holds the totals of each event's account, as :class:`History` recalls them."""
    steps = fading_steps(batch.seconds, batch.position, RATES)
    thinning = batch.spread(np.minimum(_FAMILIAR_SIZE / batch.sizes, 1.0))
    columns = [
        clue for find in (_timing, _audiences, _accounts) for clue in find(batch, steps, thinning)
    ]
    previous = batch.previous
    own = np.where((previous >= 0) & (batch.position[previous] > 0), previous, -1)
    linear = (*_history(history), *_follows(batch, thinning))
    return Clues(
        batch.position,
        batch.seconds,
        steps,
        thinning,
        _table(columns),
        own,
        *linear,
    )


def _table(columns: list[np.ndarray]) -> Singles:
    return np.ascontiguousarray(np.array(columns, np.float32).T)


def _log(values: np.ndarray, plus: float = 1.0) -> Singles:
    logs: Singles = np.log(values.astype(np.float32) + np.float32(plus))
    return logs


def _total(batch: Cascades, values: np.ndarray) -> Floats:
    """For each event, the sum over its cascade."""
    return batch.spread(np.add.reduceat(values, batch.roots, dtype=float))


def _around(values: np.ndarray, steps: Floats) -> tuple[Floats, Floats]:
    """The faded sums before and after each event, with a row for each rate."""
    column = values.astype(float).reshape(-1, 1)
    return sum_earlier(column, _ONE_COLUMN, steps).T, sum_later(column, _ONE_COLUMN, steps).T


def _timing(batch: Cascades, steps: Floats, thinning: Floats) -> list[np.ndarray]:
    seconds, position, size = batch.seconds, batch.position, batch.spread(batch.sizes)
    before, after = (_log(sums[:-1], 0.5) for sums in _around((position > 0) * thinning, steps))
    gap_before = np.where(position > 0, np.diff(seconds, prepend=0.0) / thinning, 1e6)
    # Reshares straight from the original only ever slow down, so any rise is a sign of others.
    rises = [
        np.maximum(after[k] - before[k] - 0.5, 0) * (seconds * RATES[k] > 1) for k in (1, 2, 3)
    ]
    quantiles = (batch.roots + batch.sizes * tenths // 10 for tenths in (1, 5, 9))
    return [
        _log(seconds, 10),
        _log(position * thinning),
        _log(size * thinning),
        position / size,
        _log(gap_before),
        _log(np.roll(gap_before, -1)),
        *before,
        *(after - before),
        *(np.sqrt(_total(batch, rise) / size) for rise in rises),
        *(batch.spread(_log(seconds[rows], 10)) for rows in quantiles),
    ]


def _audiences(batch: Cascades, steps: Floats, thinning: Floats) -> list[np.ndarray]:
    reshare = batch.position > 0
    followers = batch.counts("followers")
    counted = _total(batch, reshare & (followers > 0)) > 0
    filled = batch.filled("followers")
    audience = _log(filled) - 5
    author = followers[batch.roots]
    author_known = batch.spread(author > 0)
    author_audience = np.nan_to_num(
        _log(batch.spread(author) * thinning ** (1 / _AUDIENCE_POWER)) - 10
    )
    pull = np.where(reshare, (filled + 50) ** _AUDIENCE_POWER * thinning, 0)
    around = _around(pull, steps)
    before, after = (_log(sums[1:5], 30) - 6 for sums in around)
    excited = excited_share(batch.offsets, batch.seconds, pull, around[0].T)
    of_resharers: list[np.ndarray] = [
        np.ones(len(batch)),
        audience,
        np.maximum(audience - 3, 0),
        *before,
        *after[:2],
        _log(_total(batch, pull), 30) - 8,
        author_known * np.tanh((_log(_total(batch, pull), 30) - 7 - 0.7 * author_audience) / 3),
    ]
    others = [_log(batch.counts(name)) - 6 for name in COUNTS[1:]]
    return [
        author_known,
        author_audience * author_known,
        *(_log(share, 0.01) - _log(1 - share, 0.01) for share in excited),
        *(counted * column for column in of_resharers),
        *(counted * np.nan_to_num(column) for column in others),
    ]


def _accounts(batch: Cascades, steps: Floats, thinning: Floats) -> list[np.ndarray]:
    previous, seconds, accounts = batch.previous, batch.seconds, batch.accounts
    repeats = previous >= 0
    since_own = np.where(repeats, seconds - seconds[previous], np.inf)
    until_own = np.full(len(batch), np.inf)
    until_own[previous[repeats]] = since_own[repeats]
    before, after = _around(repeats * thinning, steps)
    return [
        repeats,
        np.isfinite(until_own),
        np.maximum(14 - _log(since_own), 0),
        np.maximum(14 - _log(until_own), 0),
        repeats & (previous[previous] >= 0),
        (accounts >= 0) & (accounts == batch.spread(accounts[batch.roots])),
        np.sqrt(_total(batch, repeats) / batch.spread(batch.sizes)),
        _log(before[2]),
        _log(after[2]),
    ]


def _history(totals: Floats) -> tuple[Singles, Singles]:
    cascades, passed_on, indirect = totals.T
    seen, typical = _log(cascades), passed_on / (cascades + 0.5)
    return _table([seen, typical, np.sqrt(typical), seen * np.sqrt(typical)]), _table(
        [cascades / (cascades + 1), indirect / (cascades + 1)]
    )


def _follows(
    batch: Cascades, thinning: Floats
) -> tuple[Singles, Singles, Integers, Integers, Singles]:
    starts, sources = batch.followed
    children = Listed(starts, sources, np.empty(0)).children()
    if not len(sources):
        empty = np.empty((0, 0), np.float32)
        return empty, empty, children, sources, empty

    def count(rows: Integers, weights: Floats | Flags | None = None) -> Floats:
        return np.bincount(rows, weights, len(batch)).astype(float)

    author = batch.spread(batch.accounts[batch.roots])
    follows_author = count(children, batch.accounts[sources] == author[sources]) > 0
    options, size = np.diff(starts), batch.spread(batch.sizes)
    # How complete the edges are decides what an edge, and the lack of one, means.
    coverage = (_total(batch, options > 0) + 1) / (size + 1) - 0.5
    author_coverage = (_total(batch, follows_author) + 0.5) / (size + 1) - 0.25
    has_edges = _total(batch, options) > 0
    between = batch.position[sources] > 0
    children, sources = children[between], sources[between]
    delay = batch.seconds[children] - batch.seconds[sources]
    fans = _log(count(sources))
    counted = _total(batch, batch.counts("followers") > 0) > 1
    audience = counted * (_log(batch.filled("followers")) - 6) / 3
    repeats = batch.previous >= 0
    as_source = [
        fans,
        _log(count(sources, ~follows_author[children] / options[children])),
        _log(count(sources, np.exp(-delay / 1800) / options[children])),
        repeats * has_edges,
        audience * has_edges,
    ]
    as_child = [
        np.ones(len(batch)),
        coverage,
        author_coverage,
        follows_author,
        follows_author * coverage,
        follows_author * author_coverage,
        count(children) > 0,
        repeats,
        audience,
    ]
    of_pairs = [
        np.ones(len(sources)),
        coverage[children],
        author_coverage[children],
        follows_author[children],
        (follows_author * author_coverage)[children],
        _log(options[children], 0),
        fans[sources] - 2,
        (_log((batch.position * thinning)[children], 0) - 5) / 2,
        (_log(delay, 60) - 8) / 2,
        audience[sources],
        audience[children],
        np.diff(children, append=-1) != 0,
        repeats[children],
    ]
    return (
        _table(as_source),
        _table(as_child) * has_edges[:, None],
        children,
        sources,
        _table(of_pairs),
    )
