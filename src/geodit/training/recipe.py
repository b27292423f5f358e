"""Recipes: a model, its data and its stages, in TOML."""

import hashlib
import json
import math
import os
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, ValidationError, model_validator

from geodit.datasets import Task
from geodit.datasets.text_files import read_text
from geodit.errors import DataError, RecipeError
from geodit.files import atomic
from geodit.models.checkpoint import MANIFEST
from geodit.models.geodit import GeoDiTConfig
from geodit.models.hub import Source
from geodit.models.kinds import ConfigOfKind, Kind
from geodit.models.manifest import Defaults
from geodit.settings import Settings, explain
from geodit.training.schedule import Stage
from geodit.training.sources.base import DataFile
from geodit.training.sources.boxes import ChoiceData, RegionData, WindowData
from geodit.training.sources.captions import BorrowedData, CaptionData, SceneData
from geodit.training.sources.instructions import InstructionData
from geodit.training.sources.questions import AnswerData, RuleData

FORMAT = 1
BUNDLED = Path(str(files("geodit"))) / "recipes"
TEXT_ONLY = ("readings", "choices")

AnyData = Annotated[
    CaptionData
    | BorrowedData
    | SceneData
    | AnswerData
    | RuleData
    | WindowData
    | RegionData
    | ChoiceData
    | InstructionData,
    Field(discriminator="lessons"),
]


class Split(DataFile):
    """One task's examples in one split of some annotations."""

    task: Task
    split: str


class Calibrating(Split):
    """With ``tower``, scenes are classified through the text tower, as users' own labels are."""

    task: Literal["detect", "ground", "ask", "classify"]
    tower: bool = False


class Recipe(Settings):
    """Everything that decides a model's weights and settings.

    Attributes:
        kind: Which architecture ``model`` describes.
        start_from: A model whose vocabulary, and whose weights of the same name and shape, are the start.
        subwords: The size of the vocabulary that is learned from the answers otherwise.
        new_words: How many of the answers' words the vocabulary of ``start_from`` may gain.
        keep_out: Images that must not be trained on, also as renamed or recompressed copies.
        calibrate: Examples on which the scores are fitted at the end.
        int8: Whether the encoder's ranges are measured, so that it runs in int8 on a CPU, in training too.
        landmarks: Whether training scenes are remembered, so that the model can tell unfamiliar images.
        storage: The precision of the stored weights.
        save_every: Steps between validations and saves of the run's state.
    """

    format: Literal[1]
    seed: int = 0
    kind: Kind = "geodit"
    model: ConfigOfKind
    start_from: str | None = None
    subwords: int = Field(2048, ge=258)
    new_words: NonNegativeInt = 0
    data: dict[str, AnyData] = Field(min_length=1)
    keep_out: tuple[Split, ...] = ()
    stages: tuple[Stage, ...] = Field(min_length=1)
    defaults: Defaults = Defaults()
    calibrate: tuple[Calibrating, ...] = ()
    int8: bool = False
    landmarks: bool = False
    storage: Literal["fp32", "fp16", "bf16"] = "fp32"
    save_every: PositiveInt = 500

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        used = {name for stage in self.stages for name in stage.batch}
        if odd := used ^ self.data.keys():
            raise ValueError(f"{min(odd)!r} must be both an entry of data and in a stage's batch")
        kinds = {data.lessons for data in self.data.values()}
        if self.kind != "geodit" and (kinds != {"captions"} or self.calibrate):
            raise ValueError(f"a {self.kind} model only learns from captions, and has no scores to calibrate")
        if self.kind != "geodit" and any(stage.weighted for stage in self.stages):
            raise ValueError(f"a {self.kind} model has no weighted loss")
        has_boxes = isinstance(self.model, GeoDiTConfig) and bool(self.model.boxes)
        boxed = any(isinstance(data, WindowData) and not data.empty_scenes for data in self.data.values())
        if boxed != has_boxes or (kinds & {"windows", "choices", "readings"} and not boxed):
            raise ValueError(
                "model.boxes and windows with boxes need each other; choices and readings need both"
            )
        for stage in self.stages:
            if "core" not in stage.train and all(self.data[n].lessons in TEXT_ONLY for n in stage.batch):
                raise ValueError(f"stage {stage.name!r} shows no image, so it can only train the core")
            if stage.stop and not any(self.data[name].val for name in stage.batch):
                raise ValueError(f"stage {stage.name!r} can only stop early if some of its data have a val")
            if stage.lora and self.kind != "geodit":
                raise ValueError(f"a {self.kind} model takes no LoRA")
        if "instructions" in kinds and not self.backbone:
            raise ValueError("instructions are for a model with a backbone")
        if self.new_words and (self.backbone or not self.start_from or self.kind != "geodit"):
            raise ValueError("new_words extends the learned vocabulary of a GeoDiT that start_from names")
        tuned = any("encoder" in stage.train for stage in self.stages)
        if tuned and any(isinstance(data, CaptionData) and data.exemplars for data in self.data.values()):
            raise ValueError("exemplars are chosen by features, so they need a frozen encoder")
        if (self.int8 or self.landmarks) and (tuned or self.kind != "geodit" or self.backbone):
            raise ValueError("int8 and landmarks need a GeoDiT with a frozen encoder, and no backbone")
        validated = {data.lessons for data in self.data.values() if data.val}
        if self.landmarks and not validated - {"windows", *TEXT_ONLY}:
            raise ValueError("landmarks need scenes with a val")
        return self

    @property
    def steps(self) -> int:
        return sum(stage.steps for stage in self.stages)

    @property
    def backbone(self) -> Source | None:
        return self.model.backbone if isinstance(self.model, GeoDiTConfig) else None

    def keeps_backbone(self, stage: Stage) -> bool:
        """Whether the core's own weights are still the published ones throughout a stage."""
        earlier = self.stages[: [*map(id, self.stages)].index(id(stage))]
        changed = any("core" in each.train for each in earlier) or ("core" in stage.train and not stage.lora)
        return bool(self.backbone) and not self.start_from and not changed

    def in_passes(self, micro_batch: int | None, processes: int) -> Self:
        """With a micro-batch for every stage: the one given, its own, or an even share for each process."""

        def size(stage: Stage) -> int | None:
            share = math.ceil(sum(stage.batch.values()) / processes) if processes > 1 else None
            return micro_batch or stage.micro_batch or share

        stages = tuple(stage.model_copy(update={"micro_batch": size(stage)}) for stage in self.stages)
        return self.model_copy(update={"stages": stages})

    def in_steps(self, sizes: Mapping[str, int]) -> Self:
        """With each stage's epochs as steps, from the number of lessons in each source."""

        def steps(stage: Stage) -> int:
            epoch = max(sizes[name] / count for name, count in stage.batch.items())
            return math.ceil(stage.epochs * epoch) if stage.epochs else stage.steps

        stages = tuple(each.model_copy(update={"steps": steps(each), "epochs": None}) for each in self.stages)
        return self.model_copy(update={"stages": stages})

    def digest(self) -> str:
        """Identifies what decides the weights, so that a run is only ever continued as it began."""
        free: dict[str, Any] = dict.fromkeys(
            ("defaults", "calibrate", "int8", "landmarks", "storage", "save_every"), True
        )
        free["stages"] = {"__all__": {"recompute"}}
        return hashlib.sha256(self.model_dump_json(exclude=free, exclude_defaults=True).encode()).hexdigest()


def bundled_recipes() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.toml"))


def find_recipe(name: str | Path) -> Path:
    """A bundled recipe by name, or a recipe file."""
    if name in bundled_recipes():
        return BUNDLED / f"{name}.toml"
    if os.path.isfile(name):  # noqa: PTH113 (never raises)
        return Path(name)
    raise RecipeError(f"{name}: is not a recipe file or one of {', '.join(bundled_recipes())}")


def read_recipe(path: Path) -> Recipe:
    try:
        content = tomllib.loads(read_text(path))
    except DataError as error:
        raise RecipeError(str(error)) from error
    except RecursionError as error:
        raise RecipeError(f"{path}: the TOML is too deep") from error
    except ValueError as error:
        raise RecipeError(f"{path}: is not TOML: {error}") from error
    if isinstance(version := content.get("format"), int) and version > FORMAT:
        raise RecipeError(f"{path}: has format {version}, newer than {FORMAT}; upgrade geodit")
    try:
        return _anchored(Recipe.model_validate(content), path.parent)
    except ValidationError as error:
        raise RecipeError(f"{path}: {explain(error)}") from error


def write_recipe(recipe: Recipe, path: Path) -> None:
    """Replace a file with what differs from the defaults, as TOML."""

    def inline(value: object) -> str:
        if isinstance(value, dict):
            return "{ " + ", ".join(f"{inline(key)} = {inline(each)}" for key, each in value.items()) + " }"
        if isinstance(value, list):
            return f"[{', '.join(map(inline, value))}]"
        return json.dumps(value, ensure_ascii=False)

    content = recipe.model_dump(mode="json", exclude_defaults=True)
    with atomic(path, overwrite=True) as scratch:
        scratch.write_text("".join(f"{key} = {inline(each)}\n" for key, each in content.items()), "utf-8")


def _anchored(recipe: Recipe, folder: Path) -> Recipe:
    """The recipe with the models that are folders, from its own, named so that they load from anywhere."""

    def anchor(name: str) -> str:
        is_folder = os.path.exists(folder / name / MANIFEST)  # noqa: PTH110 (never raises)
        return str((folder / name).resolve()) if is_folder else name

    sources = {key: value for key, value in recipe.model if isinstance(value, Source)}
    moved = {key: each.model_copy(update={"source": anchor(each.source)}) for key, each in sources.items()}
    start = recipe.start_from and anchor(recipe.start_from)
    return recipe.model_copy(update={"model": recipe.model.model_copy(update=moved), "start_from": start})
