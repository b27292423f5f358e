"""LLaVA-style conversations, as in GeoChat, MMRS-1M and VRSBench's training file. A turn is an example."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from geodit.boxes import BBox, Box
from geodit.datasets.box_text import FRACTIONS, GEOCHAT, MMRS, BoxConvention
from geodit.datasets.example import Example
from geodit.datasets.records import Record
from geodit.datasets.source import Layout, Source

_pattern = partial(re.compile, flags=re.IGNORECASE | re.DOTALL)
_MARKS = _pattern(r"</?(image|p)>|\[(refer|grounding|identify|caption|vqa)\]")
_MARKED_PHRASE = _pattern(r"<p>([^<]*)</p>")
_BREVITY = _pattern(r"(answer (the question )?(using|in|with) (a single|one) word|a short answer to the).*")
_DESCRIBE = _pattern(r"\[(caption|identify)\]|\b(describe|description|caption)\b")
_NOT_A_CAPTION = _pattern(r"\[(vqa|refer)\]|\bdetect\b|\bbounding box")
_CLASSIFY = _pattern(r"\bclassify th|\bcategory of th\w+ (remote sensing )?image")
_REQUESTED = _pattern(
    r"(?:described as ?:|location (?:of|for)|where is|\[refer\](?!.*(?:location|where)))(.+)"
)
_FILLER = _pattern(
    r"^[\W_]*(and )?(there (is|are) )?| in this (remote sensing )?image\W*$|(?<![ .?:])[ .?:]+$"
)


def _plain(text: str) -> str:
    return " ".join(_MARKS.sub("", text).split())


def _phrase(question: str, lead: str) -> str:
    """What a group of boxes shows. ``lead`` is the answer's text between the previous group and this one."""
    if marked := _MARKED_PHRASE.findall(lead) or _MARKED_PHRASE.findall(question):
        return _plain(marked[-1])
    requested = _REQUESTED.search(question)
    phrases = (requested[1] if requested else "", lead, question)
    return next(filter(None, (_FILLER.sub("", _plain(phrase)) for phrase in phrases)), "")


def _turn(
    image: Path, question: str, answer: str, convention: BoxConvention, decode: Callable[[str], list[BBox]]
) -> Iterator[Example]:
    groups = convention.group.findall(answer)
    leads = convention.group.split(answer)
    found: dict[str, list[Box]] = {}
    for lead, group in zip(leads, groups, strict=False):
        found.setdefault(_phrase(question, lead), []).extend(Box("", bbox) for bbox in decode(group))
    yield from (Example(image, "ground", phrase, boxes=tuple(boxes)) for phrase, boxes in found.items())

    text = _plain("".join(leads))
    region = next(iter(decode(question)), None)
    if _DESCRIBE.search(question) and not _NOT_A_CAPTION.search(question):
        if any(map(str.isalpha, text)):
            yield Example(image, "caption", answers=(text,), region=region)
    elif not groups and not region and _CLASSIFY.search(question):
        yield Example(image, "classify", answers=(text.rstrip("."),))
    elif not groups:
        prompt = _plain(_BREVITY.sub("", convention.group.sub("", question)))
        yield Example(image, "ask", prompt, (text,), region=region)


def read_turns(
    source: Source, record: Record, convention: BoxConvention
) -> Iterator[tuple[str, list[Example]]]:
    """Each question of a record, with the examples that it and its answer give."""
    if record.has("conversations") and not record.has("image"):
        return  # text only
    image = source.image(record.text("image"), record)
    turns = [turn for turn in record.records("conversations") if turn.text("from").lower() != "system"]
    asking = [turn.text("from").lower() in ("human", "user") for turn in turns]
    if asking != [True, False] * (len(turns) // 2):
        raise record.error("the turns should alternate between 'human' and 'gpt'")
    decode = partial(source.boxes_in, convention, image, record)
    for question, answer in zip(turns[::2], turns[1::2], strict=True):
        asked, answered = (" ".join(turn.text("value").split()) for turn in (question, answer))
        yield asked, list(_turn(image, asked, answered, convention, decode))


def _read(convention: BoxConvention, source: Source) -> Iterator[Example]:
    captions: dict[Path, list[str]] = {}
    for record in source.records:
        for example in (each for _, examples in read_turns(source, record, convention) for each in examples):
            if example.task == "caption" and example.region is None:
                captions.setdefault(example.image, []).extend(example.answers)
            else:
                yield replace(example, split=source.split)
    for image, references in captions.items():
        yield Example(image, "caption", answers=tuple(references), split=source.split)


def _uses(convention: BoxConvention, source: Source) -> bool:
    talks = (record.value["conversations"] for record in source.records if record.has("conversations"))
    turns = (turn for talk in talks if isinstance(talk, list) for turn in talk if isinstance(turn, dict))
    return any(isinstance(text := turn.get("value"), str) and convention.group.search(text) for turn in turns)


def _is_plain(source: Source) -> bool:
    return source.sample.has("conversations") and not _uses(GEOCHAT, source)


def _layout(name: str, matches: Callable[[Source], bool], convention: BoxConvention) -> Layout:
    return Layout(name, ("caption", "ask", "classify", "ground"), matches, partial(_read, convention))


# Nothing in a file says whether its fractions allow for padding, so one with brackets matches the last two.
CONVERSATIONS = (
    _layout("geochat", lambda source: source.sample.has("conversations") and _uses(GEOCHAT, source), GEOCHAT),
    _layout("mmrs", lambda source: _is_plain(source) and _uses(MMRS, source), MMRS),
    _layout("conversations", _is_plain, FRACTIONS),
)
