import json

import pytest
import torch
from safetensors.torch import load_file
from typer.testing import CliRunner

import geodit
import miniature
import miniature_vcc
from geodit.app.cli import app
from geodit.training.recipe import BUNDLED, read_recipe, write_recipe

IMAGES = [miniature.scene(label, seed=99) for label in miniature.SCENES]
CAPTIONS = [caption for _, caption in miniature.SCENES.values()]


@pytest.mark.parametrize("name", ["vcc", "clipcap"])
@pytest.mark.parametrize("options", [{}, {"candidates": 5}, {"precision": "bf16"}])
def test_each_kind_learns_its_captions(request, name, options):
    options = dict(options)
    model = geodit.load(request.getfixturevalue(name), precision=options.pop("precision", "fp32"))
    results = model.caption(IMAGES, **options)
    assert [result.text for result in results] == CAPTIONS
    assert all(0.5 < result.score <= 1 and not result.notes for result in results)


def test_sure_tokens_are_fixed_together(vcc):
    model = geodit.load(vcc)
    slow, fast = (model.caption(IMAGES[0], steps=20, threshold=each) for each in (None, 0.5))
    assert slow.text == fast.text
    assert sorted(token.step for token in slow.trace) == [*range(1, len(slow.trace) + 1)]
    assert {token.step for token in fast.trace} == {1}


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.ask(IMAGES[0], "How many ships are there?"),
        lambda model: model.classify(IMAGES[0]),
        lambda model: model.classify(IMAGES[0], labels=["sea", "forest"]),
        lambda model: model.ground(IMAGES[0], "the ship"),
        lambda model: model.detect(IMAGES[0]),
    ],
)
def test_other_tasks_are_declined(vcc, call):
    with pytest.raises(geodit.NotLearnedError, match="caption"):
        call(geodit.load(vcc))


def test_decoding_that_a_model_cannot_do_is_refused(vcc, clipcap, captioner):
    with pytest.raises(geodit.GeoditError, match="places for 10 tokens"):
        geodit.load(vcc).caption(IMAGES[0], length=11)
    for folder in (clipcap, captioner):
        with pytest.raises(geodit.GeoditError, match="trained without images"):
            geodit.load(folder).caption(IMAGES[0], guidance=1.06)


def test_it_starts_from_gpt2_and_can_tune_swin_under_replacement_noise(shop, tmp_path):
    model = "gpt2 = { source = 'gpt2' }\nfpn_width = 8\nnoise = { replace = 0.5 }"
    recipe = miniature_vcc.write_recipe(shop, "tuned", model=model, steps=2, parts=["encoder", "projector"])
    ours = load_file(geodit.train(recipe, tmp_path) / "weights.safetensors")
    gpt2, swin = (load_file(shop / name / "model.safetensors") for name in ("gpt2", "swin"))
    assert torch.equal(ours["network.core.gpt2.wte.weight"][:-1], gpt2["transformer.wte.weight"])
    assert not torch.equal(ours["encoder.norm.weight"], swin["swin.embeddings.norm.weight"])
    assert geodit.load(tmp_path).caption(IMAGES[0]).trace


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (('"vcc"', '"ddcap"'), "kind: Input should be"),
        (('"vcc"', '"clipcap"'), "model.fpn_width: unknown key"),
        (("fpn_width = 8", "stride = 3"), "stride must divide"),
        (("finest = 4", "finest = 6"), "power of 2"),
        (("heads = 2", "heads = 3"), "multiple of heads"),
        (
            (
                'lessons = "captions"\npath = "captions.json"\nval = "val"\ntexts = 2',
                'lessons = "scenes"\npath = "labels.csv"',
            ),
            "only learns from captions",
        ),
        (("steps =", "weighted = true\nsteps ="), "no weighted loss"),
    ],
)
def test_a_broken_recipe_is_explained(shop, tmp_path, edit, cause):
    recipe = miniature_vcc.write_recipe(shop, "broken")
    recipe.write_text(recipe.read_text().replace(*edit))
    with pytest.raises(geodit.RecipeError, match=cause):
        geodit.train(recipe, tmp_path / "out")


@pytest.mark.parametrize("path", sorted(BUNDLED.glob("*.toml")), ids=lambda path: path.stem)
def test_a_recipe_is_written_as_it_is_read(path, tmp_path):
    write_recipe(read_recipe(path), tmp_path / "copy.toml")
    assert read_recipe(tmp_path / "copy.toml") == read_recipe(path)


def test_the_command_line_captions_and_describes(vcc, shop):
    done = miniature.geodit("caption", shop / "images" / "sea_19.png", "--model", vcc, "--json")
    assert json.loads(done.stdout)["text"] == miniature.SCENES["sea"][1]
    assert "VCC-DiffNet, 1 GPT-2 blocks of width 32" in CliRunner().invoke(app, ["info", str(vcc)]).stdout
