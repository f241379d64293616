"""The objects behind X's web site, as Zeeschuimer and 4CAT save them. Every key is optional."""

from typing import Any

from cascadence.formats.platforms.harvest import (
    Event,
    ForeignError,
    Format,
    Harvest,
    Record,
    UnusableError,
    unescaped,
)
from cascadence.formats.platforms.twitter_v1 import User


class _Profile(Record):
    rest_id: str | None = None
    core: User | None = None
    legacy: User | None = None


class _ProfileResult(Record):
    result: _Profile | None = None


class _Core(Record):
    user_results: _ProfileResult | None = None


class _Result(Record):
    result: "Tweet | None" = None


class _Note(Record):
    note_tweet_results: _Result | None = None


class _Edits(Record):
    edit_tweet_ids: list[str] | None = None
    edit_control_initial: "_Edits | None" = None


class _Legacy(Record):
    id_str: str | None = None
    user_id_str: str | None = None
    created_at: str | None = None
    full_text: str | None = None
    retweet_count: int | None = None
    quoted_status_id_str: str | None = None
    retweeted_status_id_str: str | None = None
    retweeted_status_result: _Result | None = None


class Tweet(Record):
    """``id`` and ``item_id`` are left out, since the browser extension rounds them."""

    source_platform: str | None = None
    data: "Tweet | None" = None
    tweet: "Tweet | None" = None
    rest_id: str | None = None
    core: _Core | None = None
    user: User | None = None
    edit_control: _Edits | None = None
    note_tweet: _Note | None = None
    text: str | None = None
    quoted_status_result: _Result | None = None
    legacy: _Legacy | None = None
    promoted: bool | None = None


def _inner(wrapper: _Result | None) -> Tweet:
    tweet = (wrapper and wrapper.result) or Tweet()
    return tweet.tweet or tweet


def _event(tweet: Tweet, harvest: Harvest) -> Event | None:
    legacy = tweet.legacy or _Legacy()
    own = tweet.rest_id or legacy.id_str
    if not own or not (tweet.legacy or tweet.core):
        return None
    results = tweet.core and tweet.core.user_results
    profile = (results and results.result) or _Profile()
    user = profile.legacy or tweet.user or User()
    event = Event(
        own,
        legacy.created_at,
        own,
        legacy.user_id_str or profile.rest_id or user.id_str,
        (profile.core and profile.core.screen_name) or user.screen_name,
        user.followers_count,
        user.friends_count,
        user.statuses_count,
    )
    note = _inner(tweet.note_tweet.note_tweet_results).text if tweet.note_tweet else None
    event.text = unescaped(note or legacy.full_text)
    if edits := tweet.edit_control:
        harvest.note_versions(own, (edits.edit_control_initial or edits).edit_tweet_ids)
    if legacy.retweeted_status_result or legacy.retweeted_status_id_str:
        inner = _inner(legacy.retweeted_status_result)
        event.root, event.kind = legacy.retweeted_status_id_str or inner.rest_id, "repost"
        if original := _event(inner, harvest):
            harvest.embed(original)
            event.root, event.text = original.id, original.text or event.text
        return event
    quoted = _inner(tweet.quoted_status_result)
    event.reshares = legacy.retweet_count
    event.quoted = legacy.quoted_status_id_str or quoted.rest_id
    if harvest.with_quoted and (original := _event(quoted, harvest)):
        harvest.embed(original)
    return event


def take(item: Tweet, harvest: Harvest) -> None:
    if not (item.source_platform or item.rest_id or item.legacy):
        raise ForeignError
    if item.source_platform not in (None, "twitter.com", "x.com"):
        harvest.ignored["Zeeschuimer items from sites other than X"] += 1
        return
    tweet = item.data or item
    if tweet.promoted:
        harvest.ignored["adverts"] += 1
    elif event := _event(tweet.tweet or tweet, harvest):
        harvest.events.append(event)
    else:
        raise UnusableError("a Zeeschuimer item that holds no post in a known shape")


def _recognises(record: dict[str, Any]) -> bool:
    keys = record.keys()
    return {"source_platform", "data"} <= keys or bool(
        keys & {"rest_id", "__import_meta"} and keys & {"legacy", "core"}
    )


FORMAT = Format("Zeeschuimer", _recognises, Tweet, take)
