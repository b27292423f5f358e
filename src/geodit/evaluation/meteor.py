"""METEOR 1.5, a Java program that comes with pycocoevalcap."""

import shutil
from collections.abc import Sequence

from geodit.errors import GeoditError
from geodit.extras import require


def require_meteor() -> None:
    """Fail, with the command that installs it, if anything that METEOR needs is missing."""
    require("meteor", "pycocoevalcap")
    if not shutil.which("java"):
        raise GeoditError("METEOR needs Java: apt install default-jre-headless, or brew install openjdk")


def meteor_score(pairs: Sequence[tuple[Sequence[str], Sequence[Sequence[str]]]]) -> float:
    """METEOR of a corpus, given the words of each caption and of its references."""
    require_meteor()
    from pycocoevalcap.meteor.meteor import Meteor

    captions = {index: [" ".join(words)] for index, (words, _) in enumerate(pairs)}
    references = {index: [" ".join(words) for words in group] for index, (_, group) in enumerate(pairs)}
    scorer = Meteor()
    try:
        return scorer.compute_score(references, captions)[0]
    except (OSError, ValueError) as error:
        scorer.lock.release()  # its destructor would wait for the lock for ever
        raise GeoditError(
            "METEOR's Java process stopped; it needs a working Java and 2 GB of memory"
        ) from error
