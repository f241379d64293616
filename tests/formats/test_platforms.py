import json

import polars as pl
import pytest

import cascadence as cc
from cascadence.formats.clocks import TID_DIGITS
from tests.formats import invented as fake
from tests.formats.invented import (
    ANN,
    BO,
    CASCADES,
    CY,
    DUMPS,
    QUOTE,
    START,
    STORY,
    cascades,
    lines,
)


def row(corpus, own):
    return corpus.events.row(by_predicate=pl.col("id") == own, named=True)


@pytest.mark.parametrize("name", DUMPS)
def test_every_form_gives_the_same_cascades(save, name):
    corpus = cc.read(save(DUMPS[name]), strict=True)
    assert cascades(corpus) == CASCADES
    assert set(corpus.events["origin"]) == {"observed"}
    if name != "casflow":
        assert corpus.events.sort("time")["text"][0] == ANN.text


@pytest.mark.parametrize(
    "name", ["v1", "v2", "v2-2026", "v2-flat", "zeeschuimer", "jetstream", "mastodon", "rtweet"]
)
def test_a_retweet_of_a_quote_is_the_quotes_unless_folded(save, name):
    path = save(DUMPS[name])
    kinds = cc.read(path).events.sort("time")["kind"].to_list()
    assert kinds == ["post", "repost", "repost", "quote", "repost"]
    assert cascades(cc.read(path, fold_quotes=True)) == [[0, 60, 130, 200, 300]]


def test_a_quoted_post_is_recovered_only_to_fold_into(save):
    path = save(lines([fake.v1(QUOTE)]))
    assert cc.read(path).events["id"].to_list() == [QUOTE.id]
    assert row(cc.read(path, fold_quotes=True), ANN.id)["user"] == ANN.user


@pytest.mark.parametrize(
    "content",
    [
        lines([fake.v1(BO)]),
        lines([fake.v2_page([BO])]),
        lines([fake.v2(BO, flat=True)]),
        lines([fake.web(BO)]),
        fake.table([fake.twarc_csv(BO)]),
        fake.table([fake.rtweet(BO)]),
    ],
)
def test_the_embedded_original_is_recovered_and_gives_the_whole_text(save, content):
    corpus = cc.read(save(content))
    original = row(corpus, ANN.id)
    assert (original["origin"], original["user"], original["time"]) == (
        "embedded",
        ANN.user,
        ANN.time,
    )
    assert original["text"] == row(corpus, BO.id)["text"] == ANN.text
    assert row(corpus, BO.id)["reshares"] is None


def test_the_earliest_copy_gives_counts_and_the_latest_the_total(save):
    retweets = [fake.v1(fake.Post(second, "bo", reposted=ANN)) for second in range(1, 6)]
    for retweet, total in zip(retweets, (3, 5, 1, 9, 4), strict=True):
        retweet["retweeted_status"]["retweet_count"] = total
        retweet["retweeted_status"]["user"]["followers_count"] = 100 + total
    original = row(cc.read(save(lines(retweets))), ANN.id)
    assert (original["followers"], original["reshares"]) == (101, 9)


def test_a_missing_original_is_a_placeholder_and_no_post(save):
    corpus = cc.read(save(lines([{"data": [fake.v2(BO), fake.v2(CY)], "meta": {}}])))
    audit = cc.inspect(corpus)
    assert (audit.events, audit.reshares, audit.missing_originals) == (2, 2, 1)
    assert row(corpus, ANN.id)["origin"] == "placeholder"


@pytest.mark.parametrize("author", [{"user": None}, {"user": {}}, {}])
def test_a_reshare_without_an_author_is_kept(save, author):
    old = {key: value for key, value in fake.v1(BO).items() if key != "user"} | author
    new = {key: value for key, value in fake.v2(CY).items() if key != "author_id"}
    new |= {"author": author["user"]} if author else {}
    events = cc.read([save(lines([old]), "old"), save(lines([new]), "new")]).events
    assert events["user"].to_list() == [ANN.user, None, None]


def test_overlapping_files_of_different_formats_count_each_post_once(save):
    corpus = cc.read([save(DUMPS[name], name) for name in ("v1", "v2", "twarc_csv")])
    assert cascades(corpus) == CASCADES
    assert cc.inspect(corpus).duplicates == 10


def test_formats_and_notices_mix_within_a_file(save):
    deletion = {"delete": {"status": {"id_str": CY.id}}}
    records = [{"limit": {"track": 4}}, fake.v1(BO), fake.v2(CY), deletion, fake.jetstream(QUOTE)]
    audit = cc.inspect(save(lines(records)))
    assert audit.formats == {"Twitter API v1.1": 1, "Twitter API v2": 1, "Bluesky Jetstream": 1}
    assert (audit.reshares, audit.deleted, audit.ignored) == (1, 1, {"stream notices": 1})


def test_versions_of_an_edited_post_are_one_post(save):
    edited = fake.Post(20, "ann", "Open again")
    later = fake.v2(edited) | {"edit_history_tweet_ids": [ANN.id, edited.id]}
    retweet = fake.v2(fake.Post(50, "bo", reposted=edited))
    assert cascades(cc.read(save(lines([fake.v2(ANN), later, retweet])))) == [[0, 50]]


def test_x_field_names_of_2026_give_the_counts(save):
    post = row(cc.read(save(DUMPS["v2-2026"])), ANN.id)
    assert (post["reshares"], post["posts"], post["friends"]) == (7, 99, 4)


@pytest.mark.parametrize(
    ("end", "edge"), [("following", ("5", BO.user)), ("followers", (BO.user, "5"))]
)
@pytest.mark.parametrize("flat", [False, True])
def test_twarc_follow_lists_take_their_owner_from_the_request(save, end, edge, flat):
    request = {"__twarc": {"url": f"https://api.twitter.com/2/users/5/{end}?max_results=1000"}}
    page = fake.v2_user(BO) if flat else {"data": [fake.v2_user(BO)], "includes": {"tweets": []}}
    corpus = cc.read(save(DUMPS["twitwi"]), follows=save(lines([page | request]), "list"))
    assert corpus.follows.rows() == [(*edge, None)]
    assert row(corpus, BO.id)["followers"] == 10


def test_a_follow_list_without_an_owner_is_refused(save):
    with pytest.raises(cc.CascadenceError, match="whose list"):
        cc.read(save(DUMPS["v1"]), follows=save(lines([{"data": [fake.v2_user(BO)]}]), "list"))


def test_a_personal_archive_is_explained(save):
    archive = save('window.YTD.tweets.part0 = [{"tweet": {"id_str": "1"}}]', "x/data/tweets.js")
    with pytest.raises(cc.CascadenceError, match="personal X archive, which cannot give cascades"):
        cc.read(archive.parents[1])


def test_a_stream_that_repeats_and_reorders_gives_each_event_once(save):
    shuffled = [CY, BO, CY, ANN, BO]
    corpus = cc.read(save(lines([*map(fake.jetstream, shuffled), fake.jetstream_v2(CY)])))
    assert corpus.events.select("id", "parent").rows() == [
        (ANN.uri, None),
        (BO.uri, None),
        (CY.uri, BO.uri),
    ]


def test_records_of_other_apps_are_ignored_whatever_they_hold(save):
    other = fake.jetstream(BO)
    other["commit"] |= {"collection": "org.example.note", "record": {"text": [1], "subject": 5}}
    assert cascades(cc.read(save(lines([other]) + DUMPS["jetstream"]), strict=True)) == CASCADES


def test_via_must_name_a_repost(save):
    message = fake.jetstream(CY)
    message["commit"]["record"]["via"] = {"uri": "at://did:plc:x/app.bsky.feed.like/1"}
    assert row(cc.read(save(lines([message]))), CY.uri)["parent"] is None


def test_undone_reposts_and_follows_are_gone(save):
    def follow(key, operation):
        record = (
            {"record": {"subject": ANN.did, "createdAt": BO.iso}} if operation == "create" else {}
        )
        commit = {"operation": operation, "collection": "app.bsky.graph.follow", "rkey": key}
        return fake.jetstream(BO) | {"did": f"did:plc:{key}", "commit": commit | record}

    follows = [follow("a", "create"), follow("b", "create"), follow("a", "delete")]
    corpus = cc.read(save(DUMPS["jetstream"] + lines([fake.jetstream(CY, "delete"), *follows])))
    assert cascades(corpus) == [[0, 60], [200, 300]]
    assert corpus.follows.rows() == [("did:plc:b", ANN.did, BO.time)]


@pytest.mark.parametrize(
    ("claimed", "keyed", "expected"),
    [(9999, 0, 0), (-9999, 0, 0), (-9999, -9999, -9999), (-2, 0, -2)],
    ids=["future", "backdated", "backfilled", "slow"],
)
def test_a_clients_clock_is_believed_only_with_reason(save, claimed, keyed, expected):
    message = fake.jetstream(ANN)
    message["commit"]["record"]["createdAt"] = fake.Post(claimed, "").iso
    tid = (START + keyed) * 10**6 << 10
    message["commit"]["rkey"] = "".join(
        TID_DIGITS[tid >> shift & 31] for shift in range(60, -1, -5)
    )
    assert cascades(cc.read(save(lines([message])))) == [[expected]]


def test_a_reposted_by_list_gives_no_reshares(save):
    listed = {"uri": ANN.uri, "repostedBy": [{"did": BO.did, "createdAt": BO.iso}]}
    audit = cc.inspect([save(json.dumps(listed), "list"), save(lines([fake.jetstream(ANN)]))])
    assert audit.reshares == 0
    assert "gives no times" in next(iter(audit.ignored))


def test_bluesky_follow_pages(save):
    owner, other = (
        {"did": BO.did, "handle": "bo.example"},
        {"did": ANN.did, "handle": "ann.example"},
    )
    pages = [{"subject": owner, "follows": [other]}, {"subject": owner, "followers": [other]}]
    corpus = cc.read(save(DUMPS["jetstream"]), follows=save(lines(pages), "pages"))
    assert sorted(corpus.follows.rows()) == [(ANN.did, BO.did, None), (BO.did, ANN.did, None)]
    assert row(corpus, ANN.uri)["name"] == "ann.example"


def test_mastodon_accounts_have_their_full_address(save):
    assert cc.read(save(DUMPS["mastodon"])).events["user"][0] == "ann@social.example"


@pytest.mark.parametrize("link", [{"pid": int(BO.id)}, {"raw_text": "好//@bo：转发微博"}])
@pytest.mark.parametrize("embedded", [True, False])
def test_weibo_parents_come_from_pid_or_the_chain(save, link, embedded):
    save(json.dumps(fake.weibo(ANN)), "post/detail.json")
    page = {"data": {"data": [fake.weibo(CY, embedded, **link), fake.weibo(BO, embedded)]}}
    events = cc.read(save(json.dumps(page), "post/reposts.json").parent).events
    assert events.select("root", "parent").rows()[1:] == [(ANN.id, ANN.id), (ANN.id, BO.id)]
    assert events["followers"][0] == 15_000


def test_a_weibo_nickname_that_fits_two_reposts_names_no_parent(save):
    posts = [BO, fake.Post(70, "bo", reposted=ANN)]
    path = save(lines([*map(fake.weibo, posts), fake.weibo(CY, raw_text="//@bo:转发微博")]))
    assert row(cc.read(path), CY.id)["parent"] is None


def test_weibo_reposts_beside_several_originals_are_not_guessed(save):
    path = save(lines([fake.weibo(ANN), fake.weibo(QUOTE), fake.weibo(BO, embedded=False)]))
    audit = cc.inspect(path)
    assert (audit.reshares, sum(audit.skipped.values())) == (0, 1)


def test_ced_files_are_in_china_time(save):
    post = {"text": "x", "user": {"followers": 5}, "has_url": False, "reposts": 1, "time": START}
    repost = {"mid": "b", "uid": "2", "parent": "", "kids": [], "date": "2023-11-15 06:14:20"}
    save(json.dumps(post), "ced/original/0_a_1.json")
    corpus = cc.read(save(json.dumps([repost]), "ced/repost/0_a_1.json").parents[1])
    assert cascades(corpus) == [[0, 60]]
    assert corpus.events.select("user", "parent").rows() == [("1", None), ("2", "a")]


@pytest.mark.parametrize(
    "content",
    [
        f"7\t-1\t{START}\t2\t-1:0 -1/5:10 -1/5/6:20\n",
        f"id,user,time,root\na,-1,{START},\nb,5,{START + 10},a\nc,6,{START + 20},a\n",
    ],
)
def test_a_virtual_root_is_no_account(save, content):
    assert cc.read(save(content)).events["user"].to_list() == [None, "5", "6"]


def test_half_an_emoji_costs_no_record(save):
    tweets = [fake.v1(post) | {"full_text": "cut \ud83d"} for post in STORY]
    for content in (lines(tweets), json.dumps(tweets, indent=1)):
        corpus = cc.read(save(content), strict=True)
        assert row(corpus, QUOTE.id)["text"] in ("cut \ufffd", QUOTE.text)
        assert cascades(corpus) == CASCADES
