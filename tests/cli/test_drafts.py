import gzip
from pathlib import Path

MODEL = Path(__file__).parents[1] / "popularity" / "default-v1.json.gz"
DRAFTS = ["lunch", "BREAKING: the bridge is closed, please share #storm https://example.org/a"]


def test_several_drafts_are_scored_as_each_would_be_alone(run, folder):
    (folder / "model.json").write_bytes(gzip.decompress(MODEL.read_bytes()))
    predict = ("popularity", "predict", "--model", "model.json", "--user", "nobody")
    alone = [run(*predict, "--text", draft, "--json").json["p_reshared"] for draft in DRAFTS]
    both = (*predict, "--text", DRAFTS[0], "--text", DRAFTS[1])
    outcome = run(*both, "--json")
    scores = {row["id"]: row["p_reshared"] for row in outcome.json["first_rows"]}
    assert scores == {"draft 1": alone[0], "draft 2": alone[1]}
    assert outcome.json["best"] == max(scores, key=scores.get)
    assert outcome.err.count("newcomer") == 1
    assert "is likeliest" in run(*both).out
    assert "empty" in run(*both, "--text", " ").err
