import numpy as np
import pytest
from PIL import Image

from geodit.errors import ImageError
from geodit.evaluation.leakage import find_leaks
from geodit.imagery.fingerprint import fingerprint


def terrain(seed, contrast=60):
    noise = np.random.default_rng(seed).normal(128, contrast, (24, 24, 3)).clip(0, 255).astype(np.uint8)
    return Image.fromarray(noise).resize((256, 256), Image.Resampling.BICUBIC)


def saved(image, path, **options):
    image.save(path, **options)
    return path


def table(paths):
    return np.array([list(fingerprint(path)) for path in paths], dtype=np.uint8)


def test_a_renamed_recompressed_and_resized_copy_is_found(tmp_path):
    known = table(saved(terrain(seed), tmp_path / f"train{seed}.png") for seed in range(5))
    copy = saved(terrain(3).resize((150, 170)), tmp_path / "copy.jpg", quality=40)
    deep = saved(Image.fromarray(np.asarray(terrain(1).convert("L")) * np.uint16(40)), tmp_path / "deep.tif")
    fresh = saved(terrain(9), tmp_path / "train3.jpg")
    assert find_leaks([fresh, copy, deep, copy], known) == [copy, deep]
    assert find_leaks([copy], known[:0]) == []


def test_featureless_scenes_are_not_copies_of_each_other(tmp_path):
    ramp = Image.linear_gradient("L")
    scenes = [terrain(seed, contrast=1) for seed in range(10)]
    scenes += [Image.new("RGB", (99, 99), colour) for colour in ("black", "white", "tan", "navy")]
    scenes += [ramp, ramp.point(lambda value: value // 2)]
    paths = [saved(scene, tmp_path / f"{index}.png") for index, scene in enumerate(scenes)]
    assert find_leaks(paths[::2], table(paths[1::2])) == []


@pytest.mark.parametrize("content", [None, b"", b"not an image"])
def test_an_unreadable_image_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(ImageError, match=r"bad\.png: (no such file|is empty|is not an image)"):
        fingerprint(tmp_path / "bad.png")


def test_ucm_repeats_one_airplane(real_data):
    paths = [next((real_data / "ucm/images").glob(f"{number}.*")) for number in range(101, 141)]
    assert [path.stem for path in find_leaks(paths[::2], table(paths[1::2]))] == ["103"]


def test_real_deserts_and_meadows_match_their_own_copies_only(real_data, tmp_path):
    paths = [
        path for scene in ("desert", "meadow") for path in sorted(real_data.glob(f"rsicd/images/{scene}_*"))
    ]
    known = table(paths[::2])
    assert find_leaks(paths[1::2], known) == []
    copies = [
        saved(Image.open(path).resize((160, 160)), tmp_path / f"{path.stem}.jpg") for path in paths[::10]
    ]
    assert find_leaks(copies, known) == copies
