import polars as pl
import pytest

import cascadence as cc


@pytest.fixture
def rows(run):
    return lambda *arguments: run(*arguments, "--json").json["first_rows"]


def links(rows):
    return {row["id"]: row["parent"] for row in rows}


def test_recorded_parents_win_unless_ignored(rows):
    recorded = rows("trees", "events.csv", "--parents", "star")
    assert list(recorded[0])[:5] == ["id", "root", "parent", "probability", "basis"]
    assert links(recorded) == {"2": "1", "3": "2", "4": "2", "5": "3", "7": "6"}
    assert {row["basis"] for row in recorded} == {"recorded"}
    star = rows("trees", "events.csv", "--parents", "star", "--ignore-recorded")
    assert set(links(star).values()) == {"1", "6"}


def test_the_window_bounds_a_follow_rule(rows, folder):
    (folder / "follows.csv").write_text("u5,u2\nu5,u4\n")
    rule = ("trees", "events.csv", "--follows", "follows.csv", "--ignore-recorded")
    assert links(rows(*rule, "--parents", "most-followed"))["5"] == "2"
    assert links(rows(*rule, "--parents", "most-followed", "--window", "90s"))["5"] == "4"


def test_draws_follow_the_seed(run, folder):
    def drawn(*seed):
        run("trees", "events.csv", "--ignore-recorded", "--draws", 200, *seed, "-o", "trees.csv")
        return pl.read_csv(folder / "trees.csv")

    first = drawn()
    assert first.height == 1000
    assert first["draw"].n_unique() == 200
    assert first.equals(drawn())
    assert not first.equals(drawn("--seed", 1))


def test_shape_within_a_period(rows):
    large, small = rows("shape", "events.csv")
    assert (large["size"], large["depth"], large["breadth"], small["size"]) == (5, 3, 2, 2)
    assert large["depth_low"] == large["depth_high"] == 3
    (early,) = rows("shape", "events.csv", "--until", "2024-03-01T09:03", "--draws", 0)
    assert early["size"] == 3
    assert "depth_low" not in early
    assert [row["root"] for row in rows("shape", "events.csv", "--since", "2024-03-02")] == ["6"]
    assert [row["root"] for row in rows("shape", "events.csv", "--where", "label=news")] == ["1"]


def test_shape_by_group(rows):
    table = rows("shape", "events.csv", "--by", "label")
    depths = {row["group"]: row["mean"] for row in table if row["measure"] == "depth"}
    assert depths == {"joke": 1, "news": 3}


@pytest.mark.parametrize(
    ("name", "read"),
    [("a.csv", pl.read_csv), ("a.parquet", pl.read_parquet), ("a.jsonl", pl.read_ndjson)],
)
def test_spreaders_are_written_by_extension(run, name, read):
    outcome = run("spreaders", "events.csv", "-o", name)
    assert "Account bo passed on the most" in outcome.out
    assert f"Wrote 6 rows to {name}." in outcome.out
    table = read(name)
    assert table.columns == cc.spreaders("events.csv").columns
    assert table[:3, :4].rows() == [("u2", 0, 2, 3), ("u3", 0, 1, 1), ("u1", 4, 0, 0)]


def test_spreaders_say_why_there_is_no_ranking(run):
    pl.read_csv("events.csv").drop("user", "name").write_csv("nobody.csv")
    assert "No account is known" in run("spreaders", "nobody.csv").out
    assert "order is by `originated`" in run("spreaders", "events.csv", "--since", "2024-03-02").out


def test_removal_tells_authors_from_carriers(run, folder):
    authors = run("remove", "events.csv", "--top", 1, "--until", "2024-03-01T09:02")
    assert "100.0% of reshares (1)" in authors.out
    (folder / "list.txt").write_text("@Ann\n")
    listed = run("remove", "events.csv", "--accounts", "list.txt", "--json").json
    assert (listed["lost"], listed["own_originals"]) == (4, 1)
    assert "--keep-originals" in listed["notes"][-1]
    carriers = run("remove", "events.csv", "--top", 1, "--keep-originals", "--json").json
    assert (carriers["first_rows"][0]["user"], carriers["lost"]) == ("u2", 5)
    assert carriers["lost_if_rerouted"] == 2
    assert "either --accounts" in run("remove", "events.csv").err


def test_a_fitted_parent_model_serves_other_commands(run, rows, folder):
    cc.generate(3000, recorded=1.0)[0].write_parquet("linked.parquet")
    assert "Add -o FILE" in run("parents", "fit", "linked.parquet").out
    split = pl.read_parquet("linked.parquet")["time"].median().isoformat()
    fit = ("parents", "fit", "linked.parquet", "--until", split)
    fitted = run(*fit, "-o", "parents.json", "--json").json
    assert fitted["output"] == "parents.json"
    models = ("--parents", "parents.json", "--parents", "star")
    own, star = rows("parents", "score", "linked.parquet", "--since", split, *models)
    assert list(own)[:5] == ["model", "log_loss", "accuracy", "indirect_share", "capture"]
    assert own["log_loss"] < star["log_loss"]
    assert star["indirect_share"] == 0
    inferred = rows("trees", "events.csv", "--parents", "parents.json", "--ignore-recorded")
    assert {row["basis"] for row in inferred} == {"inferred"}
    wrong = run("rate", "predict", "events.csv", "--model", "parents.json")
    assert "is a parents model, not a rate model" in wrong.err


@pytest.mark.parametrize("command", [["spreaders"], ["shape"], ["remove", "--top", "1"]])
def test_a_thin_sample_is_called_one(run, tmp_path, command):
    file = tmp_path / "sample.csv"
    file.write_text("id,user,time,root,reshares\n1,a,1700000000,,900\n2,b,1700000060,1,\n")
    assert "the platform reports 900" in run(*command, file).out
