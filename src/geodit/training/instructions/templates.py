"""Takes apart the fixed templates of RSIVQA and RSVQA. Used only to make training text."""

import re
from typing import NamedTuple

_RSIVQA = {
    "theme": re.compile(r"what is the theme of this picture()\?"),
    "presence": re.compile(r"does this picture contain (?:an? )?(.*)\?"),
    "count": re.compile(r"how many (.*?) ?in the picture\?"),
    "location": re.compile(r"what is the location of the (.*?) ?in this picture\?"),
}
_RSVQA = {
    "presence": re.compile(r"is (?:there )?an? (.*?)(?: present)?(?: in the image)?\?"),
    "count": re.compile(
        r"(?:how many|what is the (?:number|amount) of) (.*?)(?: are there)?(?: in the image)?\?"
    ),
}


class Asked(NamedTuple):
    """A question's kind and the words for what it asks about, which RSIVQA sometimes leaves out."""

    kind: str = ""
    subject: str = ""
    rsivqa: bool = False


def take_apart(question: str) -> Asked:
    """The parts of a question; all empty if it fits no template."""
    text = " ".join(question.lower().split())
    for templates in (_RSIVQA, _RSVQA):
        for kind, template in templates.items():
            if match := template.fullmatch(text):
                return Asked(kind, match[1], templates is _RSIVQA)
    return Asked()
