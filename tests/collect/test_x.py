import threading
import time
from collections import Counter

import polars as pl
import pytest

import cascadence as cc
from cascadence.base.errors import InputError, OutputError, SettingError
from cascadence.collecting.services import ServiceError
from tests.collect.server import CUT, DROP, STALL, Reply
from tests.collect.test_bluesky import start_command
from tests.collect.world import World
from tests.collect.x_server import TOKEN, XServer, user_id


def assert_retweets(folder, world):
    columns = "id", "user", "time", "root", "followers", "friends", "posts"
    events = pl.read_parquet(folder / "events.parquet").filter(pl.col("kind") != "quote")
    assert events[columns].rows() == [
        (e.snowflake, user_id(a), e.time, world.post.snowflake, a.followers, a.friends, a.number)
        for e in (world.post, *world.reposts)
        for a in [e.account]
    ]


def edges(folder):
    return set(pl.read_parquet(folder / "follows.parquet")["follower", "followee"].rows())


@pytest.mark.parametrize("renamed", [False, True])
def test_retweets_quotes_and_follows_are_the_generated_ones(x, tmp_path, renamed):
    x.world, x.ragged, x.renamed = World(reposts=40, quotes=1, typical_friends=5), True, renamed
    collected = cc.collect(x.url, tmp_path, budget=100, quotes=True, following=True)
    assert_retweets(tmp_path, x.world)
    users = set(pl.read_parquet(collected.events)["user"])
    assert edges(tmp_path) == {edge for edge in x.world.edges(user_id) if set(edge) <= users}
    assert (collected.obtained, collected.reported, collected.quotes) == (40, 40, 1)
    assert collected.complete
    assert collected.spent == x.billed_mills / 1000
    assert "2 cascades, 40 reshares" in repr(cc.read(tmp_path))


def test_the_estimate_comes_before_the_spending(x, run, tmp_path, capsys):
    said = []
    x.fault = lambda request: said.append(capsys.readouterr().err)
    assert run("collect", x.url, "-o", tmp_path, "--budget", "$1").code == 0
    assert said[1].startswith("Estimate: $0.615 for the post and 40 retweets.")
    assert x.billed_mills == 615
    assert not x.asked("following")


@pytest.mark.parametrize("budget", [None, 0, 0.01, "-1", "nan", "lots"])
def test_nothing_is_asked_without_a_budget(x, tmp_path, budget):
    with pytest.raises(SettingError, match="--budget"):
        cc.collect(x.url, tmp_path, budget=budget)
    assert not x.requests


def test_each_budget_holds_and_a_larger_one_buys_only_the_rest(x, tmp_path):
    x.world = World(reposts=110, typical_friends=3)
    for mills in (20, 100, 100, 1607, 2000, 3333):
        collected = cc.collect(x.url, tmp_path, budget=mills / 1000, following=True)
        assert mills - 15 < x.billed_mills <= mills
        assert not collected.complete
        assert "The budget ran out" in str(collected)
    assert cc.collect(x.url, tmp_path, budget=100, following=True).complete
    assert_retweets(tmp_path, x.world)
    assert edges(tmp_path) == set(x.world.edges(user_id))
    assert x.billed_mills == 15 * 111 + 10 * sum(account.friends for account in x.world.accounts)


def test_paid_replies_are_kept_until_a_refresh(x, tmp_path):
    cc.collect(x.url, tmp_path, budget=5)
    assert cc.collect(x.url, tmp_path, budget=5).requests == 0
    assert cc.collect(x.url, tmp_path, budget=5, refresh=True).spent == 1.23


def test_a_refresh_that_runs_out_of_budget_keeps_the_earlier_table(x, tmp_path):
    cc.collect(x.url, tmp_path, budget=0.7)
    assert "Kept the earlier" in str(cc.collect(x.url, tmp_path, budget=0.7, refresh=True))
    assert_retweets(tmp_path, x.world)


@pytest.mark.parametrize("mishap", [DROP, CUT])
def test_replies_that_were_billed_and_lost_count_against_the_budget(x, tmp_path, mishap):
    x.world = World(reposts=300)
    x.fault = lambda request: mishap if request.method == "retweets" else None
    assert not cc.collect(x.url, tmp_path, budget=4).complete
    assert 3900 < x.billed_mills <= 4000


def test_a_garbled_reply_is_asked_again_and_counts_in_full(x, tmp_path):
    x.fault = lambda request: Reply(b"<html>") if len(x.requests) == 2 else None
    collected = cc.collect(x.url, tmp_path, budget=5)
    assert (collected.obtained, collected.spent) == (40, 2.115)


def test_an_app_without_access_is_not_taken_for_protected_accounts(x, tmp_path):
    forbidden = Reply({"reason": "client-not-enrolled"}, 403)
    x.fault = lambda request: forbidden if request.method == "following" else None
    with pytest.raises(SettingError, match="may not use"):
        cc.collect(x.url, tmp_path, budget=50, following=True)
    assert_retweets(tmp_path, x.world)


def test_refused_requests_are_retried_and_cost_nothing(x, tmp_path):
    reset = int(time.time()) + 2
    mishaps = [Reply({}, 429, {"x-rate-limit-reset": reset}), Reply({}, 500)]
    x.fault = lambda request: mishaps.pop() if mishaps and request.method == "retweets" else None
    assert cc.collect(x.url, tmp_path, budget=0.615).obtained == 40
    assert x.requests[-1].time >= reset


def test_a_kill_and_a_second_run_together_keep_within_the_budget(x, tmp_path):
    x.world, midway = World(reposts=400), threading.Event()

    def hang(request):
        if len(x.requests) == 3:
            midway.set()
            return STALL
        return None

    x.fault = hang
    with start_command("collect", x.url, "-o", tmp_path, "--budget", 4) as process:
        assert midway.wait(60)
        try:
            with pytest.raises(OutputError, match="Another run"):
                cc.collect(x.url, tmp_path, budget=4)
        finally:
            process.kill()
    assert cc.collect(x.url, tmp_path, budget=4).obtained == 165
    assert x.billed_mills <= 4000
    assert max(Counter(x.answered()).values()) == 1


def test_protected_accounts_and_missing_posts(x, tmp_path):
    with pytest.raises(InputError, match="shows no post"):
        cc.collect("twitter.com/i/web/status/20", tmp_path, budget=1)
    x.world.accounts[2].hidden = True
    collected = cc.collect(x.url, tmp_path, budget=100, following=True)
    assert (collected.shortfalls, collected.complete) == ({"protected": 1}, True)


@pytest.mark.parametrize("status", [200, 400, 401, 403])
def test_the_token_reaches_no_message_log_or_file(x, run, tmp_path, caplog, status):
    def quote_it_back(request):
        body = x.answer(request).body | {"errors": [{"detail": request.headers["Authorization"]}]}
        return Reply(body, status)

    x.fault = quote_it_back
    caplog.set_level("DEBUG")
    outcome = run("collect", x.url, "-o", tmp_path, "--budget", 1, "--json")
    assert outcome.code == (status != 200)
    assert TOKEN not in outcome.out + outcome.err + caplog.text
    assert not any(TOKEN.encode() in file.read_bytes() for file in tmp_path.iterdir())


def test_the_token_follows_no_redirect_to_another_host(x, tmp_path):
    with XServer(x.world) as other:
        x.fault = lambda request: Reply({}, 302, {"Location": other.address + request.target})
        with pytest.raises(ServiceError, match="must not see the token"):
            cc.collect(x.url, tmp_path, budget=1)
    assert not other.requests


def test_the_token_is_not_sent_to_bluesky(x, bluesky, tmp_path):
    cc.collect(bluesky.url, tmp_path, following=False)
    assert not any(TOKEN in str(request) for request in bluesky.requests)


@pytest.mark.parametrize("token", ["", "two\nlines", "wrong"])
def test_a_bad_token_is_named_and_not_shown(x, run, tmp_path, monkeypatch, token):
    monkeypatch.setenv("X_BEARER_TOKEN", token)
    outcome = run("collect", x.url, "-o", tmp_path, "--budget", 1)
    assert "X_BEARER_TOKEN" in outcome.err
    assert "lines" not in outcome.err
    assert "wrong" not in outcome.err
