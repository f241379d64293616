import polars as pl
import pytest

import cascadence as cc
from cascadence.corpus import workspace
from cascadence.reporting.blocks import Explorer, Note, Table
from cascadence.reporting.context import Context
from cascadence.reporting.sections import data, explorer, groups, links, removal, shapes, spreaders
from cascadence.synthetic import generate, single_cascade
from tests.report.tables import branching, cascade, together


def build(module, events, by=None, draws=20, follows=None, **options):
    corpus = cc.read(events, follows=follows)
    trees = cc.reconstruct(corpus, **options)
    return module.section(Context(corpus, trees, corpus, draws=draws, by=by))


def blocks(section, kind):
    return [block for block in section.blocks if isinstance(block, kind)]


def test_recorded_links_are_stated_as_facts():
    (finding,) = build(links, branching()).findings
    assert finding.startswith("60% of reshares came through another resharer")
    assert "recorded sources alone" in finding
    section = build(spreaders, branching())
    assert section.findings == [
        "Posts by ann drew the most reshares: 5 (100% of all). "
        "The top amplifier was bo, through whom came 3 reshares."
    ]
    assert "Its longest chain had 3 steps" in build(shapes, branching()).findings[0]


def test_inferred_links_come_with_both_kinds_of_doubt():
    events = generate(1500).events
    section = build(links, events)
    assert section.findings[0].startswith("An estimated")
    assert "follower counts and timing" in section.findings[0]
    assert "--follows" in blocks(section, Note)[0].text
    assert blocks(section, Table)[0].data["Share"].n_unique() == 3
    amplifiers = blocks(build(spreaders, events), Table)[1].data
    assert {"downstream_low", "downstream_high", "p_top", "ranks"} <= set(amplifiers.columns)
    assert amplifiers["account"].to_list() == cc.spreaders(events)["name"].head(10).to_list()


def test_a_reshare_whose_parent_is_absent_is_indirect():
    events = cascade("a", [0, 1]).filter(pl.col("id") != "a-1")
    assert build(links, events).facts["indirect_share"] == 1


def test_fallback_links_are_counted_apart():
    follows = pl.DataFrame({"follower": ["user-a-2"], "followee": ["user-a-1"]})
    section = build(links, cascade("a", [None, None, 0, None]), follows=follows, parents="latest")
    assert section.facts["basis"] == {"recorded": 0.25, "inferred": 0.25, "fallback": 0.5}


def test_removal_gives_both_scenarios():
    section = build(removal, branching())
    first = section.facts["amplifiers"].row(0, named=True)
    assert (first["user"], first["share"], first["share_if_rerouted"]) == ("bo", 0.8, 0.2)


def test_removal_ahead_of_time_scores_on_later_posts_only():
    early = [cascade(f"e{n}", [0, 0], n, ["old", f"x{n}", f"y{n}"]) for n in range(20)]
    late = [cascade(f"l{n}", [0], 100 + n, ["old" if n < 5 else "new", f"z{n}"]) for n in range(20)]
    facts = build(removal, together(*early, *late)).facts
    assert facts["accounts"]["share"][-1] == 1
    assert facts["share_ahead_of_time"] == 0.25


def test_groups_are_compared_at_the_same_size():
    chains = [cascade(f"c{n}", [0, 1, 2], n, label="rumour") for n in range(6)]
    stars = [cascade(f"s{n}", [0, 0, 0], n, label="news") for n in range(6)]
    (finding,) = build(groups, together(*chains, *stars), by="label").findings
    assert "label = rumour go deeper than others of the same size, by 2.00 steps" in finding


@pytest.mark.parametrize(("total", "thin"), [(40, False), (900, True)])
def test_until_neither_shows_later_totals_nor_makes_whole_data_thin(total, thin):
    page = cc.report(cascade("a", [0] * 40, reshares=total), until="2024-03-01T00:10:30", draws=0)
    assert ("The post drew 10 reshares." in str(page)) != thin
    assert any("holds only" in (section.needs or "") for section in page.sections) == thin


def test_a_thin_dump_gives_both_sizes_and_no_depth():
    events = together(cascade("a", [0, 1, 2], reshares=900), cascade("b", [0, 1], 1))
    assert "3 of the 900 reshares that the platform reports" in build(data, events).findings[0]
    section = build(shapes, events)
    assert "too few of the reshares to tell how deep" in section.findings[0]
    (table,) = blocks(section, Table)
    assert table.data.select("held", "reported").rows() == [(3, 900), (2, None)]
    assert "depth" not in table.data
    assert "%" not in build(links, events).findings[0]
    with pytest.raises(cc.CascadenceError, match="holds only 3 of the 900"):
        build(removal, events)
    assert "By the platform's totals" in build(spreaders, events).findings[0]


def test_one_sampled_cascade_among_whole_ones_has_no_depth():
    events = together(cascade("a", [0] * 30, reshares=30), cascade("b", [0, 1, 2], 1, reshares=20))
    section = build(shapes, events)
    assert blocks(section, Table)[0].data["depth"].to_list() == [1, None]
    assert "0% travelled three steps" in section.findings[0]
    assert "1 cascade" in blocks(section, Note)[0].text


def test_the_explorer_shows_the_same_draws_as_the_trees_command():
    events = single_cascade(200)
    (packed,) = blocks(build(explorer, events), Explorer)[0].cascades
    drawn = cc.reconstruct(events).table(draws=3)
    for number, tree in enumerate(packed["trees"][:3]):
        expected = drawn.filter(draw=number)
        assert [events["id"][parent] for parent in tree["parents"][1:]] == list(expected["parent"])
        assert tree["chances"][1:] == pytest.approx(list(expected["probability"]), abs=1e-3)


def test_a_sampled_tree_is_connected_and_bounded():
    chain = cascade("a", range(9000))
    for events in (chain, single_cascade(9000)):
        (packed,) = blocks(build(explorer, events), Explorer)[0].cascades
        for tree in packed["trees"]:
            shown = {node for node, parent in enumerate(tree["parents"]) if parent >= 0}
            assert 2000 <= len(shown) <= 3000
            assert {tree["parents"][node] for node in shown} <= shown


def test_the_page_is_the_same_in_memory_and_in_partitions(monkeypatch):
    events, follows = generate(1500, recorded=0.2, follows_each=4)
    whole = cc.report(cc.read(events, follows=follows), by="topic", draws=5)
    monkeypatch.setattr(workspace, "_WORKING_COPIES", 6000)
    corpus = cc.read(events.reverse(), follows=follows, memory="2GB")
    assert len(corpus.partitions.pieces) > 1
    assert cc.report(corpus, by="topic", draws=5).html.splitlines() == whole.html.splitlines()


def test_the_findings_on_one_inferred_cascade_carry_their_doubt():
    events = single_cascade(400).drop("followers")
    section = build(shapes, events)
    depth = section.facts["largest"]["depth"].item()
    assert f"an estimated {round(depth)} steps (80% interval" in section.findings[0]
    assert "far from sure" in build(spreaders, events).findings[0]
