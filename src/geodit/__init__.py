"""Diffusion language models for aerial and satellite imagery."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from geodit.errors import CheckpointError, DataError, GeoditError, ImageError, NotLearnedError, RecipeError

if TYPE_CHECKING:
    from geodit.boxes import Box
    from geodit.datasets import read_dataset
    from geodit.evaluation.evaluate import evaluate
    from geodit.evaluation.report import score_file
    from geodit.predict.export import save_results
    from geodit.predict.model import Model, load
    from geodit.predict.results import Result
    from geodit.training.entry import train

__version__ = "0.3.0"
__all__ = [
    "Box",
    "CheckpointError",
    "DataError",
    "GeoditError",
    "ImageError",
    "Model",
    "NotLearnedError",
    "RecipeError",
    "Result",
    "evaluate",
    "load",
    "read_dataset",
    "save_results",
    "score_file",
    "train",
]

_HOMES = {
    "Box": "boxes",
    "Model": "predict.model",
    "Result": "predict.results",
    "evaluate": "evaluation.evaluate",
    "load": "predict.model",
    "read_dataset": "datasets",
    "save_results": "predict.export",
    "score_file": "evaluation.report",
    "train": "training.entry",
}


def __getattr__(name: str) -> Any:
    """Import on first use, since torch takes over a second."""
    if name == "imagery":
        return import_module("geodit.imagery")
    if name not in _HOMES:
        raise AttributeError(f"module 'geodit' has no attribute {name!r}")
    return getattr(import_module(f"geodit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    """What a notebook offers to complete."""
    return sorted({*globals(), *__all__})
