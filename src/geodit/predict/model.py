"""The model as users call it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import Any, TypeVar, Unpack

import torch
from torch import Tensor

from geodit.boxes import BBox
from geodit.diffusion.decoding import Decoding
from geodit.errors import GeoditError, ImageError, NotLearnedError
from geodit.imagery import Scene
from geodit.models.checkpoint import DEFAULT_MODEL, Checkpoint, read_checkpoint
from geodit.models.core import Prefix
from geodit.models.hardware import DTYPES, choose_device, choose_precision
from geodit.models.manifest import Skill
from geodit.models.siglip import View
from geodit.predict.counting import answer_from_boxes, chance_of_none
from geodit.predict.eyes import Eyes, Pixels, read_tile
from geodit.predict.finding import Detections, choose, find, frames_an_object, summarise
from geodit.predict.inputs import Images, checked_box, clip_box, each_scene, handing_over, is_many
from geodit.predict.options import Options, resolve
from geodit.predict.reading import read_class, read_question, tidy
from geodit.predict.results import Method, Result
from geodit.predict.tower import weigh_labels
from geodit.predict.writing import Written, weigh, write, write_captions
from geodit.tasks import intents, prompts

IMAGES_AT_ONCE = {"cpu": 8, "mps": 32, "cuda": 128}
FULL = "the text filled its canvas and may be cut short; a greater length gives it more room"

T = TypeVar("T")
Results = Any
"""A Result for one image; a list of them for a list or a folder."""


def load(
    model: str | Path = DEFAULT_MODEL, *, device: str | None = None, precision: str | None = None
) -> "Model":
    """Load a bundled model by name, a checkpoint folder or a Hub id.

    Args:
        device: "cpu", "cuda", "cuda:N" or "mps"; by default the fastest that is here.
        precision: "fp32" or "bf16"; by default bf16 only where the hardware is fast at it.
    """
    where = choose_device(device)
    checkpoint = read_checkpoint(model, DTYPES[choose_precision(where, precision)])
    checkpoint.network.to(where)
    checkpoint.encoder.to(where)
    return Model(checkpoint)


class Model:
    """A path, a PIL image or an array gives a Result; a list or a folder gives a list."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.name, self.manifest, self._network = checkpoint.name, checkpoint.manifest, checkpoint.network
        self.device = next(checkpoint.network.parameters()).device
        self.precision = "bf16" if next(checkpoint.network.parameters()).dtype == torch.bfloat16 else "fp32"
        self.batch_size = IMAGES_AT_ONCE[self.device.type]
        self.eyes = Eyes(checkpoint.encoder)
        self._view = checkpoint.manifest.model.views[0]

    @torch.inference_mode()
    def caption(
        self, image: Images, box: Sequence[float] | None = None, **options: Unpack[Options]
    ) -> Results:
        """Describe an image, or the region ``box`` = (x1, y1, x2, y2) of it."""
        self.require("caption")
        decoding = resolve(self.manifest.defaults.caption, options)
        bbox = None if box is None else checked_box(box)

        def glance(scene: Scene) -> tuple[Result, Pixels]:
            blank, tile = _glance(self._view, bbox, scene)
            return replace(blank, prompt=self._caption_prompt(scene, bbox)), tile

        results = []
        for blanks, features in self._batches(each_scene(image, options, glance), self._view):
            texts = write_captions(self.checkpoint, features, [blank.prompt for blank in blanks], decoding)
            for blank, text in zip(blanks, texts, strict=True):
                results.append(_with_text(replace(blank, prompt=""), text, text.mean_confidence))
        return results if is_many(image) else results[0]

    @torch.inference_mode()
    def classify(
        self, image: Images, labels: Sequence[str] | None = None, **options: Unpack[Options]
    ) -> Results:
        """Name the scene, with one of the model's own labels or of ``labels``.

        If any of these is new to the model, SigLIP-2's text tower weighs them all, as ``method`` then says.
        """
        resolve(self.manifest.defaults.answer, options)
        if labels is None:
            self.require("classify")
        known = self.manifest.learned.scenes
        names = {prompts.scene_label(name): name for name in _names(labels, "label") or known}
        if len(names) < 2:
            raise GeoditError("classifying needs at least two different labels")
        method: Method = "core" if names.keys() <= set(known) else "text tower"
        whole = View(
            size=self.checkpoint.encoder.shape.image_size, layers=(), grid=1, pooled=True, normalise=False
        )
        results = []
        view = self._view if method == "core" else whole
        for blanks, features in self._batches(each_scene(image, options, partial(_glance, view, None)), view):
            if method == "core":
                chances = weigh(
                    self._network, self._prefix([prompts.CLASSIFY] * len(blanks), features), [*names]
                )
            else:
                chances = weigh_labels(self.manifest.model.encoder, features[:, 0], [*names])
            for blank, row in zip(blanks, chances.tolist(), strict=True):
                score, label = max(zip(row, names.values(), strict=True))
                results.append(
                    self._calibrated("classify", replace(blank, text=label, score=score, method=method))
                )
        return results if is_many(image) else results[0]

    @torch.inference_mode()
    def detect(
        self, image: Images, classes: Sequence[str] | None = None, **options: Unpack[Options]
    ) -> Results:
        """Find the objects of every class that the model knows, or of ``classes``, synonyms included."""
        self.require("detect")
        decoding = resolve(self.manifest.defaults.boxes, options)
        wanted = [read_class(self.checkpoint, name) for name in _names(classes, "class")]
        labels = wanted or self.manifest.learned.classes

        def one(scene: Scene) -> Result:
            found = find(self.checkpoint, self.eyes, scene, decoding)
            boxes = found.of(labels, self.min_score(options))
            score = mean(box.score for box in boxes) if boxes else chance_of_none(found.of(labels))
            return replace(_detected(scene, found), text=summarise(boxes), score=score, boxes=boxes)

        results = list(each_scene(image, options, one))
        return results if is_many(image) else results[0]

    @torch.inference_mode()
    def ground(self, image: Images, phrase: str | Sequence[str], **options: Unpack[Options]) -> Results:
        """Find what a phrase refers to. A list of phrases gives a list of results, image by image."""
        self.require("ground")
        decoding = resolve(self.manifest.defaults.boxes, options)
        choosing = resolve(self.manifest.defaults.answer, options)
        phrases = self._read_each(phrase, "phrase", read_class, options)
        # A stricter min_score must not change which object is the leftmost, so it applies after the choice.
        among_score = min(self.min_score(options), self.manifest.defaults.min_score)
        calibrated = partial(self.manifest.calibrated, "ground/detector")

        def one(scene: Scene) -> list[Result]:
            found = find(self.checkpoint, self.eyes, scene, decoding)
            blank, results = _detected(scene, found), []
            for text, label in phrases:
                meant = choose(self.checkpoint, text, found.of([label], among_score), blank.size, choosing)
                scored = (replace(box, score=calibrated(box.score)) for box in meant)
                boxes = tuple(box for box in scored if box.score >= (options.get("min_score") or 0))
                score = boxes[0].score if boxes else 0.0
                results.append(replace(blank, text=summarise(boxes), score=score, boxes=boxes, prompt=text))
            return results

        return _gather(each_scene(image, options, one) if phrases else (), image, phrase)

    @torch.inference_mode()
    def ask(self, image: Images, question: str | Sequence[str], **options: Unpack[Options]) -> Results:
        """Answer a question. A list of questions gives a list of results, for one pass of the encoder."""
        self.require("ask")
        decoding = resolve(self.manifest.defaults.answer, options)
        finding = resolve(self.manifest.defaults.boxes, options)
        questions = self._read_each(question, "question", read_question, options)
        seen = [text for text, (intent, _) in questions if intent == intents.LOOK]
        min_score = self.min_score(options)

        def one(scene: Scene) -> list[Result]:
            answers = dict(zip(seen, self._look(scene, seen, decoding), strict=True)) if seen else {}
            if len(seen) < len(questions):
                found = find(self.checkpoint, self.eyes, scene, finding)
                blank = _detected(scene, found)
                for text, (intent, label) in questions:
                    if intent != intents.LOOK:
                        answers[text] = self._from_boxes(blank, intent, label, found, min_score)
            return [self._calibrated("ask", replace(answers[text], prompt=text)) for text, _ in questions]

        return _gather(each_scene(image, options, one), image, question)

    def _caption_prompt(self, scene: Scene, bbox: BBox | None) -> str:
        """A region's description names an object, so a model with a detector must first see one there."""
        skills = self.manifest.learned.skills
        if bbox is None or "region" not in skills:
            return prompts.CAPTION
        if "detect" in skills and not frames_an_object(
            self.checkpoint, self.eyes, scene, clip_box(bbox, scene)
        ):
            return prompts.CAPTION
        return prompts.REGION

    def _from_boxes(
        self, blank: Result, intent: str, label: str, found: Detections, min_score: float
    ) -> Result:
        text, score = answer_from_boxes(intent, found.of([label]), min_score, blank.size)
        caveat = self.manifest.defaults.caveats.get(label)
        notes = (*blank.notes, caveat) if caveat else blank.notes
        return replace(blank, text=text, score=score, boxes=found.of([label], min_score), notes=notes)

    def _read_each(
        self, given: str | Sequence[str], what: str, read: Callable[[Checkpoint, str], T], options: Options
    ) -> list[tuple[str, T]]:
        """Each text and what it asks for. Of a list, those declined go to ``on_error`` if there is one."""
        understood = []
        for text in _texts(given, what):
            with handing_over(NotLearnedError, None if isinstance(given, str) else options.get("on_error")):
                understood.append((text, read(self.checkpoint, text)))
        return understood

    def _look(self, scene: Scene, questions: Sequence[str], decoding: Decoding) -> Iterator[Result]:
        blank, tile = _glance(self._view, None, scene)
        features = self.eyes([tile], self._view)
        prefix = self._prefix([prompts.QUESTION.format(question) for question in questions], features)
        for text in write(self.checkpoint, prefix, self.manifest.model.lengths.answer, decoding):
            yield _with_text(blank, text, text.probability)

    def _batches(
        self, glances: Iterator[tuple[Result, Pixels]], view: View
    ) -> Iterator[tuple[list[Result], Tensor]]:
        """Results with nothing in them yet, and their images' features."""
        while batch := list(islice(glances, self.batch_size)):
            yield [blank for blank, _ in batch], self.eyes([tile for _, tile in batch], view)

    def _prefix(self, texts: Sequence[str], features: Tensor) -> Prefix:
        return self._network.prefix(texts, self._network.projector(features).expand(len(texts), -1, -1))

    def _calibrated(self, task: str, result: Result) -> Result:
        return replace(result, score=self.manifest.calibrated(result.calibration_key(task), result.score))

    def min_score(self, options: Options) -> float:
        """The score below which a call with these options leaves boxes out."""
        given = options.get("min_score")
        return self.manifest.defaults.min_score if given is None else given

    def require(self, skill: Skill) -> None:
        """Raise NotLearnedError unless the model was trained for a task."""
        if skill not in self.manifest.learned.skills:
            tasks = ", ".join(self.manifest.learned.tasks)
            raise NotLearnedError(f"{self.name} was not trained to {skill}; it can {tasks}")


def _glance(view: View, bbox: BBox | None, scene: Scene) -> tuple[Result, Pixels]:
    tile = read_tile(scene, bbox and clip_box(bbox, scene), view)
    if tile is None:
        raise ImageError(
            f"{scene.name}: {'the box ' * bool(bbox)}is blank: it holds no data, or one colour only"
        )
    return Result(scene.name, (scene.width, scene.height), "", 0.0, region=bbox), tile


def _detected(scene: Scene, found: Detections) -> Result:
    return Result(scene.name, (scene.width, scene.height), "", 0.0, method="detector", notes=found.notes)


def _with_text(blank: Result, written: Written, score: float) -> Result:
    notes = (FULL,) if written.ending is None else ()
    return replace(blank, text=written.text, score=score, trace=written.trace, notes=notes)


def _texts(given: str | Sequence[str], what: str) -> list[str]:
    return [tidy(text, what) for text in (given if isinstance(given, list | tuple) else [given])]


def _names(given: Sequence[str] | None, what: str) -> list[str]:
    """Labels or classes from a list, or from a string with commas."""
    if given is None:
        return []
    if not (names := _texts(given.split(",") if isinstance(given, str) else list(given), what)):
        raise GeoditError(f"no {what} was given")
    return names


def _gather(results: Iterable[list[Result]], image: Images, text: str | Sequence[str]) -> Results:
    flat = [result for each in results for result in each]
    return flat[0] if isinstance(text, str) and not is_many(image) else flat
