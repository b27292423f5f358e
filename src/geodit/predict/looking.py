"""What the model says of a whole image, a region or a cell: a caption, a label or an answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

from torch import Tensor

from geodit.boxes import BBox
from geodit.diffusion.decoding import Decoding
from geodit.errors import GeoditError, NotLearnedError
from geodit.imagery import Scene
from geodit.imagery.gaps import fill_gaps
from geodit.models.checkpoint import Checkpoint
from geodit.models.core import Prefix
from geodit.models.siglip import View
from geodit.predict.eyes import Pixels, read_tile
from geodit.predict.results import Result
from geodit.predict.tower import weigh_labels
from geodit.predict.writing import Written, weigh, write, write_captions
from geodit.tasks import prompts

FULL = "the text filled its canvas and may be cut short; a greater length gives it more room"
NOTHING = Result("", (0, 0), "", 0.0)


class Look(Protocol):
    """One way of putting images into words."""

    def view(self, checkpoint: Checkpoint) -> View: ...

    def __call__(self, checkpoint: Checkpoint, features: Tensor) -> list[Result]:
        """For each image's features [B, N, channels], a result that doesn't name its image yet."""


class _ByCore:
    def view(self, checkpoint: Checkpoint) -> View:
        return checkpoint.manifest.model.views[0]


@dataclass(frozen=True)
class Captioning(_ByCore):
    """``asked`` holds a prompt for each image; by default, all are described as scenes."""

    decoding: Decoding
    asked: tuple[str, ...] = ()

    def __call__(self, checkpoint: Checkpoint, features: Tensor) -> list[Result]:
        asked = self.asked or [prompts.CAPTION] * len(features)
        texts = write_captions(checkpoint, features, asked, self.decoding)
        return [_said(text, text.mean_confidence) for text in texts]


@dataclass(frozen=True)
class Asking(_ByCore):
    """Each question about each image, image by image."""

    questions: tuple[str, ...]
    decoding: Decoding

    def __call__(self, checkpoint: Checkpoint, features: Tensor) -> list[Result]:
        asked = [prompts.QUESTION.format(question) for question in self.questions] * len(features)
        length = checkpoint.geodit.config.lengths.answer
        texts = write(checkpoint, _prefix(checkpoint, asked, features), length, self.decoding)
        return [calibrated(checkpoint, "ask", _said(text, text.probability)) for text in texts]


@dataclass(frozen=True)
class Classifying(_ByCore):
    """``labels`` as the user wrote them, by the model's spelling. With ``tower``, some are new to it."""

    labels: dict[str, str]
    tower: bool

    @classmethod
    def among(cls, checkpoint: Checkpoint, names: Sequence[str]) -> Self:
        known = checkpoint.manifest.learned.scenes
        labels = {prompts.scene_label(name): name for name in names or known}
        if len(labels) < 2:
            raise GeoditError("classifying needs at least two different labels")
        return cls(labels, tower=not labels.keys() <= set(known))

    def view(self, checkpoint: Checkpoint) -> View:
        if not self.tower:
            return super().view(checkpoint)
        return View(size=checkpoint.siglip.shape.image_size, layers=(), grid=1, pooled=True, normalise=False)

    def __call__(self, checkpoint: Checkpoint, features: Tensor) -> list[Result]:
        if self.tower:
            chances = weigh_labels(checkpoint.manifest.model.encoder, features[:, 0], [*self.labels])
        else:
            prefix = _prefix(checkpoint, [prompts.CLASSIFY] * len(features), features)
            chances = weigh(checkpoint.geodit, prefix, [*self.labels])
        blank = replace(NOTHING, method="text tower" if self.tower else "core")
        best = (max(zip(row, self.labels.values(), strict=True)) for row in chances.tolist())
        return [calibrated(checkpoint, "classify", replace(blank, text=text, score=p)) for p, text in best]


def glance(scene: Scene, bbox: BBox | None, view: View, least: float = 0) -> Pixels | None:
    """A region at the view's size, or None if no more than the share ``least`` of it holds data.

    A raster's gaps are filled, since the model would take them for water.
    """
    tile = read_tile(scene, bbox, view)
    if tile is None or scene.georeference is None:
        return tile
    return fill_gaps(tile) if tile.any(axis=2).mean() > least else None


def check_scale(checkpoint: Checkpoint, scene: Scene, size: Sequence[float], remedy: str) -> None:
    """Decline a view of ``size`` pixels that is coarser or wider than any that the model learned from."""
    ground, start = checkpoint.manifest.defaults.ground, f"{scene.name}: {checkpoint.name} learned from"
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


def _prefix(checkpoint: Checkpoint, texts: Sequence[str], features: Tensor) -> Prefix:
    network = checkpoint.geodit
    return network.prefix(
        texts, network.projector(features).repeat_interleave(len(texts) // len(features), 0)
    )


def _said(written: Written, score: float) -> Result:
    notes = (FULL,) if written.ending is None else ()
    return replace(NOTHING, text=written.text, score=score, trace=written.trace, notes=notes)
