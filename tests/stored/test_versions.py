"""Files as each format version wrote them. Never write them anew: add a migration."""

from pathlib import Path

import pytest

import cascadence as cc

HERE = Path(__file__).parent
EVENTS = HERE / "events-1.parquet"


def test_events_of_version_1():
    corpus = cc.read(EVENTS)
    events = corpus.events
    assert (corpus.census.events, corpus.census.cascades, corpus.census.recorded) == (66, 3, 63)
    assert (events["followers"].sum(), events["text"].str.len_chars().sum()) == (1508, 6015)
    assert events.columns[-2:] == ["topic", "true_parent"]


def test_a_parent_model_of_version_1():
    trees = cc.reconstruct(EVENTS, HERE / "parents-1.json", ignore_recorded=True)
    leaders = cc.spreaders(trees, draws=0)["downstream"].head(3)
    assert leaders.to_list() == pytest.approx([8.0921, 3.1762, 1.5247], rel=1e-3)


def test_a_rate_model_of_version_1():
    expected = cc.rate.predict(EVENTS, HERE / "rate-1.json")["expected"].head(3)
    assert expected.to_list() == pytest.approx([9.49406, 0.359123, 0.0721507], rel=1e-5)


def test_a_recording_of_version_1():
    recording = HERE / "recording-1"
    assert cc.watch(recording).risers["observed", "text"].rows() == [(5, "A flood")]
    assert cc.inspect(recording).reshares == 5
