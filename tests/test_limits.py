"""What is over a stated limit is refused before it can use up memory."""

import json
import struct
import subprocess
import sys

import pytest
import rasterio
from PIL import Image

import geotiffs
import miniature
from geodit.datasets.scanning import LONGEST_RECORD
from geodit.datasets.text_files import MAX_BYTES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps the memory of a process as Linux does")

CAPPED = """
import json, resource, sys
from pathlib import Path
import psutil, rasterio
import geodit
from geodit.datasets import Example, read_dataset
from geodit.datasets.streaming import Stream
from geodit.training.recipe import read_recipe

model, truth = geodit.load(sys.argv[1], device="cpu"), [Example(Path("a.png"), "caption", answers=("a",))]
model.detect("a.png"), geodit.score_file, geodit.load
room = psutil.Process().memory_info().vms + (400 << 20)
resource.setrlimit(resource.RLIMIT_AS, (room, room))
outcomes = {}
for call in sys.argv[2:]:
    try:
        outcomes[call] = f"gave {eval(call)!r:.80}"
    except Exception as error:
        outcomes[call] = str(error) if isinstance(error, geodit.GeoditError) else f"raised {type(error)}"
print(json.dumps(outcomes))
"""
REFUSALS = {
    "read_dataset('huge.json')": "over the limit of 2 GiB",
    "read_dataset('huge.csv')": "over the limit of 2 GiB",
    "read_dataset('huge.xml')": "over the limit of 2 GiB",
    "geodit.score_file('huge.json', truth)": "over the limit of 2 GiB",
    "read_recipe(Path('huge.csv'))": "over the limit of 2 GiB",
    "Stream(Path('long.json'), 'mmrs')": "of up to 64 MiB",
    "Stream(Path('huge.csv'), 'skyscript')": "over the limit of 1 MiB",
    "read_dataset('cell.csv', layout='labels')": "a cell is too long",
    "read_dataset('deep.json')": "too deep",
    "geodit.score_file('deep.json', truth)": "too deep",
    "Stream(Path('deep.json'), 'mmrs')": "too deep",
    "read_recipe(Path('deep.toml'))": "too deep",
    "read_recipe(Path('digits.toml'))": "is not TOML",
    "read_dataset('yolo')": "is not valid YAML",
    "read_dataset('entities.xml')": "is not valid XML",
    "model.ask('a.png', 'ship ' * 300)": "the limit is 256",
    "model.ground('a.png', 'ship ' * 20_000_000)": "characters; the limit is",
    "model.caption('vast.bmp')": "500 megapixels",
    "model.caption('block.tif')": "500 megapixels",
    "model.detect('vast.tif')": "above the limit of 20,000,000",
}


@pytest.fixture(scope="module")
def outcomes(finder, tmp_path_factory):
    """What each call says in a process that has only 400 MiB to spare."""
    root = tmp_path_factory.mktemp("limits")
    (root / "yolo").mkdir()
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
    texts = {
        "huge.json": "[",
        "huge.csv": "image,caption\n",
        "huge.xml": "<annotation>",
        "long.json": '[{"image": "',
        "cell.csv": "image,label\na.png," + "x" * 200_000,
        "deep.json": '[{"a":' * 100_000,
        "deep.toml": "a = " + "[" * 100_000,
        "digits.toml": "seed = " + "9" * 5000,
        "yolo/a.txt": "0 0.5 0.5 1 1",
        "yolo/data.yaml": "- " * 100_000,
        "entities.xml": f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><annotation>&e10;</annotation>',
    }
    for name, text in texts.items():
        with (root / name).open("wb") as file:
            file.write(text.encode())
            file.truncate({"huge": MAX_BYTES + 1, "long": 2 * LONGEST_RECORD}.get(name[:4], len(text)))
    miniature.scene("sea", 0).save(root / "a.png")
    Image.new("RGB", (8, 8)).save(bitmap := root / "vast.bmp")
    bitmap.write_bytes((small := bitmap.read_bytes())[:18] + struct.pack("<ii", 30_000, 30_000) + small[26:])
    for name, side, block in (("block.tif", 32_000, 32_000), ("vast.tif", 400_000, 2048)):
        profile = {"tiled": True, "blockxsize": block, "blockysize": block, "sparse_ok": True, **geotiffs.UTM}
        rasterio.open(root / name, "w", width=side, height=side, count=1, dtype="uint8", **profile).close()
    return json.loads(subprocess.check_output([sys.executable, "-c", CAPPED, finder, *REFUSALS], cwd=root))


@pytest.mark.parametrize("call", REFUSALS)
def test_too_much_is_refused_within_a_cap_on_memory(outcomes, call):
    assert REFUSALS[call] in outcomes[call]
