"""The real command line, on a tiny model."""

import json
import os
import subprocess
import sys

import pytest

import miniature
from miniature import geodit


def test_a_batch_goes_on_past_bad_files_and_fails_at_the_end(workshop, captioner, tmp_path):
    good = workshop / "images" / "sea_1.png"
    (tmp_path / "empty.png").touch()
    (tmp_path / "cut.png").write_bytes(good.read_bytes()[:200])
    (tmp_path / "text.jpg").write_text("not a picture")
    (tmp_path / "bare").mkdir()
    bad = [tmp_path / name for name in ("bare", "gone.png", "empty.png", "cut.png", "text.jpg")]
    done = geodit("caption", *bad, good, "--model", captioner, "--json")
    assert done.returncode == 1
    [record] = map(json.loads, done.stdout.splitlines())
    assert (record["image"], record["text"], record["boxes"]) == (str(good), miniature.SCENES["sea"][1], [])
    assert [line.split(": ")[:2] for line in done.stderr.splitlines()] == [
        ["error", str(path)] for path in bad
    ]


def test_one_image_prints_its_caption_and_a_trace(workshop, captioner):
    done = geodit("caption", workshop / "images" / "sea_1.png", "--model", captioner, "--trace", "--plain")
    text, words, steps = done.stdout.splitlines()
    assert text == " ".join(words.split()) == miniature.SCENES["sea"][1]
    assert {int(step) for step in steps.split()} <= {*range(1, 9)}
    assert (done.returncode, done.stderr) == (0, "")


def test_a_folder_names_each_file_even_in_an_ascii_terminal(captioner, tmp_path):
    miniature.scene("sea", 0).save(tmp_path / "海.png")
    done = geodit("caption", tmp_path, "--model", captioner, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.stdout == f"{tmp_path}/\\u6d77.png\t{miniature.SCENES['sea'][1]}\n"


def test_evaluate_and_score_agree_and_record_their_settings(workshop, captioner, tmp_path):
    data = [workshop / "captions.json", "--split", "test"]
    done = geodit(
        "evaluate", *data, "--model", captioner, "--seed", 7, "--steps", 5, "-o", tmp_path / "report.json"
    )
    report = json.loads((tmp_path / "report.json").read_text())
    assert "BLEU-4" in done.stdout
    assert (report["split"], report["examples"], report["notes"]) == ("test", 6, [])
    assert (report["settings"]["seed"], report["settings"]["steps"]) == (7, 5)
    assert report["metrics"]["BLEU-4"]["value"] == pytest.approx(100)

    (tmp_path / "own.jsonl").write_text(
        geodit("caption", workshop / "images", "--model", captioner, "--json").stdout
    )
    scored = json.loads(geodit("score", tmp_path / "own.jsonl", *data, "--json").stdout)
    assert (scored["digest"], scored["metrics"]) == (report["digest"], report["metrics"])


def test_evaluating_on_training_images_warns(workshop, captioner):
    done = geodit("evaluate", workshop / "captions.json", "--split", "train", "--model", captioner)
    assert "the model trained on 12 of these images" in done.stderr


def test_info_says_what_a_model_knows(captioner):
    assert "Tasks:        caption\n" in geodit("info", captioner).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["caption", "images/sea_1.png", "--model", "images"], "images: has no config.json"),
        (["caption", "images/sea_1.png", "--box", "1;2"], "--box takes numbers"),
        (["detect", "images/sea_1.png", "-o", "captions.json"], "captions.json: already exists"),
        (["detect", "images", "-o", "all.png"], "a picture shows one image"),
        (["ask", "images/sea_1.png", "how", "many", "ships?"], 'in quotes, as in "how many ships?"'),
        (["caption", "typo.png", "--model", "never-loaded"], "typo.png: no such file"),
        (["train", "absent.toml", "--out", "never"], "absent.toml: "),
        (["evaluate", "captions.json"], "choose one with --split"),
    ],
)
def test_an_expected_failure_is_one_line(workshop, arguments, cause):
    done = geodit(*arguments, cwd=workshop)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in line


def test_the_package_offers_what_the_manual_names():
    code = "import geodit; geodit.imagery.open_scene; print(*dir(geodit))"
    assert {"load", "train"} <= {*subprocess.check_output([sys.executable, "-c", code], text=True).split()}


def test_help_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "geodit", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "caption" in done.stdout
    assert not imported & {"torch", "numpy", "pydantic", "transformers"}
