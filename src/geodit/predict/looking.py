"""What the model says of a whole image, a region or a cell: a caption, a label or an answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import torch
from torch import Tensor

from geodit.boxes import BBox
from geodit.diffusion.decoding import Decoding
from geodit.errors import GeoditError, ImageError, NotLearnedError
from geodit.imagery import Scene
from geodit.imagery.area import Area
from geodit.imagery.gaps import fill_gaps
from geodit.models.checkpoint import Checkpoint
from geodit.models.core import Prefix
from geodit.models.siglip import View
from geodit.predict.eyes import Pixels, read_tile
from geodit.predict.familiarity import UNFAMILIAR, UNUSUAL, doubted, familiarity
from geodit.predict.reading import answerer
from geodit.predict.results import Method, Result
from geodit.predict.tower import label_logits, weigh_labels
from geodit.predict.writing import Written, captioner, weigh, write, write_captions
from geodit.tasks import prompts
from geodit.tasks.scales import Ground

FULL = "the text filled its canvas and may be cut short; a greater length gives it more room"
SHORTEST_SIDE, MOST_OBLONG = 8, 10
NOTHING = Result("", (0, 0), "", 0.0)


class Look(Protocol):
    """One way of putting images into words."""

    def view(self, checkpoint: Checkpoint) -> View: ...

    def ground(self, checkpoint: Checkpoint) -> Ground:
        """The sizes on the ground that it learned from."""

    def __call__(self, checkpoint: Checkpoint, features: Tensor) -> list[Result]:
        """For each image's features [B, N, channels], a result that doesn't name its image yet."""


class _ByCore:
    def view(self, checkpoint: Checkpoint) -> View:
        return checkpoint.manifest.model.views[0]

    def ground(self, checkpoint: Checkpoint) -> Ground:
        return checkpoint.manifest.defaults.ground


@dataclass(frozen=True)
class Captioning(_ByCore):
    """``asked`` holds a prompt for each image; by default, all are described as scenes."""

    decoding: Decoding
    asked: tuple[str, ...] = ()

    def ground(self, checkpoint: Checkpoint) -> Ground:
        return super().ground(checkpoint.experts.get("caption", checkpoint))

    def __call__(self, checkpoint: Checkpoint, features: Tensor) -> list[Result]:
        asked = self.asked or [prompts.CAPTION] * len(features)
        # An expert has no landmarks, so it takes care with every image and doubts none.
        by_expert = torch.tensor([captioner(checkpoint, prompt) is not checkpoint for prompt in asked])
        known = familiarity(checkpoint, features).masked_fill(by_expert, 1)
        texts = write_captions(checkpoint, features, asked, self.decoding, (known < UNUSUAL) | by_expert)
        return doubted([_said(text, text.mean_confidence) for text in texts], known)


@dataclass(frozen=True)
class Asking(_ByCore):
    """Each question about each image, image by image."""

    questions: tuple[str, ...]
    decoding: Decoding

    def ground(self, checkpoint: Checkpoint) -> Ground:
        own = all(answerer(checkpoint, question) is not checkpoint for question in self.questions)
        return super().ground(checkpoint.experts.get("ask", checkpoint) if own else checkpoint)

    def __call__(self, checkpoint: Checkpoint, features: Tensor) -> list[Result]:
        first, *others = (answerer(checkpoint, question) for question in self.questions)
        if any(other is not first for other in others):
            each = [replace(self, questions=(question,))(checkpoint, features) for question in self.questions]
            return [result for of_image in zip(*each, strict=True) for result in of_image]
        checkpoint = first
        asked = [prompts.QUESTION.format(question) for question in self.questions] * len(features)
        length = checkpoint.geodit.config.lengths.answer
        texts = write(checkpoint, _prefix(checkpoint, asked, features), length, self.decoding)
        results = [calibrated(checkpoint, "ask", _said(text, text.probability)) for text in texts]
        return doubted(results, familiarity(checkpoint, features))


@dataclass(frozen=True)
class Classifying(_ByCore):
    """``labels`` as the user wrote them, by the model's spelling, and what weighs them."""

    labels: dict[str, str]
    method: Method

    @classmethod
    def among(cls, checkpoint: Checkpoint, names: Sequence[str]) -> Self:
        added, known = checkpoint.manifest.added.scenes, checkpoint.manifest.learned.scenes
        labels = {prompts.scene_label(name): name for name in names or added or known}
        if len(labels) < 2:
            raise GeoditError("classifying needs at least two different labels")
        if labels.keys() <= {*map(prompts.scene_label, added)}:
            return cls(labels, "probe")
        return cls(labels, "core" if labels.keys() <= {*known} else "text tower")

    def view(self, checkpoint: Checkpoint) -> View:
        if self.method == "text tower":
            size = checkpoint.siglip.shape.image_size
            return View(size=size, layers=(), grid=1, pooled=True, normalise=False)
        return (self.method == "probe" and checkpoint.manifest.added.view) or super().view(checkpoint)

    def ground(self, checkpoint: Checkpoint) -> Ground:
        if self.method == "core":
            return super().ground(checkpoint)
        return checkpoint.manifest.added.ground if self.method == "probe" else Ground()

    def __call__(self, checkpoint: Checkpoint, features: Tensor) -> list[Result]:
        if self.method == "core":
            known = familiarity(checkpoint, features)
            chances = self._by_core(checkpoint, features, known < UNFAMILIAR)
            return doubted(self._best(checkpoint, chances), known)
        if self.method == "text tower":
            chances = weigh_labels(checkpoint.manifest.model.encoder, features[:, 0], [*self.labels])
        else:
            assert checkpoint.probe is not None
            own = [*map(prompts.scene_label, checkpoint.manifest.added.scenes)]
            rows = checkpoint.probe[[*map(own.index, self.labels)]]
            chances = (features[:, 0].float().cpu() @ rows[:, :-1].T + rows[:, -1]).softmax(dim=1)
        return self._best(checkpoint, chances)

    def _by_core(self, checkpoint: Checkpoint, features: Tensor, strange: Tensor) -> Tensor:
        """The text tower has a vote on the ``strange`` images, since it knows far more imagery."""
        prefix = _prefix(checkpoint, [prompts.CLASSIFY] * len(features), features)
        chances, meanings = weigh(checkpoint.geodit, prefix, [*self.labels]).cpu(), checkpoint.tables.meanings
        if meanings is None or not strange.any():
            return chances
        own = meanings[[*map(checkpoint.manifest.learned.scenes.index, self.labels)]]
        votes = label_logits(features[:, 0, -own.size(1) :], own)
        return (chances.log() + votes).softmax(dim=1).where(strange[:, None], chances)

    def _best(self, checkpoint: Checkpoint, chances: Tensor) -> list[Result]:
        blank = replace(NOTHING, method=self.method)
        best = (max(zip(row, self.labels.values(), strict=True)) for row in chances.tolist())
        return [calibrated(checkpoint, "classify", replace(blank, text=text, score=p)) for p, text in best]


def seen_whole(checkpoint: Checkpoint, look: Look, scene: Scene, area: Area) -> tuple[Result, Pixels]:
    """A result with nothing in it yet, and an area's pixels; an error if they are nothing to go by."""
    x1, y1, x2, y2 = area.bbox
    check_scale(checkpoint, look, scene, (x2 - x1, y2 - y1), "use map, or pass --aoi or --box")
    if not area.is_part:
        _refuse_slivers(scene)
    tile = glance(scene, area.bbox, look.view(checkpoint))
    if tile is None:
        raise ImageError(
            f"{scene.name}: {'the box ' * area.is_part}is blank: it holds no data, or one colour only"
        )
    return Result.about(scene, area), tile


def glance(scene: Scene, bbox: BBox | None, view: View, least: float = 0) -> Pixels | None:
    """A region at the view's size, or None if no more than the share ``least`` of it holds data.

    A raster's gaps are filled, since the model would take them for water.
    """
    tile = read_tile(scene, bbox, view)
    if tile is None or scene.georeference is None:
        return tile
    return fill_gaps(tile) if tile.any(axis=2).mean() > least else None


def check_scale(checkpoint: Checkpoint, look: Look, scene: Scene, size: Sequence[float], remedy: str) -> None:
    """Decline a view of ``size`` pixels that is coarser or wider than any that the model learned from."""
    ground, start = look.ground(checkpoint), f"{scene.name}: {checkpoint.name} learned from"
    if scene.spacing is None or scene.gsd is None:
        return
    if ground.coarsest_scene and scene.gsd > ground.coarsest_scene:
        raise NotLearnedError(
            f"{start} pixels finer than {ground.coarsest_scene:g} m, and these are {scene.gsd:g} m; "
            "pass classify --labels to use the text tower, or --gsd if the georeferencing is wrong"
        )
    metres = max(size[0] * scene.spacing[0], size[1] * scene.spacing[1])
    if ground.widest_scene and metres > ground.widest_scene:
        raise NotLearnedError(
            f"{start} scenes up to {ground.widest_scene:,.0f} m wide, not {metres:,.0f} m; {remedy}"
        )


def calibrated(checkpoint: Checkpoint, task: str, result: Result) -> Result:
    return replace(result, score=checkpoint.manifest.calibrated(result.calibration_key(task), result.score))


def _refuse_slivers(scene: Scene) -> None:
    """A whole image is resized to a square, which leaves nothing true of a sliver."""
    start = f"{scene.name}: at {scene.width} x {scene.height} pixels it is"
    if min(scene.size) < SHORTEST_SIDE:
        raise ImageError(f"{start} too small to describe; each side needs {SHORTEST_SIDE}")
    if max(scene.size) > MOST_OBLONG * min(scene.size):
        raise ImageError(f"{start} too long and thin to describe as one scene; use map, or pass --box")


def _prefix(checkpoint: Checkpoint, texts: Sequence[str], features: Tensor) -> Prefix:
    network = checkpoint.geodit
    return network.prefix(
        texts, network.projector(features).repeat_interleave(len(texts) // len(features), 0)
    )


def _said(written: Written, score: float) -> Result:
    notes = (FULL,) if written.ending is None else ()
    return replace(NOTHING, text=written.text, score=score, trace=written.trace, notes=notes)
