"""Mastodon statuses. Ids belong to one server, so posts go by ``uri`` and users by full address."""

from typing import Any

from cascadence.formats.platforms.harvest import (
    Event,
    ForeignError,
    Format,
    Harvest,
    Record,
    without_markup,
)


class _Account(Record):
    acct: str | None = None
    url: str | None = None
    followers_count: int | None = None
    following_count: int | None = None
    statuses_count: int | None = None


class _Quote(Record):
    state: str | None = None
    quoted_status: "Status | None" = None


class Status(Record):
    id: str | int | None = None
    created_at: str | None = None
    uri: str | None = None
    reblogs_count: int | None = None
    content: str | None = None
    text: str | None = None
    reblog: "Status | None" = None
    account: _Account | None = None
    quote: _Quote | None = None


def _event(status: Status, harvest: Harvest) -> Event:
    own = status.uri or str(status.id)
    account = status.account or _Account()
    user = account.acct
    if user and "@" not in user and "//" in (account.url or ""):
        user += "@" + str(account.url).split("/")[2]
    counts = (account.followers_count, account.following_count, account.statuses_count)
    event = Event(own, status.created_at, own, user, user, *counts)
    if status.reblog:
        original = _event(status.reblog, harvest)
        harvest.embed(original)
        event.root, event.text = original.id, original.text
        return event
    event.text, event.reshares = without_markup(status.content) or status.text, status.reblogs_count
    if status.quote and status.quote.state == "accepted" and (quoted := status.quote.quoted_status):
        event.quoted = quoted.uri or str(quoted.id)
        if harvest.with_quoted:
            harvest.embed(_event(quoted, harvest))
    return event


def take(status: Status, harvest: Harvest) -> None:
    if not (status.uri or status.id) or not (status.account or status.reblog or status.content):
        raise ForeignError
    harvest.events.append(_event(status, harvest))


def _recognises(record: dict[str, Any]) -> bool:
    return "reblog" in record and isinstance(record.get("account"), dict | None)


FORMAT = Format("Mastodon", _recognises, Status, take)
