"""Choosing one annotation set, and reading it."""

import os
from collections.abc import Sequence
from pathlib import Path

from geodit.datasets import discovery, splits
from geodit.datasets.discovery import Found
from geodit.datasets.example import Example, Task
from geodit.datasets.layouts import LAYOUTS
from geodit.datasets.layouts.class_folders import CLASS_FOLDERS
from geodit.datasets.spellings import spelled_alike
from geodit.errors import DataError

LAYOUT_NAMES = tuple(sorted({layout.name for layout in LAYOUTS}))


def read_dataset(
    path: str | Path,
    *,
    split: str | None = None,
    layout: str | None = None,
    images: str | Path | None = None,
    task: Task | None = None,
) -> list[Example]:
    """Read annotations in any of the published layouts.

    Args:
        path: An annotation file, or a folder that holds annotations.
        split: Keep only this split.
        layout: One of ``LAYOUT_NAMES``, where the content doesn't tell.
        images: The folder of images, if it isn't beside the annotations.
        task: Keep only this task.

    Raises:
        DataError: Nothing fits or several annotation sets do, one is malformed, or an image is missing.
    """
    return read_with_classes(Path(path), split, layout, images, task)[0]


def read_with_classes(
    path: Path, split: str | None, layout: str | None, images: str | Path | None, task: Task | None
) -> tuple[list[Example], set[str]]:
    """The examples, and the classes that the annotations declare: class folders or COCO's categories."""
    split = splits.canonical(split) if split else None
    found = _choose(path, _recognise(path, layout), task, split)
    examples: list[Example] = []
    for each in found:
        each.source.wanted, each.source.images = split, Path(images).absolute() if images else None
        if each.layout.records_splits or each.source.wants(each.source.split):
            examples += each.layout.read(each.source)
    met = set().union(*(each.source.splits_met for each in found))
    if split and met and split not in met:
        present = ", ".join(sorted(filter(None, met)))
        remedy = f"it has {present}" if present else "it records no splits, so don't name one"
        raise DataError(f"{path}: has no split '{split}'; {remedy}")
    if kept := [example for example in examples if task in (None, example.task)]:
        return spelled_alike(kept), set().union(*(each.source.classes for each in found))
    tasks = ", ".join(sorted({example.task for example in examples}))
    raise DataError(f"{path}: has no examples" + (f" for '{task}', only for {tasks}" if tasks else ""))


def _recognise(path: Path, name: str | None) -> list[Found]:
    choices = ", ".join(LAYOUT_NAMES)
    layouts = [layout for layout in LAYOUTS if name is None or layout.name == name.lower()]
    if not layouts:
        raise DataError(f"unknown layout '{name}'; choose from {choices}")
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on too long a name)
        raise DataError(f"{path}: no such file or folder")
    root = discovery.source_at(path)
    found = discovery.recognise(root, layouts)
    if not found and name and (path.is_file() or layouts[0].per_image):
        return [Found(root, layouts[0])]  # its reader says what is wrong
    if not found:
        raise DataError(
            f"{path}: no annotations recognised; save a table as CSV, with the columns 'filename' and "
            f"'label' or 'caption', or name a file and its layout, one of {choices}"
        )
    return found


def _choose(path: Path, found: Sequence[Found], task: Task | None, split: str | None) -> list[Found]:
    """The sources of the one annotation set that fits."""
    fitting = [each for each in found if task is None or task in each.layout.tasks]
    if not fitting:
        raise DataError(f"{path}: has nothing for '{task}', only {_describe(path, found)}")
    fitting = [each for each in fitting if each.layout is not CLASS_FOLDERS] or fitting
    if split:
        own = [each for each in fitting if each.layout.records_splits and each.source.split is None]
        fitting = [each for each in fitting if each.source.split == split] + own or fitting
    if len({each.family for each in fitting}) > 1:
        raise DataError(f"{path}: could be read as {_describe(path, fitting)}; name a task, layout or file")
    return list({each.source.path: each for each in fitting}.values())


def _describe(path: Path, found: Sequence[Found]) -> str:
    families: dict[tuple[str, str], list[Found]] = {}
    for each in found:
        families.setdefault(each.family, []).append(each)
    return " or ".join(
        ", ".join(
            os.path.relpath(each.source.path, path if path.is_dir() else path.parent) for each in family
        )
        + f" (layout {family[0].layout.name}: {', '.join(family[0].layout.tasks)})"
        for family in families.values()
    )
