import json
import shutil

import pytest

import geodit

GROUND = {
    "sizes": {"airplane": 8, "ship": 5},
    "fewest_pixels": 6,
    "scales": [{"window": 32, "coarsest": 2, "classes": ["airplane", "ship"]}],
    "coarsest_scene": 5,
    "widest_scene": 500,
}


@pytest.fixture(scope="session")
def surveyor(finder, tmp_path_factory):
    """The folder of the tiny model, told that its training images had half a metre a pixel."""
    folder = shutil.copytree(finder, tmp_path_factory.mktemp("surveyor") / "model")
    config = json.loads((folder / "config.json").read_text())
    config["defaults"]["ground"] = GROUND
    config["defaults"]["min_score"] = 0.5  # its weak boxes vary with the libraries that trained it
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture(scope="session")
def model(surveyor):
    return geodit.load(surveyor, device="cpu", precision="fp32")
