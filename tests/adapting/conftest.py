import pytest

import geodit
import miniature


@pytest.fixture(scope="session")
def start(workshop):
    """The folder of a tiny model of every task, to start from."""
    recipe = miniature.write_recipe(workshop, "start", miniature.ALL_TASKS, 60)
    return geodit.train(recipe, workshop / "start", device="cpu", precision="fp32")


@pytest.fixture
def train(start, tmp_path):
    """Teaches that model some data, and gives the new model."""

    def run(data, out="model", model=start, **options):
        folder = geodit.train(data, tmp_path / out, model=model, device="cpu", precision="fp32", **options)
        return geodit.load(folder, device="cpu", precision="fp32")

    return run
