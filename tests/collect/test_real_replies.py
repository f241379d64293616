"""Replies that the real services once gave, served again on loopback."""

import json

import polars as pl

import cascadence as cc
from tests.collect.server import Reply


def sample(shared, name):
    return json.loads((shared / "samples" / name).read_bytes().split(b"\n")[0])


def test_bluesky_posts_quotes_and_reposters(bluesky, shared, tmp_path):
    posts, quotes, reposters = (
        sample(shared, f"bluesky-api/f_{name}.json")
        for name in ("getposts", "getquotes", "reposts")
    )
    post = posts["posts"][0] | {"quoteCount": 1}
    replies = {
        "getPosts": Reply({"posts": [post]}),
        "getQuotes": Reply(quotes),
        "getRepostedBy": Reply(reposters),
        "getBacklinks": Reply({"total": 0, "records": [], "cursor": None}),
        "getProfiles": Reply(sample(shared, "bluesky-api/a_profile.json")),
        "listRecords": Reply({"records": []}),
    }
    bluesky.fault = lambda request: replies.get(request.method)
    collected = cc.collect(post["uri"], tmp_path, quotes=True, following=False)
    assert collected.complete
    assert collected.quotes == len(quotes["posts"]) > 0
    assert collected.shortfalls["deleted"] >= len(reposters["repostedBy"]) > 0
    assert pl.read_parquet(collected.events).filter(id=post["uri"])["text"].item()
