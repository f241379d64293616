from datetime import timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cascadence as cc
from cascadence.corpus.chains import RULES, chain_key, link_chains
from tests.popularity.invented import START

NEWS = "The harbour bridge & its towers close tonight while the crews replace every cable"
LONG = NEWS + " on the northern span before the winter storms arrive in force"


def table(*messages):
    users, texts = zip(*messages, strict=True)
    return pl.DataFrame(
        {
            "id": [f"{number:02}" for number in range(len(texts))],
            "user": pl.Series(users, dtype=pl.String),
            "time": [START + timedelta(minutes=number) for number in range(len(texts))],
            "text": pl.Series(texts, dtype=pl.String),
        }
    ).with_columns(root=pl.lit(None, pl.String))


def roots(rule, *messages):
    return link_chains(rule, table(*messages))["root"].to_list()


@pytest.mark.parametrize(
    ("original", "retweet"),
    [
        (LONG, f"RT @ann: {LONG}"[:139] + "…"),
        (LONG, f"RT @ann: {LONG}"[:137] + "..."),
        (LONG, f"RT @ann: {LONG}"[:140]),
        (NEWS, f"{NEWS} via @ann"),
        (NEWS, f"{NEWS} (via @Ann)"),
        (NEWS, f"Oh no! RT @ann: {NEWS}"),
        (NEWS, f"Oh no RT @ann {NEWS}"),
        (NEWS, f"RT @ann: {NEWS} <- again?"),
        (NEWS, f"“@ann: {NEWS}”"),
        (NEWS, f"MT @ann: {NEWS}"),
        (NEWS, f"RT @ann: {NEWS.replace('&', '&amp;')}"),
        (f"@Bo {NEWS}", f"rt @ANN: @bo {NEWS}"),
        (f"{NEWS} https://example.org/long", f"RT @ann: {NEWS} https://t.co/x1"),
        (f"{NEWS} https://example.org/long", f"RT @ann: {NEWS} htt…"),
        ("今晚大桥关闭维修所有缆索" * 4, "RT @ann: " + "今晚大桥关闭维修所有缆索" * 3 + "…"),
    ],
)
def test_only_the_loose_rule_survives_what_platforms_do(original, retweet):
    assert roots("loose", ("ann", original), ("bo", retweet)) == ["00", "00"]
    assert roots("exact", ("ann", original), ("bo", retweet))[1] != "00"


@pytest.mark.parametrize("rule", RULES)
def test_markers_make_a_chain_and_a_copy_begins_another(rule):
    texts = [NEWS, f"RT @ann:  {NEWS}\n", f"RT @bo: RT @ann: {NEWS}", NEWS, f"RT @di: {NEWS}"]
    found = roots(rule, *zip(["ann", "bo", "cy", "di", "ed"], texts, strict=True), ("fi", None))
    assert found == ["00", "00", "00", "03", "03", "05"]


@pytest.mark.parametrize("rule", RULES)
def test_retweets_of_an_absent_post_share_a_placeholder(rule):
    messages = table(("bo", f"RT @ann: {NEWS}"), ("cy", f"RT @ann: {NEWS}")).drop("root")
    events = cc.read(messages, chains=rule).events
    assert events.select("root", "kind", "user").rows() == [
        ("text:00", "post", None),
        ("text:00", "repost", "bo"),
        ("text:00", "repost", "cy"),
    ]


def test_the_named_account_wins_over_a_later_copy():
    assert roots("loose", ("ann", NEWS), ("di", NEWS), ("bo", f"RT @ann: {NEWS}"))[2] == "00"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (f"{NEWS} via @paper", f"{NEWS} via @paper"),
        (f"{NEWS} in May", f"RT @cy: {NEWS} in June"),
        ("Thanks for the RT @cy and all", "Thanks for the RT @di and all"),
        ("Look https://example.org/a", "RT @cy: Look https://example.org/b"),
    ],
)
def test_lookalikes_stay_apart(first, second):
    assert roots("loose", ("ann", first), ("bo", second))[1] != "00"


@pytest.mark.parametrize("rule", RULES)
def test_ids_are_kept_and_can_be_joined(rule):
    rows = table(("ann", NEWS), ("bo", f"RT @ann: {NEWS}"), ("cy", f"RT @ann: {NEWS}"))
    rows = rows.with_columns(root=pl.Series(["00", None, "other"]))
    assert link_chains(rule, rows)["root"].to_list() == ["00", "00", "other"]


MESSAGES = st.tuples(
    st.sampled_from(["ann", "bo", None]),
    st.builds(
        lambda form, text, length: form.format(text)[:length],
        st.sampled_from(["{}", "RT @ann: {}", "hm RT @bo: {}", "{} via @ann", "RT @bo: {}…"]),
        st.sampled_from([NEWS, LONG, "hi", ""]),
        st.sampled_from([60, 140]),
    ),
)


@given(st.sampled_from(RULES), st.lists(MESSAGES, min_size=2, max_size=20), st.integers(1, 19))
def test_links_ignore_later_rows_order_and_partitions(rule, messages, kept):
    rows = table(*messages)
    whole = link_chains(rule, rows)
    assert link_chains(rule, rows.head(kept)).equals(whole.head(kept))
    parts = rows.reverse().with_columns(key=chain_key(rule)).partition_by("key", include_key=False)
    assert pl.concat(link_chains(rule, part) for part in parts).sort("id").equals(whole)
