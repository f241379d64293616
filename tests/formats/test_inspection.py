import polars as pl

import cascadence as cc
from cascadence.corpus import workspace
from cascadence.synthetic import generate

EVENTS = """id,user,time,root,parent,friends,reshares
a,ann,100,,,,40
b,bo,90,a,,4,
b,bo,90,a,,4,
c,cy,120,a,gone,1,
d,bo,130,lost,,4,
e,di,140,,,,0
f,di,soon,,,,
"""
FOLLOWS = "bo,ann\nbo,ann\nbo,zed\nzed,ann\n"


def test_every_figure_of_a_small_dump(save, run):
    facts = run("inspect", save(EVENTS), "--follows", save(FOLLOWS, "edges"), "--json").json
    expected = {
        "formats": {"CSV": 6, "CSV of follows": 4},
        "duplicates": 1,
        "events": 5,
        "cascades": 3,
        "reshares": 3,
        "largest_cascade": 2,
        "missing_originals": 1,
        "missing_parents": 1,
        "before_original": 1,
        "held_share": 2 / 40,
        "accounts": 4,
        "resharers": 2,
        "follows": 3,
        "resharers_with_follows": 1,
        "held_follows": 2,
        "reported_follows": 5,
    }
    assert {name: facts[name] for name in expected} == expected
    assert sum(facts["skipped"].values()) == 1
    assert any("2 of the 40" in note and "sample" in note for note in facts["notes"])
    lacks = {row["analysis"]: row["lacks"] for row in facts["analyses"]}
    assert (lacks["trees, shape"], lacks["rate study"]) == ("", "follower counts")


def test_follows_that_match_no_account_are_pointed_out(save):
    audit = cc.inspect(cc.read(save(EVENTS), follows=save("1,2\n", "edges")))
    assert "ids and the other handles" in str(audit)


def test_an_audit_can_be_saved(save, run, tmp_path):
    assert run("inspect", save(EVENTS), "-o", tmp_path / "audit.csv").code == 0
    assert pl.read_csv(tmp_path / "audit.csv").filter(what="reshares")["count"].item() == 3


def test_partitions_change_nothing(monkeypatch):
    events, follows = generate(1500)
    whole = cc.inspect(cc.read(events, follows=follows))
    monkeypatch.setattr(workspace, "_WORKING_COPIES", 4000)
    split = cc.read(events, follows=follows, memory="1GB")
    assert len(split.partitions.pieces) > 1
    assert cc.inspect(split) == whole
