"""A step's lessons, cut into passes. The cut ignores how many processes there are, so the weights do too."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from geodit.training.lessons import Lesson, TextLesson, canvas_of

Lessons = Mapping[str, Sequence[Lesson]]
"""By their source."""


@dataclass(frozen=True)
class Pass:
    """One forward and backward pass. Unless it ``counts``, it only keeps a process in step."""

    number: int
    lessons: Lessons
    counts: bool = True


def share_out(lessons: Lessons, most: int | None, processes: int) -> list[list[Pass]]:
    """Rounds of a pass for each process, with ``most`` lessons each; without a limit, one pass of all.

    The passes of a round run the same modules in the same order, as sharded weights need. Those without
    images come first, since they may have nothing to train, and the last round must exchange gradients.
    """
    if most is None:
        return [[Pass(0, lessons)]]
    canvases: dict[tuple[object, ...], list[tuple[str, Lesson]]] = defaultdict(list)
    for name, drawn in lessons.items():
        for lesson in drawn:
            canvases[canvas_of(lesson)].append((name, lesson))
    kinds: dict[tuple[bool, bool], list[Pass]] = defaultdict(list)
    for number, part in enumerate(part for alike in canvases.values() for part in _cut(alike, most)):
        first = next(iter(part.values()))[0]
        kinds[getattr(first, "crop", None) is not None, isinstance(first, TextLesson)].append(
            Pass(number, part)
        )
    rounds = [
        kinds[kind][start : start + processes]
        for kind in sorted(kinds)
        for start in range(0, len(kinds[kind]), processes)
    ]
    return [
        each + [Pass(each[0].number, each[0].lessons, False)] * (processes - len(each)) for each in rounds
    ]


def _cut(lessons: Sequence[tuple[str, Lesson]], most: int) -> Iterator[Lessons]:
    for start in range(0, len(lessons), most):
        part = defaultdict(list)
        for name, lesson in lessons[start : start + most]:
            part[name].append(lesson)
        yield dict(part)
