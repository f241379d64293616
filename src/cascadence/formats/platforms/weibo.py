"""Weibo: the API's statuses and repost pages, WeiboSpider's lines and the CED data set's files."""

import re
from typing import Any

from msgspec import field

from cascadence.formats.platforms.harvest import (
    Event,
    ForeignError,
    Format,
    Harvest,
    Record,
    without_markup,
)

_FIRST_IN_CHAIN = re.compile(r"//\s?@([^\s:：/@]+)\s?[:：]")
_CED_FILE = re.compile(r"\d+_([0-9A-Za-z]+)_(\d+)\.json[.\w]*$")
_BARE_REPOST = ("转发微博", "轉發微博", "Repost")


class _User(Record):
    id: int | str | None = None
    spider_id: int | str | None = field(default=None, name="_id")
    screen_name: str | None = None
    nick_name: str | None = None
    followers_count: int | str | None = None
    follow_count: int | str | None = None
    friends_count: int | str | None = None
    statuses_count: int | str | None = None
    followers: int | None = None
    friends: int | None = None
    messages: int | None = None


class Status(Record):
    created_at: str | None = None
    id: int | str | None = None
    mid: int | str | None = None
    spider_id: int | str | None = field(default=None, name="_id")
    text: str | None = None
    raw_text: str | None = None
    text_raw: str | None = None
    content: str | None = None
    user: _User | str | None = None
    pid: int | str | None = None
    repost_type: int | None = None
    retweet_id: int | str | None = None
    reposts_count: int | str | None = None
    retweeted_status: "Status | None" = None
    data: "list[Status] | Status | None" = None
    statuses: "list[Status] | None" = None
    reposts: "list[Status] | int | None" = None
    uid: int | str | None = None
    parent: str | None = None
    date: str | None = None
    time: int | str | None = None


def _count(value: int | str | None) -> int | None:
    """Large counts are sent rounded, as in 12.5万."""
    if not isinstance(value, str):
        return value
    found = re.fullmatch(r"(\d{1,12}(?:\.\d+)?)(万|亿)?", value)
    return round(float(found[1]) * {"万": 1e4, "亿": 1e8}.get(found[2], 1)) if found else None


def _in_china(time: str | None) -> str | None:
    return f"{time}+08:00" if time and re.fullmatch(r"[\d-]+ [\d:]+", time) else time


def _event(status: Status, harvest: Harvest) -> Event:
    user = status.user if isinstance(status.user, _User) else _User()
    own, account = status.mid or status.id or status.spider_id, user.id or user.spider_id
    if not own:
        raise ForeignError
    text = status.raw_text or status.text_raw or status.content or without_markup(status.text)
    event = Event(
        str(own),
        _in_china(status.created_at),
        None,
        str(account) if account else None,
        user.screen_name or user.nick_name,
        _count(user.followers_count),
        _count(user.friends_count if user.follow_count is None else user.follow_count),
        _count(user.statuses_count),
        text,
        file=harvest.file,
    )
    chain = _FIRST_IN_CHAIN.search(text or "")
    in_repost_file = status.spider_id and "repost_spider" in harvest.file
    if status.retweeted_status:
        original = _event(status.retweeted_status, harvest)
        original.root = event.root = original.id
        harvest.embed(original)
    elif status.retweet_id:
        event.root = str(status.retweet_id)
    elif not (status.pid or status.repost_type or chain or text in _BARE_REPOST or in_repost_file):
        event.root, event.reshares = event.id, _count(status.reposts_count)
        return event
    event.kind = "repost"
    if status.pid:
        event.parent = str(status.pid)
    elif chain:
        event.via_name = chain[1]
    else:
        # With neither a parent's id nor a chain, it was reposted straight from the original.
        event.via_name = ""
    return event


def _take_ced(status: Status, root: str, author: str, harvest: Harvest) -> None:
    if status.mid:
        user = str(status.uid) if status.uid else None
        event = Event(str(status.mid), _in_china(status.date), root, user)
        event.parent = status.parent or root
    else:
        counts = status.user if isinstance(status.user, _User) else _User()
        event = Event(root, str(status.time), root, author)
        event.followers, event.friends = counts.followers, counts.friends
        event.posts = counts.messages
        event.reshares = status.reposts if isinstance(status.reposts, int) else None
    event.text = status.text
    harvest.events.append(event)


def take(status: Status, harvest: Harvest) -> None:
    inner = status.data if status.data is not None else status.statuses or status.reposts
    if isinstance(inner, list | Status):
        for item in inner if isinstance(inner, list) else [inner]:
            take(item, harvest)
    elif (status.date or status.time) and (named := _CED_FILE.search(harvest.file)):
        _take_ced(status, named[1], named[2], harvest)
    elif status.created_at:
        harvest.events.append(_event(status, harvest))
    else:
        raise ForeignError


def _recognises(record: dict[str, Any]) -> bool:
    keys = record.keys()
    inner = record.get("data") or record.get("statuses") or record.get("reposts")
    inner = inner[0] if isinstance(inner, list) else inner
    if isinstance(inner, dict):
        return _recognises(inner)
    is_ced = {"mid", "kids", "date"} <= keys or {"has_url", "reposts", "time"} <= keys
    is_status = bool(keys & {"reposts_count", "mblogid"}) and "created_at" in keys
    return is_ced or (is_status and isinstance(record.get("user", ""), dict | None))


FORMAT = Format("Weibo", _recognises, Status, take)
