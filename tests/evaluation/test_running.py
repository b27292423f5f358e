from dataclasses import replace

import pytest

import geodit
from geodit.datasets import Example
from geodit.evaluation.running import run_models
from geodit.predict import reading
from geodit.samples import SAMPLES

TREES = Example(SAMPLES[0], "ask", "Any  trees?", ("yes",))
OWNER = replace(TREES, prompt="Who owns this land?")


def test_a_declined_question_is_wrong_and_each_is_read_once(bundled, monkeypatch):
    readings, weigh = [], reading.weigh
    monkeypatch.setattr(reading, "weigh", lambda *given: readings.append(1) or weigh(*given))
    report = geodit.evaluate(bundled, [OWNER, TREES, replace(TREES, region=(0, 0, 50, 50))], resamples=0)
    assert report.metrics["Accuracy"].value == pytest.approx(100 / 3)
    assert report.notes == ("2 of 3 examples were declined or unreadable, and count as wrong",)
    assert len(readings) == 2


def test_without_a_taker_of_errors_only_declining_goes_on(bundled, tmp_path):
    assert run_models([(bundled, {})], [OWNER]) == [[None]]
    with pytest.raises(geodit.ImageError, match="no such file"):
        run_models([(bundled, {})], [replace(each, image=tmp_path / "a.png") for each in (OWNER, TREES)])
