"""Twitter and X API v2, as raw pages or flattened, under the old field names and those of 2026."""

import re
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
    unescaped,
)

_LIST_URL = re.compile(r"/2/users/(\d+)/(following|followers)\b")
_TELLTALES = frozenset(
    [
        "referenced_tweets",
        "referenced_posts",
        "edit_history_tweet_ids",
        "edit_history_post_ids",
        "public_metrics",
        "__twarc",
        "author_user",
    ]
)
_OTHER_FIELDS = frozenset(
    [
        "id",
        "text",
        "author_id",
        "author",
        "created_at",
        "conversation_id",
        "lang",
        "source",
        "entities",
        "attachments",
        "geo",
        "in_reply_to_user_id",
        "possibly_sensitive",
        "reply_settings",
        "context_annotations",
    ]
)


class _Metrics(Record):
    retweet_count: int | None = None
    repost_count: int | None = None
    followers_count: int | None = None
    following_count: int | None = None
    tweet_count: int | None = None
    post_count: int | None = None


class _Note(Record):
    text: str | None = None


class _Request(Record):
    url: str = ""


class _User(Record):
    id: str | int | None = None
    username: str | None = None
    public_metrics: _Metrics | None = None


class _Includes(Record):
    users: tuple[_User, ...] = ()
    tweets: "tuple[Item, ...]" = ()
    posts: "tuple[Item, ...]" = ()


class Item(_User):
    """A page, a post, a reference to a post, or a user: flattening merges these freely."""

    type: str | None = None
    text: str | None = None
    author_id: str | int | None = None
    created_at: str | None = None
    conversation_id: str | int | None = None
    referenced_tweets: "list[Item] | None" = None
    referenced_posts: "list[Item] | None" = None
    edit_history_tweet_ids: list[str] | None = None
    edit_history_post_ids: list[str] | None = None
    note_tweet: _Note | None = None
    note_post: _Note | None = None
    author: _User | None = None
    author_user: _User | None = None
    start: str | None = None
    data: "list[Item] | Item | None" = None
    includes: _Includes | None = None
    request: _Request | None = field(default=None, name="__twarc")


_NOBODY = _User()
_NO_METRICS = _Metrics()


def _account(user: _User) -> tuple[str | None, int | None, int | None, int | None]:
    counts = user.public_metrics or _NO_METRICS
    posts = counts.post_count if counts.tweet_count is None else counts.tweet_count
    return user.username, counts.followers_count, counts.following_count, posts


class _Page:
    """Joins a page's posts to the users and posts that it includes."""

    def __init__(self, includes: _Includes | None, harvest: Harvest) -> None:
        self._harvest = harvest
        self._users: dict[Any, _User] = {}
        self._posts: dict[Any, Item] = {}
        self._texts: dict[Any, str | None] = {}
        if includes:
            self._users = {user.id: user for user in includes.users}
            self._posts = {post.id: post for post in (*includes.tweets, *includes.posts)}

    def event(self, post: Item) -> Event:
        author = post.author or post.author_user or self._users.get(post.author_id, _NOBODY)
        own, user = str(post.id), post.author_id or author.id
        event = Event(own, post.created_at, own, str(user) if user else None, *_account(author))
        if versions := post.edit_history_tweet_ids or post.edit_history_post_ids:
            self._harvest.note_versions(own, versions)
        references = post.referenced_tweets or post.referenced_posts or ()
        for target in references:
            if target.id and target.type == "retweeted":
                event.root, event.quoted = str(target.id), None
                event.text = self._recover(target) or unescaped(post.text)
                return event
            if target.id and target.type == "quoted":
                event.quoted = str(target.id)
                if self._harvest.with_quoted:
                    self._recover(target)
        note = post.note_tweet or post.note_post
        event.text = unescaped((note and note.text) or post.text)
        if not references and not post.conversation_id and (post.text or "").startswith("RT @"):
            # References were not asked for, so only the text can tell what was retweeted.
            event.root = None
        elif counts := post.public_metrics:
            total = counts.retweet_count
            event.reshares = counts.repost_count if total is None else total
        return event

    def _recover(self, reference: Item) -> str | None:
        """Embed the post that is referred to, once, and give its text."""
        if reference.id not in self._texts:
            # Set first, since posts can refer to each other in a circle.
            self._texts[reference.id] = None
            post = self._posts.get(reference.id, reference)
            if post.text or post.created_at:
                original = self.event(post)
                self._harvest.embed(original)
                self._texts[reference.id] = original.text
        return self._texts[reference.id]


def _take_user(user: Item, request: _Request | None, harvest: Harvest) -> None:
    listed = str(user.id)
    harvest.accounts.append(Account(listed, *_account(user)))
    if found := _LIST_URL.search(request.url if request else ""):
        pair = (found[1], listed) if found[2] == "following" else (listed, found[1])
        harvest.follows.append(Follow(*pair))
    else:
        harvest.ignored["Twitter user profiles, with no word of whose list they are"] += 1


def take(page: Item, harvest: Harvest) -> None:
    if page.data is None and page.text is page.username is page.author_id is None:
        raise ForeignError
    items = page.data if isinstance(page.data, list) else [page.data or page]
    joined = _Page(page.includes, harvest)
    for item in items:
        if item.id is None:
            if item.start is None:
                raise ForeignError
            harvest.ignored["Twitter counts of posts by period"] += 1
        elif item.username is not None:
            _take_user(item, page.request, harvest)
        else:
            harvest.events.append(joined.event(item))


def _recognises(record: dict[str, Any]) -> bool:
    data = record.get("data")
    if isinstance(data, list | dict) and record.keys() & {"includes", "meta", "__twarc", "errors"}:
        return True
    item = (data[0] if data else None) if isinstance(data, list) else data or record
    if not isinstance(item, dict) or "id" not in item:
        return False
    keys = item.keys()
    is_post = "text" in keys and keys <= _OTHER_FIELDS and not isinstance(item.get("author"), str)
    return is_post or bool(keys & _TELLTALES) or keys == {"id", "name", "username"}


FORMAT = Format("Twitter API v2", _recognises, Item, take)
