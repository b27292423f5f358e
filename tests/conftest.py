import os
from pathlib import Path

import pytest
from hypothesis import settings

import geodit
import miniature

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GEODIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, from the GEODIT_DATA setting."""
    folder = os.environ.get("GEODIT_DATA")
    if not folder:
        pytest.skip("set GEODIT_DATA to the folder of real data sets")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    """A folder with tiny backbones and synthetic data."""
    root = tmp_path_factory.mktemp("workshop")
    miniature.write_backbones(root)
    miniature.write_data(root)
    return root


@pytest.fixture(scope="session")
def captioner(workshop):
    """The folder of a tiny model that has learned the synthetic captions."""
    return geodit.train(
        miniature.write_recipe(workshop, "captioner"), workshop / "captioner", device="cpu", precision="fp32"
    )


@pytest.fixture(scope="session")
def finder(workshop):
    """The folder of a tiny model of all tasks. It finds white airplanes and red ships of 13 to 20 pixels."""
    return geodit.train(miniature.write_recipe(workshop, "grid", miniature.ALL_TASKS), workshop / "grid")


@pytest.fixture(scope="session")
def bundled():
    """The default model. Its encoder is downloaded on first use."""
    return geodit.load()
