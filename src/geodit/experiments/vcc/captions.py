"""The quality of VCC-DiffNet's captions (its Tables 2 and 3)."""

from collections.abc import Iterator

from geodit.evaluation.running import Run
from geodit.experiments.study import SCENE_SETS, Study, Table, compare
from geodit.experiments.vcc.measures import COLUMNS, FAST, as_published


def captions(study: Study) -> Iterator[Table]:
    """Three decodings, from the image files as users' calls read them."""
    runs: dict[str, Run] = {
        "Default decoding": (study.model, {}),
        "The paper's decoding": (study.model, {"plain": True, **as_published(study.model).model_dump()}),
        "Fast decoding": (study.model, {"plain": True, **FAST.model_dump()}),
    }
    for title, name in SCENE_SETS.items():
        yield Table(f"{title} {study.split}", COLUMNS, compare(runs, study.read(name, "caption")))
