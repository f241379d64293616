"""X's API on loopback. It keeps a bill, as X does."""

from tests.collect.server import Reply, Server, page
from tests.collect.world import Account, iso

TOKEN = "invented-token-0123456789"


def user_id(account):
    return str(1000 + account.number)


class XServer(Server):
    def __init__(self, world):
        super().__init__()
        self.world = world
        self.ragged = False
        self.renamed = False
        """Whether it speaks of posts, and no longer of tweets."""
        self.billed_mills = 0

    @property
    def url(self):
        return f"https://x.com/someone/status/{self.world.post.snowflake}?s=20"

    def _word(self, old, new):
        return new if self.renamed else old

    def answer(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return Reply({"title": "Unauthorized", "detail": str(request.headers)}, 401)
        unknown = self._word("post.fields", "tweet.fields")
        if request.get(unknown):
            return Reply({"errors": [{"message": f"The parameter [{unknown}] is unknown"}]}, 400)
        _, _, kind, key, *listing = request.path.split("/")
        if kind == "users":
            return Reply(self._following(request, key))
        return Reply(self._posts(request, key, listing))

    def _page(self, request, items, sizes):
        size = int(request.get("max_results", 100))
        assert size in sizes
        part, cursor = page(items, request.get("pagination_token"), size, self.ragged)
        return part, {"result_count": len(part)} | ({"next_token": cursor} if cursor else {})

    def _following(self, request, key):
        account = self.world.accounts[int(key) - 1000]
        if account.hidden:
            return {"errors": [{"title": "Authorization Error", "resource_id": key}]}
        followed = [*account.follows, *(Account(10**6 + n) for n in range(account.strangers))]
        part, meta = self._page(request, followed, range(1, 1001))
        self.billed_mills += 10 * len(part)
        return {"meta": meta} | ({"data": [self._user(a) for a in part]} if part else {})

    def _posts(self, request, key, listing):
        post = next((event for event in self.world.events if event.snowflake == key), None)
        if post is None:
            return {"errors": [{"title": "Not Found Error", "detail": "Could not find it."}]}
        part, meta = [post], {}
        if listing == ["retweets"]:
            reposts = [repost for repost in self.world.reposts_of(post)[::-1] if repost.exists]
            part, meta = self._page(request, reposts, range(1, 101))
        elif listing:
            part, meta = self._page(request, self.world.quotes_of(post), range(10, 101))
        self.billed_mills += 15 * len(part)
        if not part:
            return {"meta": meta}
        data = [self._post(event) for event in part]
        users = [self._user(event.account) for event in part]
        return {"data": data if listing else data[0], "includes": {"users": users}, "meta": meta}

    def _post(self, event):
        original = event.root or event
        metrics = {
            self._word("retweet_count", "repost_count"): len(self.world.reposts_of(original)),
            "quote_count": len(self.world.quotes_of(event)),
        }
        links = {"retweeted": event.root, "quoted": event.quoted}
        references = [{"type": kind, "id": to.snowflake} for kind, to in links.items() if to]
        return {
            "id": event.snowflake,
            "author_id": user_id(event.account),
            "created_at": iso(event.time),
            "text": event.text or f"RT @someone: {original.text}",
            "public_metrics": metrics,
        } | (
            {self._word("referenced_tweets", "referenced_posts"): references} if references else {}
        )

    def _user(self, account):
        metrics = {
            "followers_count": account.followers,
            "following_count": account.friends,
            self._word("tweet_count", "post_count"): account.number,
        }
        name = f"account{account.number}"
        return {"id": user_id(account), "name": name, "username": name, "public_metrics": metrics}
