from tests.collect.fixtures import bluesky, loopback_only  # noqa: F401


def test_an_address_is_collected_first(run, bluesky, tmp_path):  # noqa: F811
    summary = run("report", bluesky.url, "-o", tmp_path / "post.html", "--json").json
    assert summary["notes"][0].startswith("Obtained")
    assert "follows" in summary["sections"][1]["evidence"]
    assert not any("still growing" in finding for finding in summary["findings"])
    assert str(tmp_path) not in (tmp_path / "post.html").read_text(encoding="utf-8")
    assert len(list(tmp_path.glob("cascadence-data/*/events.parquet"))) == 1


def test_a_collected_folder_knows_when_it_was_collected(run, bluesky, tmp_path):  # noqa: F811
    collected = run("collect", bluesky.url, "-o", tmp_path / "post", "--json").json
    (row,) = run("forecast", "predict", tmp_path / "post", "--json").json["first_rows"]
    assert row["age"] > row["horizon"]
    assert row["predicted"] == row["observed"] == collected["obtained"]


def test_collecting_options_are_refused_for_files(run):
    assert "only when the input is a post's URL" in run("report", "a.csv", "--quotes").err


def test_an_address_stands_alone(run):
    assert "only input" in run("report", "x.com/ann/status/20", "a.csv").err
