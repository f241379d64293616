"""Bluesky: Jetstream v1 and v2, Tap, and the pages of its HTTP API."""

from typing import Any

from msgspec import field

from cascadence.formats.platforms.harvest import (
    Account,
    Event,
    Follow,
    ForeignError,
    Format,
    Harvest,
    Record,
    UnusableError,
)

POST, REPOST, FOLLOW = "app.bsky.feed.post", "app.bsky.feed.repost", "app.bsky.graph.follow"
_KEPT = frozenset({POST, REPOST, FOLLOW})
OTHER = "Bluesky likes and other records"
_UNDATED = "accounts in a reposted-by list, which gives no times (`cascadence collect` gets them)"


class Link(Record):
    uri: str | None = None
    record: "Link | None" = None


class Body(Record):
    """The fields that matter in a post, a repost or a follow."""

    created_at: str | None = field(default=None, name="createdAt")
    snake_created_at: str | None = field(default=None, name="created_at")
    subject: Link | str | None = None
    via: Link | str | None = None
    text: str | None = None
    embed: Link | None = None


class Commit(Record):
    """A v1 commit, a v2 payload, or a Tap record."""

    operation: str | None = None
    collection: str | None = None
    rkey: str | None = None
    record: Body | None = None
    did: str | None = None
    time: str | None = None
    action: str | None = None
    handle: str | None = None
    identity: "Commit | None" = None


class Message(Record):
    did: str | None = None
    time_us: int | None = None
    commit: Commit | None = None
    payload: Commit | None = None
    record: Commit | None = None
    identity: Commit | None = None


def _address(link: Link | str | None, collection: str) -> str | None:
    uri = link.uri if isinstance(link, Link) else None
    return uri if uri and uri.startswith("at://") and f"/{collection}/" in uri else None


def _post(uri: str, did: str | None, body: Body, seen: int | str | None) -> Event:
    event = Event(
        uri, body.created_at or body.snake_created_at, uri, did, text=body.text, seen=seen
    )
    if body.embed and (target := body.embed.record):
        event.quoted = _address(target.record or target, POST)
    return event


def _take_record(
    did: str, collection: str, uri: str, body: Body, seen: int | str | None, harvest: Harvest
) -> None:
    if collection == POST:
        harvest.events.append(_post(uri, did, body, seen))
    elif collection == REPOST:
        root = body.subject.uri if isinstance(body.subject, Link) else None
        if not root:
            raise UnusableError("a Bluesky repost that names no post")
        parent = _address(body.via, REPOST) if body.via else None
        harvest.events.append(Event(uri, body.created_at, root, did, parent=parent, seen=seen))
    elif collection != FOLLOW:
        harvest.ignored[OTHER] += 1
    elif isinstance(body.subject, str):
        harvest.follows.append(Follow(did, body.subject, uri, body.created_at, seen))
    else:
        raise UnusableError("a Bluesky follow that names no account")


def take_message(message: Message, harvest: Harvest) -> None:
    commit = message.commit or message.payload or message.record
    if commit is None or commit.collection is None:
        if message.time_us is None and message.payload is None:
            raise ForeignError
        identity = message.identity or (commit and commit.identity)
        if identity and identity.did and identity.handle not in (None, "handle.invalid"):
            harvest.accounts.append(Account(identity.did, identity.handle))
        harvest.ignored["stream notices"] += 1
    elif commit.collection not in _KEPT:
        harvest.ignored[OTHER] += 1
    else:
        did = message.did or commit.did
        uri = f"at://{did}/{commit.collection}/{commit.rkey}"
        if did and commit.rkey and commit.record:
            seen = message.time_us or commit.time
            _take_record(did, commit.collection, uri, commit.record, seen, harvest)
        elif (commit.operation or commit.action) == "delete":
            harvest.deleted.append(uri)
        else:
            raise UnusableError("a Bluesky commit without its account, key or record")


class Profile(Record, rename="camel"):
    did: str | None = None
    handle: str | None = None
    followers_count: int | None = None
    follows_count: int | None = None
    posts_count: int | None = None
    following: str | None = None
    followed_by: str | None = None


class _Reason(Record, rename="camel"):
    by: Profile | None = None
    uri: str | None = None
    indexed_at: str | None = None


class Page(Record, rename="camel"):
    """A response, or any of the posts, feed items and records inside one."""

    uri: str | None = None
    author: Profile | None = None
    record: Body | None = None
    value: Body | None = None
    indexed_at: str | None = None
    repost_count: int | None = None
    snake_repost_count: int | None = field(default=None, name="repost_count")
    post: "Page | None" = None
    reason: _Reason | None = None
    thread: "Page | None" = None
    parent: "Page | None" = None
    replies: "list[Page] | None" = None
    feed: "list[Page] | None" = None
    posts: "list[Page] | None" = None
    records: "list[Page] | None" = None
    subject: Profile | None = None
    follows: list[Profile] | None = None
    followers: list[Profile] | None = None
    actor: str | None = None
    relationships: list[Profile] | None = None
    profiles: list[Profile] | None = None
    reposted_by: list[Profile] | None = None


def _view(view: Page) -> Event:
    if not (view.uri and view.record):
        raise UnusableError("a Bluesky post without its address or record")
    author = view.author or Profile()
    event = _post(view.uri, author.did, view.record, view.indexed_at)
    event.name = author.handle
    event.reshares = view.snake_repost_count if view.repost_count is None else view.repost_count
    return event


def _take_accounts(page: Page, harvest: Harvest) -> None:
    owner = page.subject.did if page.subject else page.actor
    followed, following = list(page.follows or ()), list(page.followers or ())
    followed += [other for other in page.relationships or () if other.following]
    following += [other for other in page.relationships or () if other.followed_by]
    if owner:
        harvest.follows += [Follow(owner, other.did) for other in followed if other.did]
        harvest.follows += [Follow(other.did, owner) for other in following if other.did]
    for one in (*(page.profiles or ()), *(page.reposted_by or ()), *followed, *following):
        if one.did and one.handle:
            counts = (one.followers_count, one.follows_count, one.posts_count)
            harvest.accounts.append(Account(one.did, one.handle, *counts))
    harvest.ignored["Bluesky profiles"] += len(page.profiles or ())
    # The dates in this list are the profiles' own, and its order is not that of time.
    harvest.ignored[_UNDATED] += len(page.reposted_by or ())


def take_page(page: Page, harvest: Harvest) -> None:
    inner = page.feed or page.posts or page.records or page.replies or ()
    if page.post and page.reason and (by := page.reason.by):
        original = _view(page.post)
        harvest.embed(original)
        own = page.reason.uri or f"{original.id}#{by.did}"
        harvest.events.append(Event(own, page.reason.indexed_at, original.id, by.did, by.handle))
    elif page.post or page.record:
        harvest.events.append(_view(page.post or page))
    elif page.value and page.uri and page.uri.count("/") == 4:
        did, collection = page.uri.split("/")[2:4]
        _take_record(did, collection, page.uri, page.value, None, harvest)
    elif page.thread:
        take_page(page.thread, harvest)
    elif page.subject or page.actor or page.profiles or page.reposted_by:
        _take_accounts(page, harvest)
    elif page == Page():
        raise ForeignError
    for item in [page.parent, *inner] if page.parent else inner:
        take_page(item, harvest)


def _is_message(record: dict[str, Any]) -> bool:
    keys = record.keys()
    is_tap = record.get("type") == "record" and "record" in keys
    return {"time_us", "kind"} <= keys or {"$type", "payload"} <= keys or is_tap


def is_of_another_app(message: dict[str, Any]) -> bool:
    """Anyone may define a collection, and give the usual fields other types in it."""
    commit = message.get("commit") or message.get("payload") or message.get("record")
    return isinstance(commit, dict) and str(commit.get("collection", POST)) not in _KEPT


def _is_page(record: dict[str, Any]) -> bool:
    for key in ("feed", "posts", "records", "follows", "followers", "relationships", "profiles"):
        items = record.get(key)
        if isinstance(items, list) and all(map(_has_address, items[:1])):
            return True
    inner = record.get("thread", record)
    has_body = any(
        isinstance(record.get(key), dict) for key in ("record", "value", "post", "thread")
    )
    return "repostedBy" in record or (has_body and _has_address(inner))


def _has_address(item: Any) -> bool:
    item = item.get("post", item) if isinstance(item, dict) else None
    return isinstance(item, dict) and ("did" in item or str(item.get("uri")).startswith("at://"))


JETSTREAM = Format("Bluesky Jetstream", _is_message, Message, take_message)
API = Format("Bluesky API", _is_page, Page, take_page)
