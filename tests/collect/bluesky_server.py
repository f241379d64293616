"""Bluesky's API, the backlink index, the PLC directory and a data server, on one loopback port."""

from functools import cached_property

from tests.collect.server import Reply, Server, page
from tests.collect.world import CID, FOLLOW, Account, iso, tid

_STRANGERS = 10**6


def refusal(error, message=""):
    return Reply({"error": error, "message": message}, 400)


class BlueskyServer(Server):
    def __init__(self, world):
        super().__init__()
        self.world = world
        self.ragged = False
        self.unindexed = set()
        self.pds_of = {}
        self.keys_are_cursors = True
        self.replies = []
        """Each XRPC method with a body that it returned."""

    @property
    def url(self):
        return (
            f"https://bsky.app/profile/{self.world.post.account.handle}/post/{self.world.post.rkey}"
        )

    @property
    def settings(self):
        names = {"bluesky_api": "api", "backlinks": "index", "plc_directory": "plc"}
        addresses = {name: f"{self.address}/{prefix}" for name, prefix in names.items()}
        return addresses | {"trusted_pds": self.address}

    @cached_property
    def _accounts(self):
        return {account.did: account for account in self.world.accounts}

    @cached_property
    def _events(self):
        return {event.uri: event for event in self.world.events}

    def answer(self, request):
        if request.path.startswith("/plc/"):
            return self._document(request.path.removeprefix("/plc/"))
        service, method = request.path.split("/xrpc/")
        home = {"getBacklinks": "/index", "listRecords": ""}.get(request.method, "/api")
        if service != home and (service, request.method) != ("", "getRecord"):
            return Reply({"error": "MethodNotImplemented"}, 501)
        limits = {"uris": 25, "actors": 25, "others": 30}
        too_many = any(len(request.all(name)) > most for name, most in limits.items())
        if too_many or int(request.get("limit", 1)) > 100:
            return refusal("InvalidRequest")
        reply = getattr(self, request.method)(request)
        if isinstance(reply, Reply):
            return reply
        self.replies.append((method, reply))
        return Reply(reply)

    def _document(self, did):
        address = self.pds_of.get(did, self.address)
        service = {"id": "#atproto_pds", "type": "AtprotoPersonalDataServer"}
        return Reply({"id": did, "service": [service | {"serviceEndpoint": address}]})

    def _paged(self, request, name, items, view):
        limit = int(request.get("limit", 50))
        part, cursor = page(items, request.get("cursor"), limit, self.ragged)
        return {name: [view(item) for item in part]} | ({"cursor": cursor} if cursor else {})

    def _profile(self, account):
        # This date is the profile's: a collector that took it for the repost's would be caught.
        made = "2023-01-01T00:00:00.000Z"
        label = {"src": account.did, "uri": f"at://{account.did}", "cts": made}
        labels = [label | {"val": "!no-unauthenticated"}] * account.hidden
        return {"did": account.did, "handle": account.handle, "createdAt": made, "labels": labels}

    def _view(self, post):
        return {
            "uri": post.uri,
            "cid": CID,
            "author": self._profile(post.account),
            "record": post.record,
            "indexedAt": iso(post.time),
            "repostCount": len(self.world.reposts_of(post)),
            "quoteCount": len(self.world.quotes_of(post)),
        }

    def resolveHandle(self, request):
        found = [a.did for a in self.world.accounts if a.handle == request.get("handle")]
        return {"did": found[0]} if found else refusal("InvalidRequest", "Unable to resolve handle")

    def getPosts(self, request):
        known = [self._events[uri] for uri in request.all("uris") if uri in self._events]
        return {"posts": [self._view(post) for post in known if post.exists]}

    def getQuotes(self, request):
        quotes = self.world.quotes_of(self._events[request.get("uri")])
        return {"uri": request.get("uri")} | self._paged(request, "posts", quotes, self._view)

    def getRepostedBy(self, request):
        reposts = self.world.reposts_of(self._events[request.get("uri")])
        accounts = [repost.account for repost in reposts if repost.exists]
        shuffled = sorted(accounts, key=lambda account: account.followers)
        listed = self._paged(request, "repostedBy", shuffled, self._profile)
        return {"uri": request.get("uri")} | listed

    def getBacklinks(self, request):
        if request.get("source") != "app.bsky.feed.repost:subject.uri":
            return refusal("InvalidRequest")
        reposts = self.world.reposts_of(self._events[request.get("subject")])
        indexed = [repost for repost in reposts[::-1] if repost not in self.unindexed]

        def link(repost):
            return {"did": repost.account.did, "collection": repost.collection, "rkey": repost.rkey}

        return {"total": len(indexed)} | self._paged(request, "records", indexed, link)

    def getRecord(self, request):
        uri = "at://" + "/".join(request.get(name) for name in ("repo", "collection", "rkey"))
        event = self._events[uri]
        if event.account.deleted:
            return refusal("InvalidRequest", "Could not find repo")
        if event.undone:
            return refusal("RecordNotFound")
        return {"uri": uri, "cid": CID, "value": event.record}

    def listRecords(self, request):
        account = self._accounts[request.get("repo")]
        held = [e for e in self.world.events if e.account is account and e.root and e.exists]
        forward, cursor = request.get("reverse") == "true", request.get("cursor")
        held.sort(key=lambda event: event.rkey, reverse=not forward)

        def view(event):
            return {"uri": event.uri, "cid": CID, "value": event.record}

        if not self.keys_are_cursors:
            if cursor and "-" not in cursor:
                return refusal("InvalidRequest", "Malformed cursor")
            return self._paged(request, "records", held, view)
        if cursor:
            held = [e for e in held if (e.rkey > cursor if forward else e.rkey < cursor)]
        held = held[: int(request.get("limit", 50))]
        return {"records": [view(e) for e in held]} | ({"cursor": held[-1].rkey} if held else {})

    def getProfiles(self, request):
        accounts = [self._accounts[did] for did in reversed(request.all("actors"))]
        return {
            "profiles": [
                self._profile(a)
                | {"followersCount": a.followers, "followsCount": a.friends, "postsCount": a.number}
                for a in accounts
                if not a.deleted
            ]
        }

    def getFollows(self, request):
        account = self._accounts[request.get("actor")]
        if account.deleted:
            return refusal("InvalidRequest", "Actor not found")
        followed = [*range(account.strangers), *(a for a in account.follows if not a.deleted)]

        def view(other):
            return self._profile(Account(_STRANGERS + other) if isinstance(other, int) else other)

        return {"subject": self._profile(account)} | self._paged(request, "follows", followed, view)

    def getRelationships(self, request):
        actor = self._accounts[request.get("actor")]

        def relationship(did):
            other = self._accounts[did]
            if other.deleted:
                kind = "app.bsky.graph.defs#notFoundActor"
                return {"$type": kind, "actor": did, "notFound": True}
            ends = {"following": (actor, other), "followedBy": (other, actor)}
            return {"$type": "app.bsky.graph.defs#relationship", "did": did} | {
                name: f"at://{one.did}/{FOLLOW}/{tid(one.follows[two])}"
                for name, (one, two) in ends.items()
                if two in one.follows
            }

        return {"actor": actor.did, "relationships": list(map(relationship, request.all("others")))}
