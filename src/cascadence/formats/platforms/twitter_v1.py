"""Twitter API v1.1: tweets, search pages and stream notices."""

from typing import Any

from cascadence.formats.platforms.harvest import (
    Event,
    ForeignError,
    Format,
    Harvest,
    Record,
    unescaped,
)

NOTICES = frozenset(
    {
        "limit",
        "scrub_geo",
        "status_withheld",
        "user_withheld",
        "disconnect",
        "warning",
        "drop",
        "undrop",
        "user_delete",
        "user_undelete",
        "user_protect",
        "user_unprotect",
        "user_suspend",
        "user_unsuspend",
        "info",
    }
)


class User(Record):
    id_str: str | None = None
    id: int | str | None = None
    screen_name: str | None = None
    followers_count: int | None = None
    friends_count: int | None = None
    statuses_count: int | None = None


class _Extended(Record):
    full_text: str | None = None


class _Edits(Record):
    edit_tweet_ids: list[str] | None = None


class _Deletion(Record):
    status: "Tweet | None" = None


class Tweet(Record):
    created_at: str | None = None
    id: int | str | float | None = None
    id_str: str | None = None
    text: str | None = None
    full_text: str | None = None
    user: User | None = None
    retweeted_status: "Tweet | None" = None
    quoted_status_id_str: str | None = None
    quoted_status: "Tweet | None" = None
    extended_tweet: _Extended | None = None
    # Until 2012, totals above 100 were sent as "100+".
    retweet_count: int | str | None = None
    timestamp_ms: str | int | None = None
    edit_history: _Edits | None = None
    statuses: "list[Tweet] | None" = None
    delete: _Deletion | None = None
    reposts_count: Any = None


_NOBODY = User()


def _id(tweet: Tweet) -> str:
    # The numeric twin may have been rounded on its way.
    if tweet.id_str:
        return tweet.id_str
    if tweet.id is None or isinstance(tweet.id, float):
        raise ForeignError
    return str(tweet.id)


def _event(tweet: Tweet) -> Event:
    user = tweet.user or _NOBODY
    return Event(
        _id(tweet),
        tweet.created_at or (str(tweet.timestamp_ms) if tweet.timestamp_ms else None),
        None,
        user.id_str or (str(user.id) if user.id else None),
        user.screen_name,
        user.followers_count,
        user.friends_count,
        user.statuses_count,
    )


def _original(tweet: Tweet, harvest: Harvest) -> Event:
    post = _event(tweet)
    post.root = post.id
    extended = tweet.extended_tweet
    post.text = unescaped((extended and extended.full_text) or tweet.full_text or tweet.text)
    if isinstance(tweet.retweet_count, int):
        post.reshares = tweet.retweet_count
    if tweet.edit_history:
        harvest.note_versions(post.id, tweet.edit_history.edit_tweet_ids)
    quoted = tweet.quoted_status
    post.quoted = tweet.quoted_status_id_str or (quoted.id_str if quoted else None)
    if quoted and quoted.id_str and harvest.with_quoted:
        harvest.embed(_original(quoted, harvest))
    return post


def take(tweet: Tweet, harvest: Harvest) -> None:
    if tweet.reposts_count is not None:
        raise ForeignError
    if tweet.statuses is not None:
        for status in tweet.statuses:
            take(status, harvest)
    elif tweet.delete and tweet.delete.status:
        harvest.deleted.append(_id(tweet.delete.status))
    # A retweet of a quote repeats the quote's fields, so this test comes first.
    elif tweet.retweeted_status:
        original, retweet = _original(tweet.retweeted_status, harvest), _event(tweet)
        retweet.root = original.id
        retweet.text = original.text or unescaped(tweet.full_text or tweet.text)
        harvest.embed(original)
        harvest.events.append(retweet)
    elif tweet.id_str or tweet.user:
        harvest.events.append(_original(tweet, harvest))
    else:
        raise ForeignError


def _recognises(record: dict[str, Any]) -> bool:
    user = record.get("user")
    if isinstance(record.get("statuses"), list) or isinstance(record.get("retweeted_status"), dict):
        return True
    if "id_str" in record:
        return "user" in record and (user is None or isinstance(user, dict))
    is_user = isinstance(user, dict) and "screen_name" in user
    return list(record) == ["delete"] or (is_user and {"id", "created_at"} <= record.keys())


FORMAT = Format("Twitter API v1.1", _recognises, Tweet, take)
