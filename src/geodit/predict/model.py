"""The model as users call it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import Any, Unpack, cast

import torch

from geodit.errors import GeoditError, NotLearnedError
from geodit.imagery import Scene
from geodit.imagery.area import Area
from geodit.models.checkpoint import DEFAULT_MODEL
from geodit.models.manifest import Skill
from geodit.predict.choosing import choose
from geodit.predict.counting import chance_of_none
from geodit.predict.detected import count, detected, find_all, notes_on
from geodit.predict.eyes import Pixels
from geodit.predict.finding import find, frames_an_object, summarise
from geodit.predict.inputs import Images, each_scene, gather, is_many
from geodit.predict.loading import Loaded
from geodit.predict.looking import Asking, Captioning, Classifying, Look, check_scale, seen_whole
from geodit.predict.mapping import Survey, answer_cells, cell_size, survey
from geodit.predict.options import Options, resolve
from geodit.predict.reading import names_in, read_class, read_each, read_question, tidy
from geodit.predict.results import Result
from geodit.predict.spelled import detect_in_text, ground_in_text
from geodit.tasks import intents, prompts

IMAGES_AT_ONCE = {"cpu": 8, "mps": 32, "cuda": 128}

Results = Any
"""A Result for one image; a list of them for a list or a folder."""


def load(
    model: str | Path = DEFAULT_MODEL, *, device: str | None = None, precision: str | None = None
) -> "Model":
    """Load a bundled model by name, a checkpoint folder or a Hub id.

    Args:
        device: "cpu", "cuda", "cuda:N" or "mps"; by default the fastest that is here.
        precision: "fp32", "bf16" or "int8"; by default the fastest that the model and hardware allow.
    """
    return Model.read(model, device, precision)


class Model(Loaded):
    """A path, a PIL image or an array gives a Result; a list or a folder gives a list."""

    @property
    def batch_size(self) -> int:
        return IMAGES_AT_ONCE[self.device.type]

    @torch.inference_mode()
    def caption(  # type: ignore[misc]  # box is also an option
        self, image: Images, box: Sequence[float] | None = None, **options: Unpack[Options]
    ) -> Results:
        """Describe an image, or the region ``box`` = (x1, y1, x2, y2) of it."""
        self.require("caption")
        given = cast(Options, {**options, "box": box})
        look = Captioning(resolve(self.manifest.defaults.caption, given))

        def one(scene: Scene, area: Area) -> tuple[Result, Pixels, str]:
            blank, tile = seen_whole(self.checkpoint, look, scene, area)
            return blank, tile, self._caption_prompt(scene, area)

        results: list[Result] = []
        for blanks, features, asked in self._batches(each_scene(image, given, one), look):
            results += map(_about, blanks, replace(look, asked=asked)(self.checkpoint, features))
        return results if is_many(image) else results[0]

    @torch.inference_mode()
    def classify(
        self, image: Images, labels: Sequence[str] | None = None, **options: Unpack[Options]
    ) -> Results:
        """Name the scene, with one of the model's own labels or of ``labels``.

        If any of these is new to the model, SigLIP-2's text tower weighs them all, as ``method`` then says.
        """
        look, results = self._classifying(labels, options), list[Result]()
        for blanks, features in self._batches(
            each_scene(image, options, partial(seen_whole, self.checkpoint, look)), look
        ):
            results += map(_about, blanks, look(self.checkpoint, features))
        return results if is_many(image) else results[0]

    @torch.inference_mode()
    def detect(
        self, image: Images, classes: Sequence[str] | None = None, **options: Unpack[Options]
    ) -> Results:
        """Find the objects of every class that the model knows, or of ``classes``, synonyms included.

        A model that learned a user's own classes looks for those, unless others are named.
        """
        self.require("detect")
        resolve(self.manifest.defaults.boxes, options)
        if self.manifest.spells_boxes:
            return detect_in_text(self, image, names_in(classes, "class"), options)
        wanted = [read_class(self.checkpoint, name) for name in names_in(classes, "class")]
        labels = wanted or self.manifest.added.classes or self.manifest.learned.classes

        def one(scene: Scene, area: Area) -> Result:
            found = find(self, scene, area, labels, options)
            boxes, blank = found.of(labels, self.min_score(options)), detected(scene, area, found)
            if {*labels} <= {*found.skipped}:
                return replace(blank, text="nothing looked for")
            score = mean(box.score for box in boxes) if boxes else chance_of_none(found.of(labels))
            return replace(blank, text=summarise(boxes), score=score, boxes=boxes)

        results = list(each_scene(image, options, one))
        return results if is_many(image) else results[0]

    @torch.inference_mode()
    def ground(self, image: Images, phrase: str | Sequence[str], **options: Unpack[Options]) -> Results:
        """Find what a phrase refers to. A list of phrases gives a list of results, image by image."""
        self.require("ground")
        if self.manifest.spells_boxes:
            return ground_in_text(self, image, phrase, options)
        choosing = resolve(self.manifest.defaults.answer, options)
        phrases = read_each(self.checkpoint, phrase, "phrase", read_class, options.get("on_error"))
        # A stricter min_score must not change which object is the leftmost, so it applies after the choice.
        among_score = min(self.min_score(options), self.manifest.defaults.min_score)
        fitted = partial(self.manifest.calibrated, "ground/detector")

        def one(scene: Scene, area: Area) -> list[Result]:
            found = find_all(self, scene, area, [label for _, label in phrases], options)
            blank, results = detected(scene, area, found), []
            for text, label in phrases:
                meant = choose(self.checkpoint, text, found.of([label], among_score), area.bbox, choosing)
                scored = (replace(box, score=fitted(box.score)) for box in meant)
                boxes = tuple(box for box in scored if box.score >= (options.get("min_score") or 0))
                score = boxes[0].score if boxes else 0.0
                results.append(replace(blank, text=summarise(boxes), score=score, boxes=boxes, prompt=text))
            return results

        return gather(each_scene(image, options, one) if phrases else (), image, phrase)

    @torch.inference_mode()
    def ask(self, image: Images, question: str | Sequence[str], **options: Unpack[Options]) -> Results:
        """Answer a question. A list of questions gives a list of results, for one pass of the encoder."""
        self.require("ask")
        decoding = resolve(self.manifest.defaults.answer, options)
        questions = read_each(self.checkpoint, question, "question", read_question, options.get("on_error"))
        look = Asking(tuple(text for text, (intent, _) in questions if intent == intents.LOOK), decoding)
        counted = {text: (intent, label) for text, (intent, label) in questions if intent != intents.LOOK}

        def one(scene: Scene, area: Area) -> tuple[Result | None, Pixels | None, dict[str, Result]]:
            blank, tile = seen_whole(self.checkpoint, look, scene, area) if look.questions else (None, None)
            return (
                blank,
                tile,
                count(self, scene, area, counted, self.min_score(options), options) if counted else {},
            )

        results = []
        for blanks, features, each in self._batches(each_scene(image, options, one), look):
            said = iter(look(self.checkpoint, features) if look.questions else ())
            for blank, answers in zip(blanks, each, strict=True):
                answers.update((text, _about(blank, next(said))) for text in look.questions)
                results.append([replace(answers[text], prompt=text) for text, _ in questions])
        return gather(results, image, question)

    @torch.inference_mode()
    def map(
        self,
        raster: Images,
        task: str = "classify",
        cell: float | None = None,
        *,
        question: str | None = None,
        labels: Sequence[str] | None = None,
        **options: Unpack[Options],
    ) -> Results:
        """Cut a raster into cells of ``cell`` metres. Each is a box, labelled with its text."""
        look, asked, (intent, label) = self._map_task(task, question, labels, options)

        def one(scene: Scene, area: Area) -> Result:
            job = Survey(look, cell_size(self, scene, cell, look))
            blank = replace(Result.about(scene, area), prompt=asked, cells=True)
            if look is None:
                found = find_all(self, scene, area, [label], options)
                blank = replace(blank, method="detector", notes=notes_on(self, found, label))
            else:
                blank = replace(blank, method=look.method if isinstance(look, Classifying) else "core")
                size = [*map(min, job.cell, scene.size)]
                check_scale(self.checkpoint, look, scene, size, "pass a smaller --cell")
            boxes, empty = survey(self, scene, area, job, options)
            if look is None:
                boxes = answer_cells(self, boxes, intent, label, found, self.min_score(options))
            elif options.get("min_score"):
                boxes = [box for box in boxes if box.score >= self.min_score(options)]
            return replace(
                blank,
                text=f"cells: {len(boxes)}" if task == "caption" or not boxes else summarise(boxes),
                score=mean(box.score for box in boxes) if boxes else 0.0,
                boxes=tuple(sorted(boxes, key=lambda box: -box.score)),
                notes=(*blank.notes, *[f"cells left out for lack of data: {empty}"] * bool(empty)),
            )

        results = list(each_scene(raster, options, one))
        return results if is_many(raster) else results[0]

    def min_score(self, options: Options) -> float:
        """The score below which a call with these options leaves boxes out."""
        given = options.get("min_score")
        return self.manifest.defaults.min_score if given is None else given

    def require(self, skill: Skill) -> None:
        """Raise NotLearnedError unless the model was trained for a task."""
        if skill not in self.manifest.learned.skills:
            tasks = ", ".join(self.manifest.learned.tasks)
            raise NotLearnedError(f"{self.name} was not trained to {skill}; it can {tasks}")

    def _map_task(
        self, task: str, question: str | None, labels: Sequence[str] | None, options: Options
    ) -> tuple[Look | None, str, tuple[str, str]]:
        """How cells are put into words, or None if by the detector; the question; its intent and class."""
        if task not in ("caption", "classify", "ask"):
            raise GeoditError(f"a map's task is caption, classify or ask, not {task!r}")
        if (task == "ask") != (question is not None):
            raise GeoditError("--task ask and --question need each other")
        if labels is not None and task != "classify":
            raise GeoditError("--labels is for --task classify")
        if task == "classify":
            return self._classifying(labels, options), "", (intents.LOOK, "")
        if question is None:
            self.require("caption")
            return Captioning(resolve(self.manifest.defaults.caption, options)), "", (intents.LOOK, "")
        self.require("ask")
        look = Asking((tidy(question, "question"),), resolve(self.manifest.defaults.answer, options))
        meaning = read_question(self.checkpoint, look.questions[0])
        return look if meaning[0] == intents.LOOK else None, look.questions[0], meaning

    def _classifying(self, labels: Sequence[str] | None, options: Options) -> Classifying:
        resolve(self.manifest.defaults.answer, options)
        if labels is None:
            self.require("classify")
        return Classifying.among(self.checkpoint, names_in(labels, "label"))

    def _caption_prompt(self, scene: Scene, area: Area) -> str:
        """A region's description names an object, so a model with a detector must first see one there."""
        skills = self.manifest.learned.skills
        if not area.is_part or "region" not in skills:
            return prompts.CAPTION
        finds = "detect" in skills and not self.manifest.spells_boxes
        framed = not finds or frames_an_object(self, scene, area.bbox)
        return prompts.REGION if framed else prompts.CAPTION

    def _batches(self, glances: Iterator[tuple[Any, ...]], look: Look) -> Iterator[tuple[Any, ...]]:
        """Results with nothing in them yet, their images' features, and whatever else came with each."""
        while batch := list(islice(glances, self.batch_size)):
            blanks, tiles, *rest = zip(*batch, strict=True)
            yield blanks, None if tiles[0] is None else self.eyes(tiles, look.view(self.checkpoint)), *rest


def _about(blank: Result, said: Result) -> Result:
    return replace(
        blank, text=said.text, score=said.score, method=said.method, trace=said.trace, notes=said.notes
    )
