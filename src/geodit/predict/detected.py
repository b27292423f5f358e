"""Results that follow from the detector's boxes."""

from collections.abc import Sequence
from dataclasses import replace

from geodit.imagery import Scene
from geodit.imagery.area import Area
from geodit.predict.counting import answer_from_boxes
from geodit.predict.finding import Detections, defaults_for, find, require_detail
from geodit.predict.loading import Loaded
from geodit.predict.looking import calibrated
from geodit.predict.options import Options
from geodit.predict.results import Result


def find_all(model: Loaded, scene: Scene, area: Area, labels: Sequence[str], options: Options) -> Detections:
    """Like ``find``, but a class that the pixels are too coarse for is declined."""
    require_detail(model, scene, labels)
    return find(model, scene, area, labels, options)


def detected(scene: Scene, area: Area, found: Detections) -> Result:
    """A result with no boxes in it yet."""
    return replace(Result.about(scene, area), method="detector", notes=found.notes, skipped=found.skipped)


def notes_on(model: Loaded, found: Detections, label: str) -> tuple[str, ...]:
    return (*found.notes, *filter(None, [defaults_for(model, label).caveats.get(label)]))


def count(
    model: Loaded,
    scene: Scene,
    area: Area,
    questions: dict[str, tuple[str, str]],
    min_score: float,
    options: Options,
) -> dict[str, Result]:
    """The answers to questions with their intent and class."""
    found = find_all(model, scene, area, [label for _, label in questions.values()], options)
    blank, answers = detected(scene, area, found), {}
    for question, (intent, label) in questions.items():
        text, score = answer_from_boxes(intent, found.of([label]), min_score, area.bbox)
        boxes, notes = found.of([label], min_score), notes_on(model, found, label)
        result = replace(blank, text=text, score=score, boxes=boxes, notes=notes)
        answers[question] = calibrated(model.checkpoint, "ask", result)
    return answers
