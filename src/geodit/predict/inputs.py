"""Files, folders and lists as one stream of scenes."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import torch

from geodit.errors import ImageError, NotLearnedError
from geodit.imagery import ImageInput, Scene, find_images, open_scene
from geodit.imagery.area import Area, checked_box, find_area
from geodit.predict.options import OnError, Options, handing_over
from geodit.predict.results import Result

Images = ImageInput | Sequence[ImageInput]
T = TypeVar("T")

SCENES_AT_ONCE = 32
"""On a cluster, so that many small rasters keep its workers busy too."""


def is_many(images: Images) -> bool:
    """Whether a call gives a list: for a list, or for a folder."""
    return isinstance(images, list | tuple) or _is_folder(images)


def expand(images: Images, on_error: OnError | None = None) -> Iterator[ImageInput]:
    """Each image, with folders replaced by the images in them."""
    listed: Sequence[Any] = images if isinstance(images, list | tuple) else [images]
    for image in listed:
        with handing_over(ImageError, on_error):
            yield from find_images(Path(image)) if _is_folder(image) else [image]


def each_scene(images: Images, options: Options, work: Callable[[Scene, Area], T]) -> Iterator[T]:
    """What ``work`` makes of each scene and the area of it that the options name."""
    on_error = options.get("on_error") if is_many(images) else None
    box = None if (given := options.get("box")) is None else checked_box(given)

    @torch.inference_mode()
    def one(image: ImageInput) -> T:
        with open_scene(image, bands=options.get("bands"), gsd=options.get("gsd")) as scene:
            return work(scene, find_area(scene, box, options.get("aoi")))

    pool = ThreadPoolExecutor(SCENES_AT_ONCE)
    try:
        outcomes: Iterable[Callable[[], T]] = (partial(one, image) for image in expand(images, on_error))
        if options.get("scheduler") and is_many(images):
            outcomes = [pool.submit(outcome).result for outcome in outcomes]
        for outcome in outcomes:
            with handing_over((ImageError, NotLearnedError), on_error):
                yield outcome()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def gather(results: Iterable[list[Result]], image: Images, text: str | Sequence[str]) -> Any:
    """One result for one text about one image; otherwise a list."""
    flat = [result for each in results for result in each]
    return flat[0] if isinstance(text, str) and not is_many(image) else flat


def _is_folder(image: object) -> bool:
    return isinstance(image, str | os.PathLike) and os.path.isdir(image)  # noqa: PTH112 (never raises)
