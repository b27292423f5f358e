"""Which examples are held out, and whether there are enough."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from random import Random

from geodit.datasets import Example, Task
from geodit.errors import DataError
from geodit.training.adapting.material import Material

SHARE, MOST = 0.2, 200
"""Of the images, these are held out."""
FEWEST_SCENES, FEWEST_OBJECTS, FEWEST_IMAGES = 4, 5, 8
"""For a class of scenes, a class of objects, and captions or questions."""


def classes_in(example: Example) -> list[str]:
    return [example.answers[0]] if example.task == "classify" else [box.label for box in example.boxes]


def require_enough(
    name: object, task: Task, examples: Sequence[Example], declared: Collection[str] = ()
) -> None:
    """Fail unless every class, those ``declared`` too, has enough examples to learn from and to hold out."""
    counts = Counter(dict.fromkeys(declared, 0))
    counts.update(label for example in examples for label in classes_in(example))
    if task in ("caption", "ask"):
        if (images := len({example.image for example in examples})) < FEWEST_IMAGES:
            raise DataError(
                f"{name}: has too few images to learn to {task}: {images}, and {FEWEST_IMAGES} are needed"
            )
        return
    fewest, things = (FEWEST_SCENES, "images") if task == "classify" else (FEWEST_OBJECTS, "objects")
    if empty := sorted(label for label, count in counts.items() if not count):
        raise DataError(
            f"{name}: the class {empty[0]!r} is empty; give it {fewest} {things} or more, or remove it"
        )
    if task == "classify" and len(counts) < 2:
        raise DataError(f"{name}: has the one class {min(counts)!r}, and classifying needs two or more")
    if not counts:
        raise DataError(f"{name}: has no objects to learn from")
    if rare := [f"{label!r} has {count}" for label, count in sorted(counts.items()) if count < fewest]:
        listed = ", ".join(rare[:5]) + f" and {len(rare) - 5} more have too few" * (len(rare) > 5)
        raise DataError(
            f"{name}: has too few {things}: {listed}; give each class {fewest} or more, or remove it"
        )


def hold_out(task: Task, examples: Sequence[Example]) -> Material:
    """About a fifth of the images of each class. Training keeps at least half of its examples."""
    held: dict[object, Counter[str]] = defaultdict(Counter)
    for example in examples:
        held[example.image].update(classes_in(example) or [""])
    images = Random(0).sample([*held], len(held))
    share, totals = min(SHARE, MOST / len(images)), sum(held.values(), Counter[str]())
    if task in ("caption", "ask"):
        chosen = {*images[: max(round(share * len(images)), 2)]}
    else:
        chosen, taken = set(), Counter[str]()
        for label in sorted(totals, key=lambda label: (totals[label], label)):
            having = [image for image in images if held[image][label]]
            for image in having:
                if len(chosen.intersection(having)) >= max(round(share * len(having)), bool(label)):
                    break
                if image not in chosen and all(
                    2 * (taken[c] + n) <= totals[c] for c, n in held[image].items()
                ):
                    chosen.add(image)
                    taken += held[image]
    parts: list[list[Example]] = [[], []]
    for example in examples:
        parts[example.image in chosen].append(example)
    return Material(task, *parts)
