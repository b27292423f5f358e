"""How far scores are from being the chance of a right answer."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from geodit.evaluation.bootstrap import Bootstrap, Floats

BINS = 10


class Outcomes(NamedTuple):
    """Scored answers [N]: the score of each, whether it is right, and the index of its example."""

    scores: Floats
    correct: NDArray[np.bool_]
    owners: NDArray[np.int64]


def calibration_error(outcomes: Outcomes, examples: int, bootstrap: Bootstrap) -> Floats:
    """Expected calibration error [samples], over bins of equal width."""
    bins = np.minimum((outcomes.scores * BINS).astype(int), BINS - 1)
    gaps = np.zeros((examples, BINS))
    np.add.at(gaps, (outcomes.owners, bins), outcomes.scores - outcomes.correct)
    answers = bootstrap.total(np.bincount(outcomes.owners, minlength=examples))
    return np.abs(bootstrap.total(gaps)).sum(axis=1) / np.where(answers > 0, answers, np.nan)
