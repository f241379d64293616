"""Tables whose makers had other habits: words for "none", labels, other headers and clocks."""

import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import cascadence as cc
from cascadence.formats.inputs import read_accounts
from cascadence.formats.schema import COLLECTED_KEY

TEN = datetime(2024, 3, 1, 10, tzinfo=UTC)
PAIRS = [("1", "1"), ("2", "1"), ("3", "3"), ("4", "3")]
CHAIN = "id,user,time,root\n1,ann,1700000000,\n2,bo,1700000060,1\n3,cy,1700000120,1\n"


def four(header, *links):
    rows = (f"{n},u{n},2024-03-01 10:0{n},{link}" for n, link in enumerate(links, 1))
    return "\n".join([f"id,user,time,{header}", *rows]) + "\n"


def roots(path, **options):
    return cc.read(path, **options).events["id", "root"].rows()


@pytest.mark.parametrize("none", ["0", "-1", "False", "none", "."])
@pytest.mark.parametrize("column", ["root", "parent"])
def test_a_word_for_none_is_no_post(save, column, none):
    assert roots(save(four(column, none, 1, none, 3))) == PAIRS


def test_a_parent_of_zero_is_unknown(save):
    events = cc.read(save(four("root,pid", "1,0", "1,0", "1,2", "4,0"))).events
    assert events["parent"].to_list() == [None, None, "2", None]


def test_zero_stays_an_id_where_it_is_one(save):
    held = four("root", 0, 0, 0, 2) + "0,u0,2024-03-01 10:00,\n"
    assert {root for _, root in roots(save(held))} == {"0"}
    assert cc.inspect(save(four("root", 0, 0, 0, 0))).missing_originals == 1


@pytest.mark.parametrize(
    "table",
    [
        four("root,kind", "a,post", "a,repost", "b,post", "b,repost"),
        four("cascade_id,parent", "a,", "a,1", "b,", "b,3"),
        four("cascade_id,parent", "a,-1", "a,1", "b,-1", "b,3"),
    ],
)
def test_labels_of_cascades_give_way_to_their_originals(save, table):
    corpus = cc.read(save(table))
    assert corpus.events["id", "root"].rows() == PAIRS
    assert corpus.events["cascade_id"].to_list() == ["a", "a", "b", "b"]


@pytest.mark.parametrize(
    "table",
    [
        four("root", *"aabb"),
        four("cascade_id", *"aabb"),
        four("root,parent", "a,", "a,1", "b,", "b,3"),
    ],
)
def test_reshares_of_missing_posts_are_not_taken_for_originals(save, table):
    assert cc.inspect(save(table)).missing_originals == 2


def test_labels_may_begin_at_zero_and_stand_beside_other_posts(save):
    labelled = save(four("cascade_id,kind", "0,post", "0,repost", "1x,post", "1x,repost"))
    assert roots([labelled, save("id,user,time,root\n9,z,1700000000,\n", "other")])[:4] == PAIRS


def test_bare_labels_are_pointed_out(save, caplog):
    cc.read(save(four("cascade_id", *"aabb")))
    assert "add a column `kind`" in caplog.text


def test_a_quoted_post_of_zero_makes_no_quote(save):
    assert cc.inspect(save(four("root,quoted", "0,0", "1,0", "0,1", "3,0"))).quotes == 1


def test_a_parent_in_another_cascade_is_unknown(save):
    events = cc.read(save(four("root,parent", ",", "1,1", ",", "3,2"))).events
    assert events["id", "parent"].rows() == [("1", None), ("2", "1"), ("3", None), ("4", None)]


def test_a_repost_from_a_feed_counts_once_beside_its_record(save):
    audit = cc.inspect(save(CHAIN + "1#bo,bo,1700000061,1\n1#di,di,1700000070,1\n"))
    assert (audit.reshares, audit.duplicates) == (3, 1)


def test_a_longer_casflow_file_repeats_a_shorter_one(save):
    def line(count):
        return f"7\ta\t1700000000\t{count}\ta:0 " + " ".join(
            f"a/u{n}:{n + 1}" for n in range(count)
        )

    assert cc.inspect([save(line(3), "hour"), save(line(12), "day")]).reshares == 12


def test_weibo_pages_that_name_each_other_are_one_cascade(save):
    def page(own, parent):
        status = {"id": own, "created_at": f"2025-06-15 23:07:{own}", "reposts_count": 0}
        return json.dumps(
            {"data": [status | {"user": {"id": own}, "pid": parent, "repost_type": 1}]}
        )

    folder = [save(page(own, own - 1 if own > 11 else None), f"in/{own}") for own in (11, 12, 13)]
    assert cc.shape(folder[0].parent)["size", "depth"].rows() == [(4, 3)]


def test_the_id_is_the_column_that_links_name(save):
    table = "id,tweet_id,user,time,retweeted_id\n0,10,a,1700000000,\n1,11,b,1700000001,10\n"
    assert roots(save(table)) == [("10", "10"), ("11", "10")]
    assert "id from 'tweet_id', root from 'retweeted_id'" in str(cc.inspect(save(table)))
    assert ("1", "10") in roots(save(table), columns={"id": "id"})


def test_comments_are_posts_and_flagged_rows_are_reshares(save):
    assert (
        cc.inspect(save(four("root,kind", ",post", "1,comment", "1,rt", "1,reply"))).reshares == 1
    )
    flagged = four("root,is_retweet", ",FALSE", "1,TRUE", ",TRUE", ",FALSE")
    assert cc.inspect(save(flagged)).reshares == 2


@pytest.mark.parametrize(
    "dump",
    [
        "id,author_id,created_at,referenced_tweets\n"
        "5,7,2022-01-01 10:00,[<ReferencedTweet id=4 type='retweeted'>]\n",
        '{"_type": "snscrape.modules.twitter.Tweet", "date": "2022-01-01T10:00:00Z", "id": 5, '
        '"user": {"username": "a", "id": 7, "followersCount": 3}, "retweetedTweet": {"id": 4}}\n',
    ],
)
def test_retweets_of_tweepy_and_snscrape(save, dump):
    assert cc.read(save(dump)).events["id", "root", "user"].row(1) == ("5", "4", "7")


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("time", "202403011000"),
        ("time", "2024-03-01 18:00 (UTC+8)"),
        ("time", "Fri Mar 01 2024 11:00:00 GMT+0100 (Central European Time)"),
        ("time", "2024-03-01 11:00 +01 (CET)"),
        ("time", "2024-03-01 10:00 (edited)"),
        ("date,hour", "2024-03-01,10:00"),
        ("date,hour", "2024-03-01T10:00:00Z,10:00"),
        ("date,time,utc_offset", "2024-03-01,10:00:00Z,-05:00"),
        ("conversation_id,created_at,date,time,timezone", "1,11:00 CET,2024-03-01,11:00:00,+0100"),
    ],
)
def test_clocks(save, header, cells):
    assert cc.read(save(f"id,user,{header}\n1,a,{cells}\n")).events["time"].item() == TEN


def test_what_is_no_time_is_refused(save):
    lapse = pl.DataFrame({"id": ["1"], "time": [timedelta(hours=1)]})
    for table in (save("id,time\n1,2024-03-01 10:00 (EST)\n"), lapse):
        with pytest.raises(cc.CascadenceError, match="no time that can be read"):
            cc.read(table)


def test_stray_quotation_marks_join_no_rows(save):
    table = four("root,text", ',"We will win', "1,x", "1,y", ',so they say"').replace(",", "\t")
    texts = cc.read(save(table), strict=True).events["text"]
    assert texts.to_list() == ['"We will win', "x", "y", 'so they say"']


@pytest.mark.parametrize(
    "follows",
    [
        "followee_name,follower_name\nbo,cy\nann,bo\n",
        "followed_user,following_user\nbo,cy\nann,bo\n",
        "followed_user_id,follower_user_id\nbo,cy\nann,bo\n",
        "follower_id,followee_id,following\ncy,bo,True\nbo,ann,False\n",
        "source,target,friend_name\ncy,bo,Bo\nbo,ann,Ann\n",
        "user,following\ncy,bo\nbo,['ann']\n",
        ",0,1\n0,cy,bo\n1,bo,ann\n",
        '"","V1","V2"\n"1","cy","bo"\n"2","bo","ann"\n',
        "cy bo {}\nbo ann {}\n",
        '{"user":"cy","following":["bo"]}\n{"user":"bo","following":["ann"]}\n',
        "user,followers_of,following\ncy,,['bo']\nbo,,['ann']\nann,,[]\n",
    ],
)
def test_follow_lists(save, follows):
    corpus = cc.read(save(CHAIN), follows=save(follows, "edges"), strict=True)
    assert corpus.follows["follower", "followee"].rows() == [("cy", "bo"), ("bo", "ann")]


def test_follows_of_other_accounts_are_no_evidence(save, caplog):
    corpus = cc.read(save(CHAIN), follows=save("follower,followee\n7,8\n", "edges"))
    assert "No account in the follows" in caplog.text
    assert cc.spreaders(corpus).equals(cc.spreaders(save(CHAIN)))
    assert "follow" not in cc.reconstruct(corpus).rests_on
    with pytest.raises(cc.CascadenceError, match="no follow edges of its accounts"):
        cc.reconstruct(corpus, "latest")


def test_several_accounts_on_a_line(save, caplog):
    assert read_accounts(save("@a, @b\n@c\n")) == ["@a", "@b", "@c"]
    assert not caplog.text
    assert read_accounts(save("u1, u2\nu3, u4\n")) == ["u1", "u3"]
    assert "Only the first" in caplog.text


def test_convert_keeps_follows_and_the_time_of_collection(save, run, tmp_path):
    source, copy, edges = (tmp_path / f"{name}.parquet" for name in ("source", "copy", "edges"))
    collected = {COLLECTED_KEY: "2023-11-15T03:00:00Z"}
    cc.read(save(CHAIN)).events.write_parquet(source, metadata=collected)
    given = ("convert", source, "--follows", save("cy,bo\n", "follows"), "-o", copy)
    assert "no place for 1 follow" in run(*given).out
    assert run(*given, "--follows-to", edges).code == 0
    assert cc.read(copy, follows=edges).follows.rows() == [("cy", "bo", None)]
    assert cc.forecast.predict(copy)["age"].item() == 17_200


def test_a_table_without_originals_is_no_casflow_file(save, run, tmp_path):
    outcome = run("trees", save(CHAIN), "-o", tmp_path / "trees.txt")
    assert outcome.code == 1
    assert not (tmp_path / "trees.txt").exists()


def test_text_is_named_as_evidence_only_where_there_is_some(save):
    assert "text" not in cc.reconstruct(save(four("kind", "post", *["repost"] * 3))).rests_on
    worded = four("text", "A flood", *["RT @u1: A flood"] * 3)
    assert "grouped by their text" in cc.reconstruct(save(worded)).rests_on
