"""Invented platform dumps with the bulk and the mix of real ones."""

import json
import random
from datetime import UTC, datetime

_START = 1_700_000_000
_WORDS = [
    "river",
    "council",
    "vote",
    "storm",
    "bridge",
    "market",
    "école",
    "新闻",
    "школа",
    "report",
    "match",
    "🙂",
    "&amp;",
    "night",
]
_COLOURS = ("background", "link", "sidebar_border", "sidebar_fill", "text")


def _text(seed, words=22):
    return " ".join(random.Random(seed).choices(_WORDS, k=words))


def _id(number):
    return str(((_START + number) * 1000 - 1_288_834_974_657 << 22) + number * 7919 % 4096)


def _iso(number):
    return f"{datetime.fromtimestamp(_START + number, UTC):%Y-%m-%dT%H:%M:%S}.000Z"


def _classic(number):
    return f"{datetime.fromtimestamp(_START + number, UTC):%a %b %d %H:%M:%S +0000 %Y}"


def _account(number):
    return number * 7919 % 200_003 + 1


def _original(number):
    """Three in four events reshare one of the recent originals."""
    return None if number % 4 == 0 else max(0, number // 4 - int(random.paretovariate(0.7))) * 4


def _entities(number):
    link = f"https://example.org/articles/{number}"
    mention = {"screen_name": f"u{number}", "name": "Invented", "id": number, "id_str": str(number)}
    return {
        "hashtags": [{"text": "storm", "indices": [10, 16]}],
        "symbols": [],
        "user_mentions": [{**mention, "indices": [3, 12]}],
        "urls": [{"url": link, "expanded_url": link, "display_url": link, "indices": [80, 103]}],
    }


def _profile(user):
    picture = f"https://example.org/profile_images/{user:019}/picture_normal.jpg"
    flags = "protected geo_enabled verified contributors_enabled is_translator default_profile "
    flags += "is_translation_enabled profile_background_tile profile_use_background_image "
    flags += (
        "has_extended_profile default_profile_image following follow_request_sent notifications"
    )
    images = "image_url image_url_https background_image_url background_image_url_https banner_url"
    return {
        "id": user,
        "id_str": str(user),
        "name": f"Account {user}",
        "screen_name": f"u{user}",
        "location": "Nowhere",
        "description": _text(user, 14),
        "url": None,
        "entities": {"description": {"urls": []}},
        "followers_count": user % 5000,
        "friends_count": user % 700,
        "listed_count": 3,
        "created_at": _classic(-user),
        "favourites_count": user % 9000,
        "utc_offset": None,
        "time_zone": None,
        "statuses_count": user % 30_000,
        "lang": None,
        **dict.fromkeys(flags.split(), False),
        **{f"profile_{name}_color": "C0DEED" for name in _COLOURS},
        **{f"profile_{name}": picture for name in images.split()},
        "translator_type": "none",
    }


def twitter_v1(number):
    nulls = "in_reply_to_status_id in_reply_to_status_id_str in_reply_to_user_id geo coordinates "
    nulls += "in_reply_to_user_id_str in_reply_to_screen_name place contributors"
    original = _original(number)
    return {
        "created_at": _classic(number),
        "id": int(_id(number)),
        "id_str": _id(number),
        "full_text": _text(number),
        "truncated": False,
        "display_text_range": [0, 140],
        "entities": _entities(number),
        "metadata": {"iso_language_code": "en", "result_type": "recent"},
        "source": '<a href="https://example.org/download" rel="nofollow">A client</a>',
        **dict.fromkeys(nulls.split()),
        "user": _profile(_account(number)),
        **({} if original is None else {"retweeted_status": twitter_v1(original)}),
        "is_quote_status": False,
        "retweet_count": random.randrange(1000),
        "favorite_count": 0,
        "favorited": False,
        "retweeted": False,
        "lang": "en",
    }


def _v2_post(number, original=None):
    topic = {"id": "10", "name": "Topic", "description": "Things that people write about"}
    references = [] if original is None else [{"type": "retweeted", "id": _id(original)}]
    mention = {"start": 3, "end": 12, "username": f"u{_account(number)}", "id": str(number)}
    return {
        "id": _id(number),
        "text": _text(number),
        "author_id": str(_account(number)),
        "created_at": _iso(number),
        "conversation_id": _id(number),
        **({"referenced_tweets": references} if references else {}),
        "public_metrics": {"retweet_count": 5, "reply_count": 0, "like_count": 0, "quote_count": 0},
        "entities": {"mentions": [mention], "urls": _entities(number)["urls"]},
        "context_annotations": [{"domain": topic, "entity": topic}] * 3,
        "lang": "en",
        "source": "A client",
        "reply_settings": "everyone",
        "possibly_sensitive": False,
    }


def _v2_user(user):
    profile = _profile(user)
    counts = {"followers_count": user % 5000, "following_count": user % 700, "tweet_count": user}
    kept = ("name", "description", "location", "profile_image_url", "protected", "verified")
    return {
        "id": str(user),
        "username": f"u{user}",
        "created_at": _iso(-user),
        "public_metrics": {**counts, "listed_count": 3},
        "entities": {"url": {"urls": _entities(user)["urls"]}},
        **{name: profile[name] for name in kept},
    }


def twitter_v2(page):
    pairs = [(number, _original(number)) for number in range(page * 100, page * 100 + 100)]
    originals = {original for _, original in pairs} - {None}
    users = {_account(number) for number in (*originals, *dict(pairs))}
    return {
        "data": [_v2_post(*pair) for pair in pairs],
        "includes": {"users": [*map(_v2_user, users)], "tweets": [*map(_v2_post, originals)]},
        "meta": {"result_count": 100},
        "__twarc": {"url": "https://api.twitter.com/2/tweets/search/all", "version": "2.14.0"},
    }


def _v2_flat(number, original=None):
    return {**_v2_post(number, original), "author": _v2_user(_account(number))}


def twitter_v2_flat(number):
    post = _v2_flat(number, original := _original(number))
    for reference in post.get("referenced_tweets", ()):
        reference |= _v2_flat(original)
    return post


def _web_post(number):
    legacy = twitter_v1(number - number % 4) | {
        "id_str": _id(number),
        "created_at": _classic(number),
    }
    del legacy["user"]
    user = {"__typename": "User", "rest_id": str(_account(number))}
    if (original := _original(number)) is not None:
        legacy["retweeted_status_result"] = {"result": _web_post(original)}
    return {
        "__typename": "Tweet",
        "rest_id": _id(number),
        "core": {"user_results": {"result": {**user, "legacy": _profile(_account(number))}}},
        "edit_control": {"edit_tweet_ids": [_id(number)], "edits_remaining": "5"},
        "legacy": legacy,
    }


def zeeschuimer(number):
    address = "https://example.org/i/api/graphql/SearchTimeline?variables=" + "%22x%22" * 200
    return {"source_platform": "twitter.com", "source_url": address, "data": _web_post(number)}


def _link(number, collection="app.bsky.feed.post"):
    uri = f"at://did:plc:{_account(number):024}/{collection}/3k{number:011}"
    return {"cid": f"bafyrei{number:052}", "uri": uri}


def jetstream(number):
    """Seven in ten messages are likes, as on the real stream."""
    kind = {0: "post", 1: "repost", 2: "repost"}.get(number % 10, "like")
    record = {"$type": f"app.bsky.feed.{kind}", "createdAt": _iso(number)}
    if kind == "post":
        record |= {"langs": ["en"], "text": _text(number)}
    else:
        record["subject"] = _link(number // 50 * 50)
    commit = {"rev": f"3k{number:011}", "operation": "create", "collection": record["$type"]}
    return {
        "did": f"did:plc:{_account(number):024}",
        "time_us": (_START + number) * 10**6,
        "kind": "commit",
        "commit": {**commit, "rkey": commit["rev"], "record": record, "cid": _link(number)["cid"]},
    }


def bluesky_api(page):
    def view(number):
        profile = _profile(_account(number))
        author = {"did": f"did:plc:{profile['id']:024}", "handle": f"u{profile['id']}.example.org"}
        author |= {"avatar": profile["profile_image_url"], "labels": [], "createdAt": _iso(0)}
        author["viewer"] = {"muted": False, "blockedBy": False}
        record = {"createdAt": _iso(number), "text": _text(number), "facets": _entities(number)}
        counts = dict.fromkeys(("replyCount", "repostCount", "likeCount", "quoteCount"), 2)
        rest = {"indexedAt": _iso(number), "labels": [], "embed": {"images": [_link(number)] * 2}}
        return {**_link(number), "author": author, "record": record, **counts, **rest}

    return {"feed": [{"post": view(number)} for number in range(page * 50, page * 50 + 50)]}


def mastodon(number):
    user, original = _account(number), _original(number)
    uri = f"https://example.org/users/u{user}/statuses/{number}"
    account = _profile(user) | {"acct": f"u{user}", "url": f"https://example.org/@u{user}"}
    return {
        "id": str(number),
        "created_at": _iso(number),
        "uri": uri,
        "url": uri,
        "visibility": "public",
        **dict.fromkeys(("replies_count", "reblogs_count", "favourites_count"), 1),
        "content": f"<p>{_text(number)}</p>" if original is None else "",
        "reblog": None if original is None else mastodon(original),
        "account": account,
        **{name: [] for name in ("media_attachments", "mentions", "tags", "emojis")},
    }


def weibo(number):
    status = twitter_v1(number - number % 4)
    status |= {"id": number + 1, "created_at": _classic(number), "reposts_count": 3}
    status |= {"raw_text": status.pop("full_text"), "user": _profile(_account(number))}
    if (original := _original(number)) is not None:
        status["retweeted_status"] = weibo(original)
    return status


def events(number):
    original = _original(number)
    row = {"id": _id(number), "user": str(_account(number)), "time": _iso(number)}
    row |= {"root": _id(number if original is None else original), "text": _text(number)}
    return row | {"followers": number % 5000, "friends": number % 700, "posts": number % 30_000}


def write(make, path, size):
    """Lines of ``make(0)``, ``make(1)`` and so on, up to about ``size`` bytes."""
    random.seed(0)
    with path.open("w") as file:
        number = 0
        while size > 0:
            size -= file.write(json.dumps(make(number), separators=(",", ":")) + "\n")
            number += 1
