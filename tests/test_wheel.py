import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile


def test_the_wheel_captions_its_sample_outside_the_checkout(bundled, tmp_path):
    root = Path(__file__).parent.parent
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=root, check=True
    )
    [wheel] = tmp_path.glob("*.whl")
    with ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        assert {"geodit/recipes/geodit-small.toml", "geodit/training/instructions/bank/nouns.toml"} <= {
            *archive.namelist()
        }
    code = (
        "import geodit as g, geodit.samples as s; print(g.__file__, '|', g.load().caption(s.SAMPLES[0]).text)"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    where, text = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True
    ).split(" | ")
    assert Path(where).is_relative_to(tmp_path)
    assert "forest" in text
