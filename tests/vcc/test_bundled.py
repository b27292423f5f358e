"""vcc-small as it is shipped. Its backbone is downloaded on first use."""

import subprocess
import sys

from geodit.models.checkpoint import locate, read_manifest
from geodit.samples import SAMPLES
from geodit.training.recipe import find_recipe, read_recipe


def test_it_was_made_by_its_recipe():
    recipe, manifest = read_recipe(find_recipe("vcc-small")), read_manifest(locate("vcc-small"))
    assert (manifest.model, manifest.defaults) == (recipe.model, recipe.defaults)
    assert manifest.training.steps == recipe.steps


def test_it_captions_a_sample_without_importing_transformers():
    road = next(path for path in SAMPLES if path.stem == "road")
    code = "import geodit, sys; print(geodit.load('vcc-small').caption(sys.argv[1]).text); "
    code += "print('transformers' in sys.modules)"
    *words, imported = subprocess.check_output([sys.executable, "-c", code, road], text=True).split()
    assert {"forest", "trees", "plants"} & {*words}
    assert imported == "False"
