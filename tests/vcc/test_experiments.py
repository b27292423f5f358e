import json
import shutil

import pytest
from typer.testing import CliRunner

import geodit
import miniature_vcc
from geodit.app.cli import app


@pytest.fixture(scope="module")
def data(shop, tmp_path_factory):
    """The synthetic captions, as both data sets."""
    root = tmp_path_factory.mktemp("sets")
    for name in ("ucm", "rsicd"):
        shutil.copytree(shop / "images", root / name / "images")
        shutil.copy(shop / "captions.json", root / name)
    return root


def tables(data, *arguments):
    """Each printed table, as the first number of each cell by row and column."""
    done = CliRunner().invoke(
        app, ["experiment", *map(str, arguments), "--data", str(data)], catch_exceptions=False
    )
    assert done.exit_code == 0, done.output
    found = []
    for text in done.stdout.strip().split("\n\n"):
        (_, *columns), _, *rows = (line.strip("| ").split(" | ") for line in text.splitlines())
        found.append(
            {
                name: dict(zip(columns, (float(c.split()[0]) for c in cells), strict=True))
                for name, *cells in rows
            }
        )
    return found


def test_every_decoding_of_every_model_is_scored_and_timed(data, vcc, clipcap):
    times, ratios = tables(data, "vcc-latency", "--model", vcc, "--against", clipcap, "--sentences", 3)
    assert [row["BLEU-4"] for row in times.values()] == [100] * 6
    passes = {name.split(", ")[1]: row["Passes"] for name, row in times.items()}
    assert passes["fast"] < passes["the paper's decoding"] < passes["cached greedy"]
    assert len(ratios) == 3


def test_captions_and_steps_agree_on_the_papers_decoding(data, vcc, tmp_path):
    [steps] = tables(data, "vcc-steps", "--model", vcc, "--sentences", 1, "--plot", tmp_path / "steps.png")
    ucm, _ = tables(data, "vcc-captions", "--model", vcc)
    assert steps["20"]["UCM CIDEr"] == ucm["The paper's decoding"]["CIDEr"] > 0
    assert (tmp_path / "steps.png").read_bytes().startswith(b"\x89PNG")


def test_the_ablation_trains_each_row_from_each_seed_once(data, shop, tmp_path, monkeypatch):
    monkeypatch.setattr("geodit.experiments.vcc.ablation.SEEDS", (0, 1))
    monkeypatch.setattr("geodit.training.stage.write_curve", lambda *_: None)
    recipe = miniature_vcc.write_recipe(shop, "varied", steps=1)
    recipe.write_text(recipe.read_text().replace('"captions.json"', '"ucm/captions.json"'))
    arguments = "vcc-ablation", "--recipe", recipe, "--out", tmp_path
    first = tables(data, *arguments)
    weights = {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in tmp_path.glob("*/*.safetensors")
    }
    configs = [json.loads(path.read_text())["model"] for path in tmp_path.glob("*/config.json")]
    assert len({content for content, _ in weights.values()}) == 8
    assert len({(config["refine"], config["enhance"]) for config in configs}) == 4
    assert tables(data, *arguments) == first
    assert all(path.stat().st_mtime_ns == written for path, (_, written) in weights.items())
    recipe.write_text(recipe.read_text().replace("steps = 1", "steps = 2"))
    with pytest.raises(geodit.GeoditError, match="another recipe"):
        tables(data, *arguments)


def test_an_experiment_that_lacks_something_says_what(data, vcc, clipcap):
    for arguments, cause in [
        (["vcc-latency", "--model", vcc], "name one ClipCap"),
        (["vcc-steps", "--model", clipcap], "is not a VCC-DiffNet"),
        (["vcc-ablation"], "--out"),
        (["vcc-ablation", "--out", data / "runs", "--recipe", "clipcap"], "not a recipe of VCC-DiffNet"),
        (["vcc-captions", "--plot", "a.png"], "--plot is for"),
    ]:
        with pytest.raises(geodit.GeoditError, match=cause):
            tables(data, *arguments)
