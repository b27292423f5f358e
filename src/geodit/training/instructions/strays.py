"""Words that change no meaning, strewn in so that an unfamiliar wording is not taken for an unknown topic."""

from random import Random

_STRAYS = """
about across actually again along already also anyhow anything appear appears around at basically be being
bring by call came certainly check clearly come comes confirm consider could currently decide definitely
determine did do does double either else enough establish estimate even exactly fact fairly feature figure
find for from get give go going got guess had happen has have help here honestly idea if include indeed
just kindly know let lie lies like list look looking looks made make maybe me might mind must need note
notice now observe of off on once only out over overall perhaps pick please point positioned possibly
present presently put quick quite rather really reckon remain report reveal roughly run say see seem seems
shall should show simply sit sits so somehow spot stand still such suppose sure take tell that then there
these think those though through too truly try turn us very want way we well whatever whether whichever
will wish with wonder work would yet you
"""
STRAYS = tuple(_STRAYS.split())


def strew(prompt: str, rng: Random) -> str:
    """A prompt such as "question: any trees?" with one to three stray words after its first."""
    words = prompt.split()
    for _ in range(rng.randint(1, 3)):
        words.insert(rng.randint(1, len(words)), rng.choice(STRAYS))
    return " ".join(words)
