"""Lessons in every task as text, for a backbone, in the data's own words."""

from dataclasses import replace
from random import Random
from typing import Literal, get_args

from pydantic import NonNegativeInt

from geodit.datasets import Example, Task
from geodit.datasets.image_size import image_size
from geodit.datasets.streaming import STREAMED, Stream
from geodit.errors import RecipeError
from geodit.models.geodit import GeoDiTConfig
from geodit.models.manifest import Skill
from geodit.progress import console
from geodit.tasks import coordinates, prompts
from geodit.training.crops import Crop
from geodit.training.lessons import TextLesson
from geodit.training.sources.base import Context, Data, DataFile, Source

MOST_BOXES = 48
"""In one answer."""


class InstructionData(Data, DataFile):
    """Examples of any task. With a ``layout`` that can be streamed, they stay on disk.

    Attributes:
        task: Only this task. A layout that isn't streamed needs it.
        skip: Words that mark the paths of streamed files and images to leave out.
        flaws: How many streamed records may be left out for being malformed or lacking their image.
    """

    lessons: Literal["instructions"]
    task: Task | None = None
    skip: tuple[str, ...] = ()
    flaws: NonNegativeInt = 0

    def source(self, context: Context) -> "Instructions":
        return Instructions(self, context)


class Instructions(Source):
    def __init__(self, data: InstructionData, context: Context) -> None:
        assert isinstance(context.model, GeoDiTConfig)
        self._lengths, self.streams = context.model.lengths, data.layout in STREAMED
        self._skills: set[Skill] = set()
        self._scenes: set[str] = set()
        self._classes: set[str] = set()
        self._taught: Stream | list[Example]
        if self.streams == bool(data.task) or (data.skip and not self.streams):
            raise RecipeError(
                f"{data.path}: name a task, or else a layout that streams and can skip: {', '.join(STREAMED)}"
            )
        if data.task:
            self._taught = self.examples = context.read(data, data.task)
            self.crops = [Crop(each.image, each.region) for each in self.examples]
            for example in self.examples:
                self._observe(example)
        else:
            split = data.split if context.part == "train" else data.val
            self._taught = Stream(
                context.root / data.path,
                str(data.layout),
                split=None if split == "all" else split,
                images=context.root / data.images if data.images else None,
                skip=data.skip,
                flaws=data.flaws,
                observe=self._observe,
            )
            self.digest, flawed = self._taught.digest, self._taught.flawed
            console.print(f"{data.path}: {len(self):,} examples in {self.images:,} records")
            if flawed:
                console.print(f"{len(flawed):,} flawed records are left out, such as {flawed[0]}")
        if self._skills & {"ground", "detect"} and not context.model.coordinates:
            raise RecipeError(f"{data.path}: has boxes, which need model.coordinates = true")
        self.skills = tuple(skill for skill in get_args(Skill) if skill in self._skills)
        self.scenes, self.classes = tuple(sorted(self._scenes)), tuple(sorted(self._classes))

    def __len__(self) -> int:
        return len(self._taught)

    @property
    def images(self) -> int:
        return self._taught.records if isinstance(self._taught, Stream) else super().images

    def lesson(self, index: int, rng: Random) -> TextLesson:
        example, length = self._taught[index], self._lengths.answer
        if example.task in ("ground", "detect"):
            boxes = rng.sample(example.boxes, min(len(example.boxes), MOST_BOXES))
            prompt, length = prompts.DETECT, self._lengths.detection
            if example.task == "ground":
                boxes = [replace(box, label="") for box in boxes]
                prompt, length = prompts.PHRASE.format(example.prompt), self._lengths.answer
            answer = coordinates.spell(boxes, image_size(example.image))
        elif example.task == "classify":
            prompt, answer = prompts.CLASSIFY, prompts.scene_label(example.answers[0])
        elif example.task == "ask":
            prompt, answer = prompts.QUESTION.format(example.prompt), example.answers[0]
        else:
            prompt, length = prompts.REGION if example.region else prompts.CAPTION, self._lengths.caption
            answer = rng.choice(example.answers)
        return TextLesson(
            Crop(example.image, example.region), prompt, (answer.strip(),), length, elastic=True
        )

    def _observe(self, example: Example) -> None:
        self._skills.add(example.task)
        if example.task == "caption" and example.region:
            self._skills.add("region")
        elif example.task == "classify":
            self._scenes.add(prompts.scene_label(example.answers[0]))
        elif example.task == "detect":
            self._classes.update(box.label for box in example.boxes)
