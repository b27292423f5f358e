"""Examples from annotations in any of the published layouts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from geodit.boxes import intersections
from geodit.datasets import Example, Task
from geodit.datasets.image_files import is_image
from geodit.datasets.reading import read_with_classes
from geodit.datasets.spellings import spelled_alike, unify_spellings
from geodit.errors import DataError, GeoditError
from geodit.imagery import open_scene
from geodit.imagery.area import find_area
from geodit.progress import console, progress
from geodit.training.adapting.blocks import cut_into_blocks
from geodit.training.adapting.holding_out import MOST, classes_in, hold_out, require_enough
from geodit.training.adapting.material import Cutter, Material, Request
from geodit.training.adapting.phrases import objects_of, with_classes

FEW_IMAGES = 5
"""With objects in fewer images than this, areas of them are held out."""
USED = ("train", "trainval", "val", None)


def from_layout(request: Request, cutter: Cutter, out: Path) -> list[Material]:
    """The material of each task. The data's own train and val are kept to, and a test split is left alone.

    The model's folder ``out`` is no class, and nor is a folder that only leads to it.
    """
    path = request.path
    for flag in ("label_field", "aoi", "cell"):
        if getattr(request, flag) is not None:
            raise GeoditError(f"--{flag.replace('_', '-')} is for a raster with --annotations")
    if path.is_file() and is_image(path.name):
        raise DataError(f"{path}: is an image; name the layer that is drawn on it with --annotations")
    examples, declared = read_with_classes(path, None, request.layout, request.images, request.task)
    if path.resolve() in (out := out.resolve()).parents:
        examples = [each for each in examples if out not in each.image.resolve().parents] or examples
        declared.discard(out.relative_to(path.resolve()).parts[0])
    if len(splits := {example.split for example in examples}) > 1:
        if not splits & {"train", "trainval", None}:
            raise DataError(
                f"{path}: has no split named train; name the file or folder of the one to learn from"
            )
        if others := sorted(filter(None, splits - {*USED})):
            console.print(f"{path}: these splits are not used: {', '.join(others)}")
        examples = [example for example in examples if example.split in USED]
    else:
        examples = [replace(example, split=None) for example in examples]
    tasks: dict[Task, list[Example]] = defaultdict(list)
    for example in examples:
        tasks[example.task].append(example)
    materials, failures = [], []
    for task, own in sorted(tasks.items()):
        try:
            materials.append(_material(request, task, own, declared, cutter))
        except DataError as error:
            failures.append(error)
    if not materials:
        raise failures[0]
    for failure in failures:
        console.print(f"{failure}; that task is left out")
    return materials


def _material(
    request: Request, task: Task, examples: list[Example], declared: set[str], cutter: Cutter
) -> Material:
    path = request.path
    examples = spelled_alike(with_classes(examples)) if task == "ground" else examples
    used = {label for example in examples for label in classes_in(example)}
    spelling = unify_spellings([*used, *sorted(declared)])
    unused = {spelling[label] for label in declared} - {spelling[label] for label in used}
    if unused and task != "classify":  # exports often declare a category that is only a heading
        console.print(
            f"{path}: has no boxes of {', '.join(map(repr, sorted(unused)))}, which won't be learned"
        )
    learning = [example for example in examples if example.split != "val"]
    held_only = {label for example in examples if example.split == "val" for label in classes_in(example)}
    required = held_only | (unused if task == "classify" else set())
    require_enough(path, task, objects_of(learning) if task == "ground" else learning, required)

    few = (
        task == "detect"
        and len(learning) == len(examples)
        and sum(bool(e.boxes) for e in examples) < FEW_IMAGES
    )
    examples = _opened(request, examples, few, cutter)
    val = [example for example in examples if example.split == "val"]
    train = [example for example in examples if example.split != "val"]
    images = [*dict.fromkeys(example.image for example in val)]
    kept = {*images[:: max(len(images) // MOST, 1)]}
    material = (
        Material(task, train, [each for each in val if each.image in kept]) if val else hold_out(task, train)
    )
    if task == "ground":
        return Material("detect", objects_of(material.train), objects_of(material.val), material.val)
    return material


def _opened(request: Request, examples: Sequence[Example], in_blocks: bool, cutter: Cutter) -> list[Example]:
    """The examples on pictures that are known to open."""
    by_image: dict[Path, list[Example]] = defaultdict(list)
    for example in examples:
        by_image[example.image].append(example)
    opened = []
    with progress("Opening images", len(by_image)) as advance:
        for image, own in by_image.items():
            with open_scene(image, bands=request.bands, gsd=request.gsd) as scene:
                for box in (box for example in own for box in example.boxes):
                    if not intersections((0, 0, *scene.size), box.bbox).any():
                        corners = ",".join(f"{x:g}" for x in box.bbox)
                        raise DataError(
                            f"{image}: the box {corners} of {box.label!r} has no area, or misses its "
                            f"{scene.width} x {scene.height} pixels"
                        )
                if in_blocks and own[0].boxes:
                    opened += cut_into_blocks(scene, own[0], find_area(scene), cutter)
                else:
                    opened += cutter.adopt(scene, own)
            advance(1)
    return opened
