"""Generated corpora as tables, whole or in chunks."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cascadence.base.errors import require_at_least
from cascadence.base.files import PathLike, writing_errors
from cascadence.base.progress import progress
from cascadence.formats.schema import TIME
from cascadence.synthetic.accounts import Accounts, Numbers, handles, labels
from cascadence.synthetic.spreading import spread
from cascadence.synthetic.wording import Wording

START = datetime(2024, 3, 4, tzinfo=UTC)

_CHUNK_EVENTS = 1_000_000


@dataclass(frozen=True)
class Recipe:
    """What to generate. The same recipe always gives the same rows."""

    events: int = 20_000
    """Posts and reshares together, exactly."""
    accounts: int | None = None
    """By default, a quarter as many as events. Not all of them take part."""
    seed: int = 0
    days: float = 42
    """Length of the period, which starts on Monday 4 March 2024."""
    reshares_per_post: float = 4
    """Roughly. Most posts get none, and a few get hundreds of times as many."""
    follows_each: float = 20
    """Roughly the mean number of accounts that one follows."""
    recorded: float = 0
    """The share of reshares whose true parent is also given as ``parent``."""
    text: bool = True
    """Whether events have ``text`` and ``name``."""

    def __post_init__(self) -> None:
        require_at_least("events", self.events, 1)
        require_at_least("accounts", self.population, 2)
        require_at_least("days", self.days, 0.01)
        require_at_least("reshares_per_post", self.reshares_per_post, 0)
        require_at_least("follows_each", self.follows_each, 1)

    @property
    def population(self) -> int:
        return max(self.events // 4, 50) if self.accounts is None else self.accounts

    def stream(self, number: int) -> np.random.Generator:
        return np.random.default_rng([self.seed % 2**64, number])


class Generated(NamedTuple):
    events: pl.DataFrame
    follows: pl.DataFrame


def generate(
    events: int = Recipe.events, accounts: int | None = None, seed: int = 0, **options: Any
) -> Generated:
    """Invent a corpus: posts spreading over a heavy-tailed follow graph, with a daily rhythm.

    ``options`` are the other fields of :class:`Recipe`. Besides the standard columns, events carry
    ``topic`` and ``true_parent``. The follow graph is complete: ``followers`` and ``friends``
    count its edges. Most resharers follow their parent's account; the rest came by search.

    >>> events, follows = generate(500, seed=1)
    >>> events.height, follows.columns
    (500, ['follower', 'followee'])
    """
    recipe = Recipe(events, accounts, seed, **options)
    people = _accounts(recipe)
    table = pl.concat(_chunks(recipe, people)).sort("time", maintain_order=True)
    return Generated(table, pl.concat(people.follows()))


def write_generated(folder: PathLike, events: int, *, follows: bool = True, **options: Any) -> None:
    """Write :func:`generate`'s rows as Parquet files under ``events/`` and ``follows/``.

    About a million events are held at a time. Each file has whole cascades from the whole period.
    """
    recipe = Recipe(events, **options)
    people = _accounts(recipe)
    tables = {"events": _chunks(recipe, people)} | (
        {"follows": people.follows()} if follows else {}
    )
    with writing_errors(folder):
        for name, chunks in tables.items():
            Path(folder, name).mkdir(parents=True)
            for number, chunk in enumerate(chunks):
                chunk.write_parquet(Path(folder, name, f"{number:05}.parquet"), compression="lz4")


def moments(seconds: Numbers) -> pl.Series:
    """Times, from whole seconds since the start of the period."""
    return pl.Series((seconds + int(START.timestamp())) * 1_000_000).cast(TIME)


def _accounts(recipe: Recipe) -> Accounts:
    return Accounts(recipe.population, recipe.follows_each, recipe.stream(0))


def _chunks(recipe: Recipe, accounts: Accounts) -> Iterator[pl.DataFrame]:
    done = 0
    with progress("Generating", recipe.events) as advance:
        while done < recipe.events:
            chunk = _chunk(recipe, accounts, done)
            done += chunk.height
            advance(chunk.height)
            yield chunk


def _chunk(recipe: Recipe, accounts: Accounts, done: int) -> pl.DataFrame:
    rng, wanted = recipe.stream(done + 1), recipe.events - done
    posts = int(1.2 * min(wanted, _CHUNK_EVENTS) / (1 + recipe.reshares_per_post)) + 20
    authors = rng.permutation(accounts.authors(posts, rng))
    wording = Wording.choose(authors, rng)
    events = spread(accounts, authors, wording, recipe.reshares_per_post, recipe.days, rng)

    # Parents stay ahead of their children, so the last cascade can be cut anywhere.
    order = np.argsort(events.post, kind="stable")
    number = np.empty_like(order)
    number[order] = np.arange(len(order)) + done
    rows = order[:wanted]
    post, account, parent = events.post[rows], events.account[rows], events.parent[rows]
    reshare = pl.Series(parent >= 0)
    table = pl.select(
        id=labels("e", number[rows]),
        user=labels("u", account),
        time=moments(events.seconds[rows]),
        root=labels("e", number[:posts]).gather(post),
        followers=accounts.followers[account],
        friends=accounts.friends[account],
        posts=accounts.posts[account],
        topic=wording.topics.gather(post),
        true_parent=pl.when(reshare).then(labels("e", number[parent])),
    )
    if recipe.recorded:
        known = pl.Series(rng.spawn(1)[0].random(len(rows)) < recipe.recorded)
        table = table.with_columns(parent=pl.when(known).then("true_parent"))
    if recipe.text:
        texts = wording.texts(authors, rng)
        both = pl.concat([texts, "RT @" + handles(authors) + ": " + texts])
        table = table.with_columns(
            text=both.gather(post + posts * (parent >= 0)), name=handles(account)
        )
    return table
