"""A Bluesky post's cascade: each repost's time and the repost it came through.

Both facts are in the repost's record. The backlink index lists those records; for any that it
lacks, Bluesky lists the accounts, and each account's own server is searched.
"""

import logging
from collections.abc import Callable
from contextlib import suppress

import polars as pl

from cascadence.base.errors import InputError
from cascadence.collecting.addresses import PostAddress
from cascadence.collecting.bluesky_api import (
    CLOCK_SKEW,
    PROFILES,
    BlueskyApi,
    Post,
    Record,
    chunks,
    is_plausible,
    says_gone,
)
from cascadence.collecting.bluesky_follows import follows_among
from cascadence.collecting.client import Client, Refusal
from cascadence.collecting.data_servers import find_repost
from cascadence.collecting.public_https import UnsafeAddress
from cascadence.collecting.replies import events_in, finished
from cascadence.collecting.result import Haul, Ledger
from cascadence.collecting.services import ServiceError
from cascadence.formats.clocks import bluesky_time
from cascadence.formats.platforms.bluesky import API, POST
from cascadence.formats.schema import COUNTS, EVENTS

Wanted = tuple[str, str, str | None]
"""A post, an account that reposted it, and the record's key if that is known."""


class BlueskyCollector:
    def __init__(self, client: Client, ledger: Ledger) -> None:
        self._client, self._ledger = client, ledger
        self._api = BlueskyApi(client, ledger)
        self._index_is_up = True

    def events(self, address: PostAddress, quotes: bool) -> Haul:
        post = self._api.post(f"at://{self._api.did(address.actor)}/{POST}/{address.key}")
        posts = self._with_quotes(post) if quotes else [post]
        reposts = self._reposts([post for post in posts if post.repost_count != 0])
        originals = events_in(posts, API, self._ledger)
        if originals.filter(id=post.uri).is_empty():
            raise InputError(f"The record of {post.uri} cannot be read. Choose another post.")
        events = pl.concat([originals, events_in(_dated(reposts, originals), API, self._ledger)])
        return Haul(post.uri, finished(self._with_profiles(events, posts)), post.repost_count)

    def follows(self, events: pl.DataFrame) -> pl.DataFrame:
        return follows_among(self._api, dict(events["user", "friends"].rows()))

    def _with_quotes(self, post: Post) -> list[Post]:
        def quotes_of(quoted: Post) -> list[Post]:
            found: list[Post] = []
            with self._api.surviving():
                found.extend(self._api.quotes(quoted.uri))
            return found

        posts, newest = {post.uri: post}, [post]
        while quoted := [post for post in newest if post.quote_count != 0]:
            lists = self._client.each(quotes_of, quoted, "Listing quotes")
            fresh = {q.uri: q for found in lists for q in found if q.uri not in posts}
            posts |= fresh
            newest = list(fresh.values())
        return list(posts.values())

    def _reposts(self, posts: list[Post]) -> list[Record]:
        indexed = self._list(self._indexed, posts, "Listing reposts")
        found = self._fetch(indexed)
        held = {post.uri: 0 for post in posts}
        for (uri, _), record in found.items():
            held[uri] += isinstance(record, Record)
        short = [p for p in posts if p.repost_count is None or held[p.uri] < p.repost_count]
        listed = self._list(self._listed, short, "Listing reposters")
        found |= self._fetch([wanted for wanted in listed if wanted[:2] not in found])
        self._ledger.shortfalls += [why for why in found.values() if isinstance(why, str)]
        return [record for record in found.values() if isinstance(record, Record)]

    def _list(
        self, source: Callable[[Post], list[Wanted]], posts: list[Post], label: str
    ) -> list[Wanted]:
        return [wanted for found in self._client.each(source, posts, label) for wanted in found]

    def _indexed(self, post: Post) -> list[Wanted]:
        found: list[Wanted] = []
        try:
            if self._index_is_up:
                found.extend((post.uri, *link) for link in self._api.backlinks(post.uri))
        except ServiceError as error:
            self._index_is_up = False
            logging.getLogger("cascadence").info("%s Using the slower, official route.", error)
        return found

    def _listed(self, post: Post) -> list[Wanted]:
        found: list[Wanted] = []
        with self._api.surviving():
            found.extend((post.uri, did, None) for did in self._api.reposters(post.uri))
        return found

    def _fetch(self, wanted: list[Wanted]) -> dict[tuple[str, str], Record | str]:
        """For each post and account, the earliest repost, or the reason why there is none."""
        wanted = sorted(set(wanted))
        found: dict[tuple[str, str], Record | str] = {}
        outcomes = self._client.each(lambda one: self._record(*one), wanted, "Reading reposts")
        for (uri, did, _), outcome in zip(wanted, outcomes, strict=True):
            if not isinstance(found.get((uri, did)), Record):
                found[uri, did] = outcome
        return found

    def _record(self, post: str, did: str, key: str | None) -> Record | str:
        denied = False
        if key:
            with suppress(ServiceError):
                if record := self._api.repost(did, post, key):
                    return record
                denied = True
        try:
            return find_repost(self._client, did, post, key) or "deleted"
        except ServiceError as error:
            if denied or (isinstance(error, Refusal) and says_gone(error)):
                return "deleted"
            return "unsafe" if isinstance(error, UnsafeAddress) else "unanswered"

    def _with_profiles(self, events: pl.DataFrame, posts: list[Post]) -> pl.DataFrame:
        dids = events["user"].unique().sort().to_list()
        batches = self._client.each(self._api.profiles, chunks(dids, PROFILES), "Reading profiles")
        profiles = {profile.did: profile for batch in batches for profile in batch}
        self._ledger.shortfalls += ["without_profile" for did in dids if did not in profiles]
        profiles = {post.author.did: post.author for post in posts} | profiles
        hidden = [did for did, profile in profiles.items() if profile.is_hidden]
        self._ledger.shortfalls += ["hidden"] * len(hidden)
        accounts = pl.DataFrame(
            [
                (did, p.handle, p.followers_count, p.follows_count, p.posts_count)
                for did, p in profiles.items()
            ],
            schema={name: EVENTS[name] for name in ("user", "name", *COUNTS)},
            orient="row",
        )
        shown = ~pl.col("user").is_in(pl.Series(hidden, dtype=pl.String).implode())
        return (
            events.drop("name", *COUNTS)
            .join(accounts, on="user", how="left")
            .with_columns(pl.when(shown).then(name).alias(name) for name in ("name", "text"))
        )


def _dated(reposts: list[Record], originals: pl.DataFrame) -> list[Record]:
    """The records, with a time that cannot be true replaced by the one in the record's key."""
    rows = pl.DataFrame(
        [(r.uri, r.subject, str(r.value.get("createdAt"))) for r in reposts],
        schema=dict.fromkeys(("uri", "id", "written"), pl.String),
        orient="row",
    ).join(originals["id", "time"], on="id", how="left", maintain_order="left")
    written = pl.col("written").str.to_datetime("%+", time_unit="us", time_zone="UTC", strict=False)
    possible = (
        pl.when(is_plausible(time, pl.col("time") - CLOCK_SKEW)).then(time)
        for time in (written, bluesky_time(pl.col("uri")))
    )
    times = rows.select(pl.coalesce(*possible, "time")).to_series()
    return [
        Record(record.uri, record.value | {"createdAt": time})
        for record, time in zip(reposts, times, strict=True)
    ]
