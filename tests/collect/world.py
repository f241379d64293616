"""A generated cascade with its accounts, which the test services serve and the tests expect."""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

START = datetime(2025, 9, 1, 12, tzinfo=UTC)
CID = "bafyreiaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
POST, REPOST, FOLLOW = "app.bsky.feed.post", "app.bsky.feed.repost", "app.bsky.graph.follow"
_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"


def microseconds(moment):
    return (moment - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)


def _base_32(number, length):
    return "".join(_DIGITS[number >> 5 * place & 31] for place in reversed(range(length)))


def tid(moment):
    return _base_32(microseconds(moment) << 10, 13)


def did(number):
    return "did:plc:" + _base_32(number, 24)


def iso(moment):
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def reference(uri):
    return {"uri": uri, "cid": CID}


@dataclass(eq=False)
class Account:
    number: int
    followers: int = 0
    strangers: int = 0
    """How many accounts outside the cascade it follows."""
    follows: dict = field(default_factory=dict)
    """The accounts inside the cascade that it follows, and since when."""
    deleted: bool = False
    hidden: bool = False

    @property
    def did(self):
        return did(self.number)

    @property
    def handle(self):
        return f"account{self.number}.test"

    @property
    def friends(self):
        return self.strangers + len(self.follows)


@dataclass(eq=False)
class Event:
    account: Account
    time: datetime
    root: "Event | None" = None
    via: "Event | None" = None
    quoted: "Event | None" = None
    text: str = ""
    undone: bool = False

    @property
    def collection(self):
        return REPOST if self.root else POST

    @property
    def rkey(self):
        # Real keys are made a moment after the time that the client wrote.
        return tid(self.time + timedelta(milliseconds=400))

    @property
    def uri(self):
        return f"at://{self.account.did}/{self.collection}/{self.rkey}"

    @property
    def snowflake(self):
        return str(microseconds(self.time) // 1000 - 1_288_834_974_657 << 22)

    @property
    def exists(self):
        return not (self.undone or self.account.deleted)

    @property
    def record(self):
        record = {"$type": self.collection, "createdAt": iso(self.time)}
        if self.root:
            via = {"via": reference(self.via.uri)} if self.via else {}
            return record | {"subject": reference(self.root.uri)} | via
        if self.quoted:
            embed = {"$type": "app.bsky.embed.record", "record": reference(self.quoted.uri)}
            record["embed"] = embed
        return record | {"text": self.text}


class World:
    def __init__(self, reposts=40, quotes=0, typical_friends=40, seed=0):
        self._random, self._typical_friends = random.Random(seed), typical_friends
        self.accounts, self.events = [], []
        self.post = self._add(text="The river is over the bridge")
        self._spread(self.post, reposts)
        quoted = self.post
        for number in range(quotes):
            quote = self._add(quoted=quoted, text=f"Look at this, part {number}")
            self._spread(quote, 3)
            quoted = quote if number == quotes - 2 else self.post

    def _add(self, **details):
        draw = self._random
        friends = int(self._typical_friends * draw.lognormvariate(0, 1.2))
        account = Account(len(self.accounts), draw.randrange(5000), friends)
        latest = self.events[-1].time if self.events else START
        event = Event(account, latest + timedelta(milliseconds=draw.randrange(5, 9000)), **details)
        self.accounts.append(account)
        self.events.append(event)
        return event

    def _spread(self, post, size):
        draw, cascade = self._random, [post]
        for _ in range(size):
            source = draw.choice(cascade) if draw.random() < 0.5 else post
            repost = self._add(root=post, via=None if source is post else source)
            for other in (source, draw.choice(cascade)):
                self._follow(repost.account, other.account)
            if draw.random() < 0.3:
                self._follow(source.account, repost.account)
            cascade.append(repost)

    def _follow(self, follower, followee):
        # A few follows come after the cascade.
        follower.follows[followee] = START + timedelta(
            seconds=self._random.randint(-(10**7), 10**6)
        )

    def reposts_of(self, post):
        return [event for event in self.events if event.root is post]

    def quotes_of(self, post):
        return [event for event in self.events if event.quoted is post]

    @property
    def reposts(self):
        return self.reposts_of(self.post)

    def edges(self, name=lambda account: account.did):
        return {
            (name(account), name(other)): since
            for account in self.accounts
            for other, since in account.follows.items()
            if not account.deleted and not other.deleted
        }
