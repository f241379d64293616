"""A post's retweets, quotes and following lists from X, which bills for each item."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from ipaddress import ip_address
from typing import Any, Self
from urllib.parse import urlsplit

import msgspec
import polars as pl

from cascadence.base.errors import InputError, SettingError
from cascadence.base.progress import progress
from cascadence.base.units import counted
from cascadence.collecting.addresses import PostAddress
from cascadence.collecting.budget import Budget, Mills, OverBudget, spell_money, to_mills
from cascadence.collecting.client import Client, Refusal, Service, pages
from cascadence.collecting.journal import Journal
from cascadence.collecting.replies import events_in, finished
from cascadence.collecting.result import Haul, Ledger
from cascadence.collecting.services import ServiceError, Services
from cascadence.formats.platforms.twitter_v2 import FORMAT
from cascadence.formats.schema import FOLLOWS

POST_PRICE: Mills = 5
USER_PRICE: Mills = 10

_TOKEN_NAMES = ("X_BEARER_TOKEN", "TWITTER_BEARER_TOKEN")
_WITH_AUTHOR = POST_PRICE + USER_PRICE
_TYPICAL_FRIENDS = 500
_FIELDS = "created_at,conversation_id,public_metrics"
_PRICES = (
    f"X bills {spell_money(_WITH_AUTHOR)} for each retweet or quote with its account, and "
    f"{spell_money(USER_PRICE)} for each entry of a following list."
)
_log = logging.getLogger("cascadence")


@dataclass(frozen=True)
class XAccess:
    service: Service
    limit: Mills

    @classmethod
    def of(cls, services: Services, budget: float | str | None) -> Self:
        token = next(filter(None, map(os.environ.get, _TOKEN_NAMES)), "").strip()
        token = token.removeprefix("Bearer ")
        if not re.fullmatch(r"[!-~]+", token):
            raise SettingError(
                "X needs a bearer token. Put it, alone and on one line, in the environment "
                "variable X_BEARER_TOKEN."
            )
        if budget is None or to_mills(budget) < _WITH_AUTHOR:
            raise SettingError(
                f"{_PRICES} Nothing was spent. Give --budget, the most to spend in US dollars; "
                "--budget 0.02 buys the post alone, and an estimate for the rest."
            )
        if not _is_private_line(services.x_api):
            raise SettingError("--x-api must start with https://, or the token could be overheard.")
        return cls(Service("X", services.x_api, token=token), to_mills(budget))


def _is_private_line(address: str) -> bool:
    parts = urlsplit(address)
    try:
        return parts.scheme == "https" or ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return parts.hostname == "localhost"


class _Meta(msgspec.Struct):
    next_token: str | None = None


class _Page(msgspec.Struct):
    data: list[dict[str, Any]] | dict[str, Any] | None = None
    includes: dict[str, list[dict[str, Any]]] = {}
    errors: list[dict[str, Any]] = []
    meta: _Meta = msgspec.field(default_factory=_Meta)

    @property
    def cursor(self) -> str | None:
        return self.meta.next_token

    @property
    def items(self) -> list[dict[str, Any]]:
        return [self.data] if isinstance(self.data, dict) else self.data or []


def _cost(item_price: Mills, body: bytes) -> Mills:
    page = msgspec.json.decode(body, type=_Page)
    return item_price * len(page.items) + USER_PRICE * len(page.includes.get("users", []))


class XCollector:
    def __init__(
        self, client: Client, ledger: Ledger, access: XAccess, journal: Journal, following: bool
    ) -> None:
        self._client, self._ledger, self._service = client, ledger, access.service
        self._budget, self._following = Budget(access.limit, journal), following
        self._asked = {
            "expansions": "author_id",
            "tweet.fields": f"{_FIELDS},referenced_tweets",
            "user.fields": "public_metrics",
        }

    def _get(self, path: str, asked: dict[str, Any], sizes: range, of_users: bool = False) -> _Page:
        item_price = USER_PRICE if of_users else POST_PRICE
        price = USER_PRICE if of_users else _WITH_AUTHOR
        meter = self._budget.meter(price, sizes, lambda body: _cost(item_price, body))
        # Each endpoint has a rate limit of its own.
        service = replace(self._service, name=f"X ({re.sub(r'/2/|/[0-9]+', '', path)})")
        try:
            return self._client.get(service, path, asked, _Page, meter)
        except Refusal as refusal:
            if refusal.status == 401:
                raise SettingError("X did not accept the token. Check X_BEARER_TOKEN.") from None
            if refusal.status == 402:
                raise SettingError("X says that the account has no credit. Add some.") from None
            if refusal.status == 403 and "client-" in refusal.said:
                raise SettingError(f"The token's app may not use this. {refusal}") from None
            raise

    def _pages(
        self, path: str, asked: dict[str, Any], sizes: range, of_users: bool = False
    ) -> Iterator[_Page]:
        return pages(lambda at: self._get(path, {**asked, "pagination_token": at}, sizes, of_users))

    @contextmanager
    def _within_budget(self) -> Iterator[None]:
        try:
            yield
        except OverBudget:
            self._ledger.unfinished = True

    def _post(self, key: str) -> _Page:
        try:
            return self._get(f"/2/tweets/{key}", self._asked, range(1, 2))
        except OverBudget:
            spent = spell_money(self._budget.spent)
            raise SettingError(f"Earlier runs spent {spent}. Raise --budget to go on.") from None
        except Refusal as refusal:
            if refusal.status == 404:
                return _Page()
            if "tweet.fields" not in refusal.said or self._asked.pop("tweet.fields", None) is None:
                raise
        # X's schema has renamed tweets to posts, and its documentation has not.
        self._asked["post.fields"] = _FIELDS
        return self._post(key)

    def events(self, address: PostAddress, quotes: bool) -> Haul:
        first = self._post(address.key)
        post = events_in([first], FORMAT, self._ledger)
        if post.is_empty():
            raise InputError(f"X shows no post {address.key}. It may be deleted or protected.")
        if post["root"][0] != post["id"][0]:
            original = post["root"][0] or "ID"
            raise InputError(f"That is a retweet. Collect https://x.com/i/status/{original}.")
        reported = post["reshares"][0]
        quoted = first.items[0].get("public_metrics", {}).get("quote_count", 0) if quotes else 0
        self._estimate(reported or 0, quoted)
        path = f"/2/tweets/{address.key}"
        with progress("Collecting retweets", (reported or 0) + quoted) as advance:

            def listing(name: str, least: int, **asked: str) -> pl.DataFrame:
                found, sizes = [], range(least, 101)
                with self._within_budget():
                    for page in self._pages(f"{path}/{name}", self._asked | asked, sizes):
                        found.append(page)
                        advance(len(page.items))
                return events_in([page for page in found if page.items], FORMAT, self._ledger)

            parts, key = [post], pl.lit(address.key)
            if reported != 0:
                parts.append(listing("retweets", 1).with_columns(root=key, reshares=None))
            if quoted:
                found = listing("quote_tweets", 10, exclude="retweets")
                parts.append(found.filter(pl.col("root") == pl.col("id")).with_columns(quoted=key))
        events = finished(pl.concat(parts, how="vertical_relaxed"))
        self._ledger.shortfalls += ["without_profile"] * events["followers"].null_count()
        return Haul(address.key, events, reported)

    def _estimate(self, retweets: int, quotes: int) -> None:
        posts = 1 + retweets + quotes
        what = f"the post and {counted(retweets, 'retweet')}"
        what += f" and {counted(quotes, 'quote')}" * bool(quotes)
        lists = spell_money(posts * _TYPICAL_FRIENDS * USER_PRICE)
        more = f", and {lists} for following lists if each has {_TYPICAL_FRIENDS} entries"
        self._announce(f"{spell_money(posts * _WITH_AUTHOR)} for {what}{more * self._following}")

    def _announce(self, estimate: str) -> None:
        # A warning, so that a Python caller sees it too.
        _log.warning("Estimate: %s. The budget is %s.", estimate, spell_money(self._budget.limit))

    def follows(self, events: pl.DataFrame) -> pl.DataFrame:
        friends: dict[str, int | None] = dict(events.drop_nulls("user")["user", "friends"].rows())
        entries = sum(_TYPICAL_FRIENDS if count is None else count for count in friends.values())
        self._announce(f"{spell_money(entries * USER_PRICE)} for the following lists")

        def followed(user: str) -> list[tuple[str, str, None]]:
            edges = []
            # Asking for little more than there is keeps the reserved sum small.
            sizes = range(1, min(1000, (friends[user] or 1000) + 10) + 1)
            try:
                with self._within_budget():
                    for page in self._pages(f"/2/users/{user}/following", {}, sizes, of_users=True):
                        others = (str(item.get("id")) for item in page.items)
                        edges += [(user, other, None) for other in others if other in friends]
                        if page.errors and not page.items:
                            self._ledger.shortfalls.append("protected")
            except ServiceError as error:
                gone = isinstance(error, Refusal) and error.status in (403, 404)
                self._ledger.shortfalls.append("protected" if gone else "unanswered")
            return edges

        # Short lists first: a budget that runs out has then bought the most whole lists.
        users = [user for user, count in friends.items() if count != 0 and user.isdecimal()]
        users.sort(key=lambda user: friends[user] or _TYPICAL_FRIENDS)
        lists = self._client.each(followed, users, "Listing follows")
        edges = sorted({edge for found in lists for edge in found})
        return pl.DataFrame(edges, schema=FOLLOWS, orient="row")

    def account_for_spending(self) -> float:
        """Note what was spent, and return it in dollars."""
        spent, limit = spell_money(self._budget.spent), spell_money(self._budget.limit)
        self._ledger.notes.append(f"Spent {spent} of the {limit} budget, over all runs.")
        if self._ledger.unfinished:
            self._ledger.notes.append(
                "The budget ran out. Run again with a larger one: saved pages are not bought twice."
            )
        return self._budget.spent / 1000
