import pytest

import geodit
import miniature_vcc


@pytest.fixture(scope="session")
def shop(workshop):
    """The workshop, with a tiny Swin and GPT-2."""
    miniature_vcc.write_backbones(workshop)
    return workshop


@pytest.fixture(scope="session")
def vcc(shop):
    """The folder of a tiny VCC-DiffNet that has learned the synthetic captions."""
    return geodit.train(miniature_vcc.write_recipe(shop, "vcc"), shop / "vcc", device="cpu", precision="fp32")


@pytest.fixture(scope="session")
def clipcap(shop):
    """The same for ClipCap, from the tiny GPT-2's tokenizer and weights."""
    recipe = miniature_vcc.write_recipe(shop, "clipcap", "clipcap", "gpt2 = { source = 'gpt2' }\nprefix = 2")
    return geodit.train(recipe, shop / "clipcap", device="cpu", precision="fp32")
