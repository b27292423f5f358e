"""Detection and grounding on VHR-10, beside their floors, and the three box canvases side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import cast

import torch

from geodit.boxes import Box, areas
from geodit.datasets import Example
from geodit.evaluation.bootstrap import Bootstrap, Metric
from geodit.evaluation.running import Run, as_prediction, run_models
from geodit.evaluation.scorer import Prediction, score
from geodit.experiments.study import Study, Table, predict
from geodit.predict.choosing import choose
from geodit.predict.results import Result
from geodit.training.instructions import Expressions, Part, Wording
from geodit.training.instructions.relations import Relation, depth_of

EMPTY_SCENES = ("forest", "farmland", "beach", "chaparral")
DETECTION_COLUMNS = ("mAP@0.5", "mAP@0.5:0.95", "Duplicates")


def objects(study: Study) -> Iterator[Table]:
    """Detection by class, false boxes in empty scenes, and grounding."""
    model, examples = study.model, study.read("vhr10", "detect")
    default, every = run_models([(model, {}), (model, {"min_score": 0})], examples)
    rows = {
        "Default settings": score(examples, [*map(as_prediction, default)]),
        "Every box (min_score 0)": score(examples, [*map(as_prediction, every)]),
    }
    yield Table(f"VHR-10 {study.split}", (*DETECTION_COLUMNS, "Calibration error"), dict(rows))
    classes = model.manifest.learned.classes
    by_class = {label: {name: row[f"AP@0.5: {label}"] for name, row in rows.items()} for label in classes}
    yield Table("AP@0.5", [*rows], dict(by_class))

    empty = [
        Example(each.image, "detect")
        for each in study.read("ucm", "classify")
        if each.answers[0] in EMPTY_SCENES
    ]
    [found] = predict({"": (model, {})}, empty).values()
    counts = Bootstrap([each.image for each in empty], 1000, 0).mean([len(each.boxes) for each in found])
    column = "False boxes per 100 images"
    yield Table(
        f"UCM {study.split}", [column], {", ".join(EMPTY_SCENES): {column: Metric.from_samples(counts)}}
    )

    phrases, rng = study.read("vhr10", "ground"), Random(0)
    expressions = Expressions(classes, Wording(cast(Part, study.split)))
    reworded = [replace(example, prompt=expressions.rephrase(example, rng)) for example in phrases]
    [grounded] = predict({"": (model, {})}, phrases + reworded).values()
    detected, truth = _by_image(examples, default), {example.image: example.boxes for example in examples}
    ruled, guessed = [], []
    for example in phrases:
        (label, relation), result = expressions.data_phrases[example.prompt], detected[example.image]
        ruled.append(Prediction(boxes=_by_rule(relation, _of(result.boxes, label), result.size)))
        guessed.append(Prediction(boxes=(rng.choice(_of(truth[example.image], label)),)))
    rows = {
        "The data's wording": score(phrases, grounded[: len(phrases)]),
        "Wordings kept out of training": score(reworded, grounded[len(phrases) :]),
        "Our detections plus the rule": score(phrases, ruled),
        "A random true box of the right class": score(phrases, guessed),
    }
    yield Table(f"VHR-10 grounding, {study.split}", ("Acc@0.5", "Calibration error"), dict(rows))


@torch.inference_mode()
def canvases(study: Study) -> Iterator[Table]:
    """Each model's boxes. For grounding, the first model chooses among them."""
    models, examples, phrases = (
        [study.model, *study.others],
        study.read("vhr10", "detect"),
        study.read("vhr10", "ground"),
    )
    checkpoint = study.model.checkpoint
    meanings = Expressions(checkpoint.manifest.learned.classes, Wording("train")).data_phrases
    for model in models:
        model.require("detect")
        if (
            model.manifest.model.encoder == checkpoint.manifest.model.encoder
            and not model.checkpoint.own_encoder
        ):
            model.eyes = study.model.eyes
    runs: list[Run] = [(model, {"min_score": 0}) for model in models]
    table = Table(f"Canvas, VHR-10 {study.split}", (*DETECTION_COLUMNS, "Acc@0.5"))
    for model, results in zip(models, run_models(runs, examples), strict=True):
        detected, grounded = _by_image(examples, results), []
        for example in phrases:
            result = detected[example.image]
            among = [
                box
                for box in _of(result.boxes, meanings[example.prompt][0])
                if box.score >= model.min_score({})
            ]
            meant = choose(
                checkpoint, example.prompt, among, (0, 0, *result.size), checkpoint.manifest.defaults.answer
            )
            grounded.append(Prediction(boxes=meant))
        boxes = model.checkpoint.geodit.config.boxes
        name = f"{boxes and boxes.canvas} ({Path(model.name).name})"
        table.rows[name] = score(phrases, grounded) | score(examples, [*map(as_prediction, results)])
    yield table


def _by_image(examples: Sequence[Example], results: Sequence[Result | None]) -> dict[Path, Result]:
    return {example.image: result for example, result in zip(examples, results, strict=True) if result}


def _of(boxes: Sequence[Box], label: str) -> list[Box]:
    return [box for box in boxes if box.label == label]


def _by_rule(relation: Relation, boxes: Sequence[Box], size: tuple[int, int]) -> tuple[Box, ...]:
    """The boxes, which come best first, in the order in which they fit one of the data's relations."""

    def misfit(box: Box) -> float:
        x1, y1, x2, y2 = box.bbox
        if relation.family == "size":
            return float(areas(box.bbox)[0]) * (-1 if relation.where == "largest" else 1)
        return (
            depth_of((x1 + x2) / 2 / size[0], (y1 + y2) / 2 / size[1], relation.where)
            if relation.where
            else 0
        )

    return tuple(sorted(boxes, key=misfit))
