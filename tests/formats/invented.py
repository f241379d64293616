"""Small invented files in the shapes of real ones. All tell the same story:

Ann posts; Bo and Cy reshare it; Di quotes it; Bo reshares the quote.
"""

import csv
import io
import json
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

START = 1_700_000_000


@dataclass(frozen=True)
class Post:
    second: int
    name: str
    text: str = ""
    reposted: "Post | None" = None
    quoted: "Post | None" = None

    @property
    def id(self):
        return str(((START + self.second) * 1000 - 1_288_834_974_657 << 22) + 1237)

    @property
    def user(self):
        return str(sum(map(ord, self.name)))

    @property
    def time(self):
        return datetime.fromtimestamp(START + self.second, UTC)

    @property
    def iso(self):
        return f"{self.time:%Y-%m-%dT%H:%M:%S}.000Z"

    @property
    def classic(self):
        return f"{self.time:%a %b %d %H:%M:%S +0000 %Y}"

    @property
    def escaped(self):
        """As Twitter sends it: a retweet's text is marked and cut."""
        if self.reposted:
            return f"RT @{self.reposted.name}: {self.reposted.escaped[:40]}…"
        return self.text.replace("&", "&amp;")

    @property
    def did(self):
        return f"did:plc:{self.name}"

    @property
    def uri(self):
        return (
            f"at://{self.did}/app.bsky.feed.{'repost' if self.reposted else 'post'}/k{self.second}"
        )


ANN = Post(
    0, "ann", "The bridge over the river is closed, & the ferry\nruns twice as often tonight"
)
QUOTE = Post(200, "di", "Take the ferry", quoted=ANN)
BO, CY = Post(60, "bo", reposted=ANN), Post(130, "cy", reposted=ANN)
STORY = [ANN, BO, CY, QUOTE, Post(300, "bo", reposted=QUOTE)]
CASCADES = [[0, 60, 130], [200, 300]]


def cascades(corpus):
    """The seconds of each cascade's events: the same whatever ids a platform gives."""
    seconds = pl.col("time").dt.epoch("s") - START
    return sorted(corpus.events.group_by("root").agg(seconds.sort())["time"].to_list())


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **{"lineterminator": "\n", **dialect})
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def v1(post):
    user = {"id_str": post.user, "screen_name": post.name, "followers_count": 10}
    tweet = {"id": float(post.id), "id_str": post.id, "created_at": post.classic, "user": user}
    tweet |= {"full_text": post.escaped, "retweet_count": 7}
    if quoted := (post.reposted or post).quoted:
        tweet |= {"quoted_status_id_str": quoted.id, "quoted_status": v1(quoted)}
    return tweet | ({"retweeted_status": v1(post.reposted)} if post.reposted else {})


def v2_user(post):
    counts = {"followers_count": 10, "following_count": 4, "tweet_count": 99}
    return {"id": post.user, "name": "A name", "username": post.name, "public_metrics": counts}


def v2(post, flat=False):
    tweet = {"id": post.id, "text": post.escaped, "author_id": post.user, "created_at": post.iso}
    tweet |= {"conversation_id": post.id, "public_metrics": {"retweet_count": 7}}
    if target := post.reposted or post.quoted:
        link = {"type": "retweeted" if post.reposted else "quoted", "id": target.id}
        reply = {"type": "replied_to", "id": "12345"}
        tweet["referenced_tweets"] = [reply, link | (v2(target, flat) if flat else {})]
    return tweet | ({"author": v2_user(post)} if flat else {})


def v2_page(posts):
    linked = [post.reposted or post.quoted for post in posts if post.reposted or post.quoted]
    includes = {"users": [*map(v2_user, posts + linked)], "tweets": [*map(v2, linked)]}
    return {"data": [*map(v2, posts)], "includes": includes, "meta": {}}


def renamed(text):
    for old, new in (("_tweets", "_posts"), ('"tweets"', '"posts"'), ("tweet_count", "post_count")):
        text = text.replace(old, new)
    return text


def web(post):
    legacy = {key: value for key, value in v1(post).items() if isinstance(value, str | int)}
    if post.reposted:
        legacy["retweeted_status_result"] = {"result": {"tweet": web(post.reposted)}}
    profile = {"rest_id": post.user, "core": {"screen_name": post.name}}
    return {"rest_id": post.id, "core": {"user_results": {"result": profile}}, "legacy": legacy}


def bluesky_record(post):
    if post.reposted:
        via = {"via": {"uri": BO.uri}} if post == CY else {}
        return {"subject": {"uri": post.reposted.uri}, "createdAt": post.iso, **via}
    embed = {"embed": {"record": {"record": {"uri": post.quoted.uri}}}} if post.quoted else {}
    return {"text": post.text, "createdAt": post.iso, **embed}


def commit(post, operation="create"):
    collection, key = post.uri.split("/")[3:]
    record = {"record": bluesky_record(post)} if operation != "delete" else {}
    return {"operation": operation, "collection": collection, "rkey": key, **record}


def jetstream(post, operation="create"):
    micros = (START + post.second) * 10**6 + 500_000
    return {"did": post.did, "time_us": micros, "kind": "commit", "commit": commit(post, operation)}


def jetstream_v2(post):
    return {"$type": "message", "payload": {"did": post.did, "time": post.iso, **commit(post)}}


def feed_item(post):
    shown = post.reposted or post
    view = {"uri": shown.uri, "author": {"did": shown.did, "handle": shown.name}}
    view |= {"record": bluesky_record(shown), "indexedAt": shown.iso, "repostCount": 7}
    reason = {"by": {"did": post.did, "handle": post.name}, "indexedAt": post.iso}
    return {"post": view} | ({"reason": reason} if post.reposted else {})


def toot(post):
    account = {"acct": post.name, "url": f"https://social.example/@{post.name}"}
    content = "<p>" + post.escaped.replace("\n", "<br />") + "</p>"
    return {
        "id": post.id,
        "uri": f"https://social.example/statuses/{post.id}",
        "created_at": post.iso,
        "account": account,
        "content": "" if post.reposted else content,
        "reblog": post.reposted and toot(post.reposted),
        "quote": post.quoted and {"state": "accepted", "quoted_status": toot(post.quoted)},
    }


def weibo(post, embedded=True, **more):
    user = {"id": int(post.user), "screen_name": post.name, "followers_count": "1.5万"}
    status = {"id": post.id, "created_at": post.classic, "user": user, "reposts_count": 7}
    status |= {"raw_text": post.text or "转发微博", **more}
    return status | (
        {"retweeted_status": weibo(post.reposted)} if post.reposted and embedded else {}
    )


def of(post, attribute):
    return getattr(post, attribute) if post else ""


def plain(post):
    row = {"id": post.id, "user": post.user, "time": post.iso, "root": of(post.reposted, "id")}
    return row | {"text": post.text, "name": post.name, "followers": 1234, "story": "ferry"}


def twarc_csv(post):
    return {
        "id": post.id,
        "referenced_tweets.retweeted.id": of(post.reposted, "id"),
        "referenced_tweets.quoted.id": of(post.quoted, "id"),
        "author_id": post.user,
        "retweeted_user_id": of(post.reposted, "user"),
        "retweeted_username": of(post.reposted, "name"),
        "created_at": post.iso,
        "text": (post.reposted or post).escaped.replace("\n", "\\n"),
        "public_metrics.retweet_count": 7,
        "author.username": post.name,
    }


def rtweet(post):
    row = {"user_id": f"x{post.user}", "status_id": f"x{post.id}", "screen_name": post.name}
    row |= {"created_at": f"{post.time:%Y-%m-%d %H:%M:%S}", "text": post.escaped}
    original, quoted = post.reposted, (post.reposted or post).quoted
    return row | {
        "quoted_status_id": f"x{quoted.id}" if quoted else "NA",
        "retweet_status_id": f"x{original.id}" if original else "NA",
        "retweet_user_id": f"x{original.user}" if original else "NA",
        "retweet_created_at": f"{original.time:%Y-%m-%d %H:%M:%S}" if original else "NA",
        "retweet_text": original.escaped if original else "NA",
    }


def twitwi(post):
    row = {"id": post.id, "timestamp_utc": f"{START + post.second}.0", "user_id": post.user}
    row |= {"text": post.text, "retweeted_id": of(post.reposted, "id")}
    return row | {
        "retweeted_user_id": of(post.reposted, "user"),
        "quoted_id": of(post.quoted, "id"),
    }


def twitwi_bluesky(post):
    shown = post.reposted or post
    row = {"uri": shown.uri, "user_did": shown.did, "timestamp_utc": START + shown.second}
    repost = {"repost_by_user_did": post.did, "repost_timestamp_utc": START + post.second}
    return row | {"text": shown.text} | (repost if post.reposted else dict.fromkeys(repost, ""))


def whole_text(post):
    return f"RT @{post.reposted.name}: {post.reposted.escaped}" if post.reposted else post.escaped


def tags(post):
    row = {"id_str": post.id, "from_user": post.name, "text": whole_text(post)}
    row |= {"created_at": post.classic, "time": "2001-01-01T00:00:00Z"}
    return row | {"status_url": f"http://twitter.com/{post.name}/statuses/{post.id}"}


def fourcat(post):
    row = {"id": post.id, "thread_id": post.id, "unix_timestamp": START + post.second}
    row |= {"body": (post.reposted or post).escaped, "author": post.name, "author_id": post.user}
    flag = "yes" if post.reposted else "no"
    return row | {"is_retweet": flag, "retweeted_user": of(post.reposted, "name")}


def each(make):
    return [make(post) for post in STORY]


DUMPS = {
    "v1": lines(each(v1)),
    "v1-array": json.dumps(each(v1), indent=2),
    "v1-indented": "\n".join(json.dumps(tweet, indent=1) for tweet in each(v1)),
    "v1-search": json.dumps({"statuses": each(v1), "search_metadata": {}}),
    "v2": lines([v2_page(STORY[:2]), v2_page(STORY[2:])]),
    "v2-2026": renamed(lines([v2_page(STORY)])),
    "v2-flat": lines(v2(post, flat=True) for post in STORY),
    "zeeschuimer": lines({"source_platform": "twitter.com", "data": one} for one in each(web)),
    "4cat-ndjson": lines({**one, "__import_meta": {}} for one in each(web)),
    "jetstream": lines(each(jetstream)),
    "jetstream-v2": lines(each(jetstream_v2)),
    "bluesky-feed": json.dumps({"feed": each(feed_item)}),
    "bluesky-records": json.dumps(
        {"records": [{"uri": post.uri, "value": bluesky_record(post)} for post in STORY]}
    ),
    "mastodon": lines([each(toot)[:2], each(toot)[2:]]),
    "weibo": lines(each(weibo)),
    "casflow": f"a\tann\t{START}\t2\tann/bo/cy:130 ann:0 ann/bo:60\n"
    f"b\tdi\t{START + 200}\t1\tdi:0 di/bo:100\n",
    "jsonl": lines(each(plain)),
    **{
        make.__name__: table(each(make))
        for make in (plain, twarc_csv, rtweet, twitwi, twitwi_bluesky, tags, fourcat)
    },
}
