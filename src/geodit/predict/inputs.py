"""Files, folders and lists as one stream of scenes."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from geodit.boxes import BBox, box_fault
from geodit.errors import GeoditError, ImageError
from geodit.imagery import ImageInput, Scene, find_images, open_scene
from geodit.predict.options import OnError, Options

Images = ImageInput | Sequence[ImageInput]
T = TypeVar("T")


def is_many(images: Images) -> bool:
    """Whether a call gives a list: for a list, or for a folder."""
    return isinstance(images, list | tuple) or _is_folder(images)


@contextmanager
def handing_over(kind: type[GeoditError], on_error: OnError | None) -> Iterator[None]:
    """Give an error of this kind to ``on_error`` and carry on; without one, raise it."""
    try:
        yield
    except kind as error:
        if on_error is None:
            raise
        on_error(error)


def expand(images: Images, on_error: OnError | None = None) -> Iterator[ImageInput]:
    """Each image, with folders replaced by the images in them."""
    listed: Sequence[Any] = images if isinstance(images, list | tuple) else [images]
    for image in listed:
        with handing_over(ImageError, on_error):
            yield from find_images(Path(image)) if _is_folder(image) else [image]


def each_scene(images: Images, options: Options, work: Callable[[Scene], T]) -> Iterator[T]:
    """What ``work`` makes of each scene, one being open at a time."""
    on_error = options.get("on_error") if is_many(images) else None
    for image in expand(images, on_error):
        with handing_over(ImageError, on_error), open_scene(image, bands=options.get("bands")) as scene:
            yield work(scene)


def checked_box(box: Sequence[float]) -> BBox:
    try:
        x1, y1, x2, y2 = map(float, box)
    except (TypeError, ValueError) as error:
        raise GeoditError(f"the box {box!r} is not four numbers x1, y1, x2, y2") from error
    if fault := box_fault((x1, y1, x2, y2)):
        raise GeoditError(fault)
    return x1, y1, x2, y2


def clip_box(box: BBox, scene: Scene) -> BBox:
    """The part of a box that lies in the scene; an error if that is less than half of it."""
    x1, y1, x2, y2 = max(box[0], 0), max(box[1], 0), min(box[2], scene.width), min(box[3], scene.height)
    if max(x2 - x1, 0) * max(y2 - y1, 0) < (box[2] - box[0]) * (box[3] - box[1]) / 2:
        corners = ",".join(f"{x:g}" for x in box)
        raise ImageError(
            f"{scene.name}: the box {corners} lies outside its {scene.width} x {scene.height} pixels"
        )
    return x1, y1, x2, y2


def _is_folder(image: object) -> bool:
    return isinstance(image, str | os.PathLike) and os.path.isdir(image)  # noqa: PTH112 (never raises)
