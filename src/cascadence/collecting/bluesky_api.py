"""The questions that Bluesky's services answer without a login."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import polars as pl
from msgspec import Struct

from cascadence.base.errors import InputError
from cascadence.collecting.client import Client, Refusal, Service, pages
from cascadence.collecting.result import Ledger
from cascadence.collecting.services import ServiceError
from cascadence.formats.platforms.bluesky import REPOST

T = TypeVar("T")

PAGE, PAIRS, PROFILES = 100, 30, 25
BLUESKY_BEGAN = datetime(2022, 11, 1, tzinfo=UTC)
CLOCK_SKEW = timedelta(minutes=2)


class Reply(Struct, rename="camel", kw_only=True):
    cursor: str | None = None


class Label(Struct):
    val: str = ""
    neg: bool = False


class Profile(Struct, rename="camel"):
    did: str
    handle: str | None = None
    followers_count: int | None = None
    follows_count: int | None = None
    posts_count: int | None = None
    labels: list[Label] | None = None

    @property
    def is_hidden(self) -> bool:
        return any(mark.val == "!no-unauthenticated" and not mark.neg for mark in self.labels or [])


class Post(Struct, rename="camel"):
    uri: str
    author: Profile
    record: dict[str, Any]
    indexed_at: str | None = None
    repost_count: int | None = None
    quote_count: int | None = None


class Record(Struct):
    uri: str
    value: dict[str, Any]

    @property
    def subject(self) -> object:
        subject = self.value.get("subject")
        return subject.get("uri") if isinstance(subject, dict) else None


class _Link(Struct):
    did: str
    rkey: str


class _Relationship(Struct, rename="camel"):
    did: str | None = None
    following: str | None = None
    followed_by: str | None = None


class _Posts(Reply):
    posts: list[Post]


class _Links(Reply):
    records: list[_Link]


class _RepostedBy(Reply):
    reposted_by: list[Profile]


class _Profiles(Reply):
    profiles: list[Profile]


class _Follows(Reply):
    follows: list[Profile]


class _Relationships(Reply):
    relationships: list[_Relationship]


def chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def is_plausible(time: pl.Expr, earliest: pl.Expr | datetime = BLUESKY_BEGAN) -> pl.Expr:
    """Clients choose the times in their records and keys, and nobody checks them."""
    return time.is_between(earliest, datetime.now(UTC) + CLOCK_SKEW)


def says_gone(refusal: Refusal) -> bool:
    """Whether a refusal is about the record or account, and not about the request."""
    return refusal.status in (400, 404, 410) and (
        refusal.status != 404 or bool(re.search("Record|Repo|DID", refusal.said))
    )


def read_repost(client: Client, service: Service, did: str, post: str, key: str) -> Record | None:
    """The record under that key, or None if there is no repost of the post there."""
    asked = {"repo": did, "collection": REPOST, "rkey": key}
    try:
        record = client.get(service, "/xrpc/com.atproto.repo.getRecord", asked, Record)
    except Refusal as refusal:
        if says_gone(refusal):
            return None
        raise
    return Record(f"at://{did}/{REPOST}/{key}", record.value) if record.subject == post else None


class BlueskyApi:
    def __init__(self, client: Client, ledger: Ledger) -> None:
        self.client, self._ledger = client, ledger
        self._api = Service("Bluesky", client.services.bluesky_api)
        # Records can be had elsewhere, so their failure must not count as Bluesky being down.
        self._records = Service("Bluesky records", self._api.address, limited_with=self._api.name)
        self._index = Service("The backlink index", client.services.backlinks)

    def _ask(self, method: str, shape: type[T], **parameters: Any) -> T:
        return self.client.get(self._api, f"/xrpc/{method}", parameters, shape)

    @contextmanager
    def surviving(self) -> Iterator[None]:
        """Count the failure of one look-up and go on, unless Bluesky as a whole is down."""
        try:
            yield
        except ServiceError:
            if self.client.is_down(self._api):
                raise
            self._ledger.shortfalls.append("unanswered")

    def did(self, actor: str) -> str:
        if actor.startswith("did:"):
            return actor
        try:
            return self._ask("com.atproto.identity.resolveHandle", Profile, handle=actor).did
        except Refusal as refusal:
            if refusal.status != 400:
                raise
            raise InputError(f"Bluesky has no account {actor}. Check its spelling.") from None

    def post(self, uri: str) -> Post:
        for post in self._ask("app.bsky.feed.getPosts", _Posts, uris=uri).posts:
            return post
        raise InputError(f"Bluesky has no post {uri}. It may be deleted, or its address mistyped.")

    def _listing(self, method: str, shape: type[Any], **parameters: Any) -> Iterator[Any]:
        return pages(lambda at: self._ask(method, shape, **parameters, limit=PAGE, cursor=at))

    def quotes(self, uri: str) -> Iterator[Post]:
        for page in self._listing("app.bsky.feed.getQuotes", _Posts, uri=uri):
            yield from page.posts

    def reposters(self, uri: str) -> Iterator[str]:
        for page in self._listing("app.bsky.feed.getRepostedBy", _RepostedBy, uri=uri):
            yield from (profile.did for profile in page.reposted_by)

    def backlinks(self, uri: str) -> Iterator[tuple[str, str]]:
        """The account and record key of each repost that the index knows."""
        path = "/xrpc/blue.microcosm.links.getBacklinks"
        asked = {"subject": uri, "source": f"{REPOST}:subject.uri", "limit": PAGE}
        for page in pages(
            lambda at: self.client.get(self._index, path, {**asked, "cursor": at}, _Links)
        ):
            yield from ((link.did, link.rkey) for link in page.records)

    def repost(self, did: str, post: str, key: str) -> Record | None:
        return read_repost(self.client, self._records, did, post, key)

    def profiles(self, dids: Sequence[str]) -> list[Profile]:
        with self.surviving():
            return self._ask("app.bsky.actor.getProfiles", _Profiles, actors=dids).profiles
        return []

    def followed(self, did: str, among: Collection[str]) -> list[str]:
        found: list[str] = []
        with self.surviving(), self._unless_gone():
            for page in self._listing("app.bsky.graph.getFollows", _Follows, actor=did):
                found += [other.did for other in page.follows if other.did in among]
        return found

    def relationships(self, did: str, others: Sequence[str]) -> dict[tuple[str, str], str]:
        """The address of the record of each follow between an account and some others."""
        with self.surviving(), self._unless_gone():
            method = "app.bsky.graph.getRelationships"
            found = self._ask(method, _Relationships, actor=did, others=others).relationships
            return {
                edge: record
                for r in found
                if r.did
                for edge, record in (((did, r.did), r.following), ((r.did, did), r.followed_by))
                if record
            }
        return {}

    @contextmanager
    def _unless_gone(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            if not says_gone(refusal):
                raise
            self._ledger.shortfalls.append("protected")
