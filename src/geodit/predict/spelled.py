"""Grounding and detection as the paper does them: the core writes boxes as text, for the image as a whole."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import mean
from typing import Any

from geodit.imagery import Scene
from geodit.imagery.area import Area
from geodit.predict.finding import summarise
from geodit.predict.inputs import Images, each_scene, gather, is_many
from geodit.predict.loading import Loaded
from geodit.predict.looking import Captioning, seen_whole
from geodit.predict.options import Options, resolve
from geodit.predict.reading import read_class, read_each
from geodit.predict.results import Result
from geodit.predict.writing import write
from geodit.tasks import prompts
from geodit.tasks.coordinates import read_boxes

FULL = "the boxes filled their canvas, so some may be missing; a greater length gives them more room"


def ground_in_text(model: Loaded, image: Images, phrase: str | Sequence[str], options: Options) -> Any:
    """Each phrase labels its own boxes."""
    phrases = [text for text, _ in read_each(model.checkpoint, phrase, "phrase", lambda *_: None, None)]
    asked, length = [*map(prompts.PHRASE.format, phrases)], model.manifest.model.lengths.answer

    def one(scene: Scene, area: Area) -> list[Result]:
        results = []
        for text, result in zip(phrases, _written(model, scene, area, asked, length, options), strict=True):
            boxes = tuple(replace(box, label=text) for box in result.boxes)
            results.append(_summarised(replace(result, boxes=boxes, prompt=text)))
        return results

    return gather(each_scene(image, options, one) if phrases else (), image, phrase)


def detect_in_text(model: Loaded, image: Images, classes: Sequence[str], options: Options) -> Any:
    """All that the core lists of the classes that it learned, or of ``classes``."""
    wanted = [read_class(model.checkpoint, name) for name in classes] or model.manifest.classes
    labels, length = {each.lower(): each for each in wanted}, model.manifest.model.lengths.detection

    def one(scene: Scene, area: Area) -> Result:
        [result] = _written(model, scene, area, [prompts.DETECT], length, options)
        boxes = (
            replace(box, label=labels[key]) for box in result.boxes if (key := box.label.lower()) in labels
        )
        return _summarised(replace(result, boxes=tuple(boxes)))

    results = list(each_scene(image, options, one))
    return results if is_many(image) else results[0]


def _written(
    model: Loaded, scene: Scene, area: Area, asked: Sequence[str], length: int, options: Options
) -> list[Result]:
    checkpoint, network = model.checkpoint, model.checkpoint.geodit
    decoding = resolve(model.manifest.defaults.boxes, options)
    blank, tile = seen_whole(checkpoint, look := Captioning(decoding), scene, area)
    visual = network.projector(model.eyes([tile], look.view(checkpoint))).expand(len(asked), -1, -1)
    results = []
    for text in write(checkpoint, network.prefix(asked, visual), length, decoding):
        boxes = read_boxes([(token.text, token.confidence) for token in text.trace], area.bbox)
        kept = sorted(
            (b for b in boxes if b.score >= (options.get("min_score") or 0)), key=lambda b: -b.score
        )
        results.append(replace(blank, boxes=tuple(kept), notes=(FULL,) * (text.ending is None)))
    return results


def _summarised(result: Result) -> Result:
    score = mean(box.score for box in result.boxes) if result.boxes else 0.0
    return replace(result, text=summarise(result.boxes), score=score)
