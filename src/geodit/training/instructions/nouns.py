"""Nouns, with their plurals and articles."""

import re
from typing import NamedTuple, Self

_VOWEL_SOUND = re.compile(r"(?!uni|ufo|uti|euro)[aeiou]|(suv|rv)\b")


class Noun(NamedTuple):
    """A noun's singular and plural. A mass noun ("water") has one form and takes no article."""

    one: str
    many: str
    mass: bool = False

    @classmethod
    def parse(cls, entry: str) -> Self:
        """From "ship" (regular), "person/people" (irregular) or "water/" (a mass noun)."""
        one, slash, many = entry.partition("/")
        if slash:
            return cls(one, many or one, mass=not many)
        if re.search(r"[^aeiou]y$", one):
            return cls(one, one[:-1] + "ies")
        return cls(one, one + ("es" if one.endswith(("s", "x", "ch", "sh")) else "s"))

    @property
    def indefinite(self) -> str:
        """With its article: "an airplane", "a ship", "water"."""
        if self.mass:
            return self.one
        return f"{'an' if _VOWEL_SOUND.match(self.one) else 'a'} {self.one}"

    def qualified(self, before: str = "", after: str = "") -> "Noun":
        """With words before it ("red") or after it ("near the road")."""
        return Noun(
            f"{before} {self.one} {after}".strip(), f"{before} {self.many} {after}".strip(), self.mass
        )

    def slots(self, plural: bool = True) -> dict[str, str]:
        """The forms that frames ask for. `{it}` and `{be}` agree with each other, in the given number."""
        return {
            "x": self.one,
            "xs": self.many,
            "a": self.indefinite,
            "one": f"some {self.one}" if self.mass else f"at least one {self.one}",
            "it": self.many if plural else self.one,
            "be": "are" if plural and not self.mass else "is",
        }
