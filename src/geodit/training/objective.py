"""Lessons to losses."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from geodit.models.canvases.geometry import Objects
from geodit.models.checkpoint import Checkpoint
from geodit.models.geodit import GeoDiT
from geodit.models.jumbling import jumbled
from geodit.training.features import Features
from geodit.training.lessons import ChoiceLesson, Lesson, TextLesson, WindowLesson, canvas_of
from geodit.training.schedule import Stage

LONGEST_ANSWER = 256
"""In tokens."""


class Objective(nn.Module):
    """Each source's mean loss. Lessons for the same canvas share a batch, whatever their source."""

    def __init__(self, checkpoint: Checkpoint, features: Features, stage: Stage) -> None:
        super().__init__()
        self.network = checkpoint.network
        self.encoder = checkpoint.encoder if "encoder" in stage.train else None
        self.classes = checkpoint.manifest.learned.classes
        self.features, self.stage = features, stage

    def forward(self, lessons: Mapping[str, Sequence[Lesson]]) -> dict[str, Tensor]:
        groups: dict[Any, list[tuple[str, Any]]] = defaultdict(list)
        for name, drawn in lessons.items():
            for lesson in drawn:
                groups[canvas_of(lesson)].append((name, lesson))
        methods = {TextLesson: self._text, WindowLesson: self._windows, ChoiceLesson: self._choices}
        losses = defaultdict(list)
        for (kind, *_), group in groups.items():
            each = methods[kind]([lesson for _, lesson in group])  # type: ignore[operator]
            for (name, _), loss in zip(group, each, strict=True):
                losses[name].append(loss)
        return {name: torch.stack(losses[name]).mean() for name in lessons}

    @property
    def _device(self) -> torch.device:
        return self.network.projector.centre.device

    @property
    def _dropout(self) -> float:
        return self.stage.feature_dropout * self.training

    @property
    def _noise(self) -> float:
        return self.stage.word_noise * self.training

    def _text(self, lessons: Sequence[TextLesson]) -> Tensor:
        network, visual = self.network, None
        if crops := [lesson.crop for lesson in lessons if lesson.crop]:
            features = jumbled(
                self.features(crops, network.config.views[0]), self.stage.jumble * self.training
            )
            visual = network.projector(features, self._dropout)
        counts = torch.tensor([len(lesson.answers) for lesson in lessons], device=self._device)
        owners = torch.repeat_interleave(counts)
        answers = [answer for lesson in lessons for answer in lesson.answers]
        length = max(lesson.length for lesson in lessons)
        if lessons[0].elastic:
            longest = max(len(network.vocabulary.encode(answer)) for answer in answers)
            length = max(length, min(longest + 1, LONGEST_ANSWER))
        targets = network.vocabulary.canvas(answers, length).to(self._device)
        blank = torch.tensor([float(lesson.blank) for lesson in lessons for _ in lesson.answers])
        if isinstance(network, GeoDiT):
            prefix = network.prefix([lesson.prompt for lesson in lessons], visual, self._noise)
            rows = network.text.loss(network.core, prefix, owners, targets, self.stage.weighted, blank)
        else:
            assert visual is not None
            rows = network.loss(visual, owners, targets, blank)
        return rows.new_zeros(len(lessons)).index_add(0, owners, rows) / counts

    def _windows(self, lessons: Sequence[WindowLesson]) -> Tensor:
        assert isinstance(self.network, GeoDiT)
        detector = self.network.detector
        assert detector is not None
        features = self.features([lesson.crop for lesson in lessons], detector.projector.config.view)
        # Each row is a box, its class, and 1 if it is clear or 2 if doubtful; padding is all zeros.
        rows = [
            [[*box.bbox, self.classes.index(box.label), 1] for box in lesson.boxes]
            + [[*box.bbox, self.classes.index(box.label), 2] for box in lesson.doubtful]
            for lesson in lessons
        ]
        table = self._padded([row or [[0.0] * 6] for row in rows])
        annotated = self._padded(
            [[label not in each.unlabelled for label in self.classes] for each in lessons]
        )
        truth = Objects(
            table[..., :4], table[..., 4].long(), table[..., 5] > 0, table[..., 5] > 1, annotated > 0
        )
        return detector.loss(self.network.core, features, truth, self._dropout, self.stage.weighted)

    def _choices(self, lessons: Sequence[ChoiceLesson]) -> Tensor:
        assert isinstance(self.network, GeoDiT) and self.network.choice is not None
        table = self._padded(
            [[[*bbox, 1, i in each.meant] for i, bbox in enumerate(each.bboxes)] for each in lessons]
        )
        prefix = self.network.prefix([lesson.prompt for lesson in lessons], noise=self._noise)
        return self.network.choice.loss(
            self.network.core, prefix, table[..., :4], table[..., 4] > 0, table[..., 5] > 0
        )

    def _padded(self, rows: Sequence[Sequence[Any]]) -> Tensor:
        return pad_sequence([torch.tensor(row, dtype=torch.float32) for row in rows], batch_first=True).to(
            self._device
        )
