"""From a user's data to a model that has learned them."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any, cast

import torch
from safetensors.torch import save

from geodit.datasets import Example
from geodit.errors import CheckpointError, DataError, GeoditError, NotLearnedError
from geodit.evaluation.evaluate import evaluate
from geodit.evaluation.report import Report
from geodit.files import atomic
from geodit.imagery.fingerprint import fingerprint, fingerprint_table
from geodit.models.checkpoint import (
    DEFAULT_MODEL,
    MANIFEST,
    PROBE,
    Checkpoint,
    locate,
    read_checkpoint,
    read_manifest,
)
from geodit.models.manifest import Added, Expert, TrainingData
from geodit.models.shards import digest_of
from geodit.predict.model import Model
from geodit.progress import console
from geodit.tasks.names import words_of
from geodit.tasks.scales import Ground
from geodit.training.adapting import probe
from geodit.training.adapting.blocks import mostly_inside
from geodit.training.adapting.experts import expert_recipe
from geodit.training.adapting.from_layer import from_layer
from geodit.training.adapting.from_layout import from_layout
from geodit.training.adapting.holding_out import classes_in
from geodit.training.adapting.material import Cutter, Material, Request
from geodit.training.adapting.sizing import ground_for_scenes
from geodit.training.curriculum import Curriculum
from geodit.training.features import CachedFeatures
from geodit.training.run import LOCK, STATE, hold_folder, open_run
from geodit.training.team import Team
from geodit.training.trainer import Trainer

WORK, SCORES = "unfinished", "scores.json"
HEADLINES = ("Accuracy", "mAP@0.5", "AP@0.5", "Acc@0.5", "BLEU-4", "CIDEr")


def adapt(
    request: Request,
    out: Path,
    start: str | Path | None,
    steps: int | None,
    device: str | None,
    precision: str | None,
    overwrite: bool,
) -> Path:
    """Write a model into ``out`` that is the model ``start`` with what the data add."""
    if steps is not None and not (isinstance(steps, int) and steps > 0):
        raise GeoditError(f"--steps needs a positive whole number, not {steps!r}")
    start = start or DEFAULT_MODEL
    with Team.gather(device, precision) as team:
        if team.size > 1:
            raise GeoditError("your own data are learned in one process; start it without a launcher")
        with _workplace(out, overwrite) as work:
            console.print("Reading the data")
            cutter = Cutter(work / "pictures")
            materials = (
                [from_layer(request, cutter)] if request.annotations else from_layout(request, cutter, out)
            )
            model = read_checkpoint(start, torch.float32)
            for material in materials:
                _check(request, model, material, cutter)
            before = Model.read(start, device, precision)
            name = request.path.resolve().name
            teacher = Teacher(model, before, cutter, team, work, name, steps, precision, overwrite)
            scores = dict(map(teacher.teach, materials))
            with atomic(out / SCORES, overwrite=True) as scratch:
                scratch.write_text(json.dumps(scores, indent=1) + "\n", encoding="utf-8")
            for task in model.experts:
                for curve in (work / task).glob("loss.*"):
                    with atomic(out / task / curve.name, overwrite=True) as scratch:
                        shutil.copyfile(curve, scratch)
            _replace(out, model)
    return out


@contextmanager
def _workplace(out: Path, overwrite: bool) -> Iterator[Path]:
    """A folder for all that is only needed meanwhile. It stays after a failure if a run can go on from it."""
    existed, work = out.exists(), out / WORK
    if work.exists() and not (work / LOCK).exists() and (work.is_file() or any(work.iterdir())):
        raise GeoditError(f"{work}: is in the way, since training needs that name; choose another --out")
    if (out / MANIFEST).exists() and work.exists() and not overwrite:  # a replacement was interrupted
        raise GeoditError(f"{out}: holds a finished model; choose another folder or pass --overwrite")
    try:
        with hold_folder(out, overwrite, f"{WORK}/{LOCK}"):
            work.mkdir(exist_ok=True)
            (work / LOCK).touch()
            try:
                yield work
            except GeoditError:
                if not any(work.glob(f"*/{STATE}")):
                    shutil.rmtree(work)
                raise
            shutil.rmtree(work)
    finally:
        with suppress(OSError):
            if not existed and {path.name for path in out.iterdir()} <= {LOCK}:
                shutil.rmtree(out)


def _replace(out: Path, model: Checkpoint) -> None:
    """Save a model, and remove what an earlier one there had learned from other data."""
    earlier = Added()
    with suppress(CheckpointError):
        earlier = read_manifest(locate(out)).added
    model.save(out)
    for task in {*earlier.experts} - {*model.experts}:
        shutil.rmtree(out / task, ignore_errors=True)
    if earlier.scenes and model.probe is None:
        (out / PROBE).unlink(missing_ok=True)


def _check(request: Request, model: Checkpoint, material: Material, cutter: Cutter) -> None:
    """Fail before any training if the model can't learn the material, or none of it could be held out."""
    if model.geodit.config.backbone:
        raise GeoditError(f"{model.name}: is too large to tune without a recipe; start from geodit-8b-lora's")
    if material.task != "classify" and material.task not in model.manifest.learned.skills:
        raise NotLearnedError(f"{model.name} was not trained to {material.task}, so it can't be tuned to")
    if material.task in ("classify", "detect"):
        taught, held = (
            {label for each in part for label in classes_in(mostly_inside(each, cutter.sizes[each.image]))}
            for part in (material.train, material.val)
        )
        if not held or not held <= taught:
            raise DataError(
                f"{request.annotations or request.path}: has too few examples that lie apart to hold some "
                "out for validation; mark more of them, over a larger area or in more images"
            )


@dataclass(frozen=True)
class Teacher:
    """Adds one task after another to a ``model``. ``before`` is that model as it was, ready to run.

    ``precision`` is as the user gave it, so that the probe and the scores see what the user's calls will.
    """

    model: Checkpoint
    before: Model
    cutter: Cutter
    team: Team
    work: Path
    name: str
    steps: int | None
    precision: str | None
    overwrite: bool

    def teach(self, material: Material) -> tuple[str, dict[str, Any]]:
        """Learn a task, and print and give its reports on the held-out examples, before and after."""
        counts = [len({example.image for example in part}) for part in (material.train, material.val)]
        classes = sorted({label for example in material.train for label in classes_in(example)})
        listed = f": {', '.join(classes)}" if classes else ""
        console.print(
            f"Learning to {material.task} from {counts[0]} images, with {counts[1]} held out{listed}"
        )
        added = self.model.manifest.added
        if material.task in (*added.experts, *["classify"] * bool(added.scenes)):
            console.print(f"This replaces what {self.model.name} was taught earlier for that task")
        whole = [mostly_inside(example, self.cutter.sizes[example.image]) for example in material.val]
        scored, before = material.scored or whole, None
        gsds = {self.cutter.gsds[example.image] for example in scored}  # cut pictures don't record theirs
        with suppress(GeoditError):  # it can't do the task at all
            before = evaluate(self.before, scored, gsd=gsds.pop() if len(gsds) == 1 else None)
        if material.task == "classify":
            after = self._scenes(material, classes)
        else:
            self._tune(material, whole)
            after = self._scores(scored)
        _print_scores(before, after)
        self._record(material)
        return after.task, {"before": before and before.model_dump(), "after": after.model_dump()}

    def _scenes(self, material: Material, labels: list[str]) -> Report:
        """The scores are those of a probe that lacks the held-out images. The final one has them too."""
        encoder, examples = self.before.checkpoint.siglip, material.train + material.val
        view, count = probe.probe_view(encoder), len(material.train)
        data = probe.Encoded.of(examples, labels, CachedFeatures(encoder, self.work / "features"), view)
        ridge, sharpness = probe.choose_fit(data[:count], data[count:])
        self.model.probe = sharpness * probe.fit(data[:count], ridge)
        side = round(median(max(self.cutter.sizes[example.image]) for example in examples))
        self._add(
            scenes=tuple(labels),
            view=view,
            side=side,
            ground=ground_for_scenes(examples, self.cutter, Ground()),
        )
        report = self._scores(material.val)
        self.model.probe = sharpness * probe.fit(data, ridge)
        self._add()
        return report

    def _tune(self, material: Material, whole: list[Example]) -> None:
        task = cast(Expert, material.task)
        recipe = expert_recipe(self.model, material, self.cutter, self.name, self.steps)
        curriculum = Curriculum(
            recipe, self.work, {"train": material.train, "val": material.val, "whole": whole}
        )
        identity = {"model to start from": digest_of(self.model.modules().state_dict().values())}
        trainer = Trainer(curriculum, self.team, self.model, self.work / "features", identity)
        with open_run(self.work / task, overwrite=True, team=self.team) as run:
            expert = trainer.complete(run, self.overwrite)
        expert.network.half().float()  # as it will be stored
        self.model.experts[task] = replace(expert, rarity=expert.rarity.half().float(), own_encoder=False)
        own: dict[str, Any] = {"classes": curriculum.classes} if task == "detect" else {}
        if task == "ask":
            own["words"] = tuple(sorted(words_of(each.prompt for each in material.train + material.val)))
        self._add(**own)

    def _add(self, **fields: Any) -> None:
        model = self.model
        digest = hashlib.sha256(b"" if model.probe is None else model.probe.numpy().tobytes())
        for _, expert in sorted(model.experts.items()):
            digest.update(expert.manifest.model_dump_json().encode() + save(expert.network.state_dict()))
        fields |= {"experts": tuple(sorted(model.experts)), "digest": digest.hexdigest()[:16]}
        added, learned = model.manifest.added.model_copy(update=fields), model.manifest.learned
        skills = tuple(sorted({*learned.skills, *["classify"] * bool(added.scenes)}))
        update = {"added": added, "learned": learned.model_copy(update={"skills": skills})}
        model.manifest = model.manifest.model_copy(update=update)

    def _scores(self, examples: list[Example]) -> Report:
        """Of the model as its user will load it."""
        self.model.save(self.work / "model")
        loaded = Model.read(self.work / "model", str(self.team.device), self.precision)
        return evaluate(loaded, examples).model_copy(update={"model": self.work.parent.name})

    def _record(self, material: Material) -> None:
        """Note the data in the manifest, and their fingerprints for the check on leaks."""
        examples = material.train + material.val * (material.task == "classify")
        images, model = dict.fromkeys(example.image for example in examples), self.model
        model.seen = torch.cat([model.seen, torch.from_numpy(fingerprint_table(map(fingerprint, images)))])
        entry = TrainingData(name=self.name, lessons=material.task, split=None, images=len(images), credit="")
        training = model.manifest.training.model_copy(update={"data": (*model.manifest.training.data, entry)})
        model.manifest = model.manifest.model_copy(update={"training": training})


def _print_scores(before: Report | None, after: Report) -> None:
    def cell(report: Report | None, name: str) -> str:
        if report is None or (metric := report.metrics.get(name)) is None:
            return "declined" if report is None else "-"
        return f"{metric.value:.1f}" + (
            "" if metric.low is None else f" [{metric.low:.1f}, {metric.high:.1f}]"
        )

    names = [name for name in after.metrics if name.partition(": ")[0] in HEADLINES]
    rows = [(f"On {after.examples} held-out examples", "before", "after")]
    rows += [(name, cell(before, name), cell(after, name)) for name in names]
    widths = [max(len(row[column]) for row in rows) for column in (0, 1)]
    for name, old, new in rows:
        console.print(f"{name:{widths[0]}}  {old:{widths[1]}}  {new}")
    if before and after.metrics[names[0]].value < before.metrics[names[0]].value:
        console.print("The starting model does better on these; more or cleaner examples may help")
