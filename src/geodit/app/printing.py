"""Results on standard output, messages on standard error."""

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from geodit.evaluation.report import Report
    from geodit.predict.results import Result, Token

EARLY_TO_LATE = ("#f5c400", "#f06ba8", "#4a90e2")
"""Yellow, pink and blue, as in GeoDiT's Figure 5."""


def say(message: object, kind: str = "error") -> None:
    print(f"{kind}: {' '.join(str(message).splitlines())}", file=sys.stderr)


def print_result(result: "Result", as_json: bool, named: bool, trace: bool, boxes: bool = True) -> None:
    """A result's text, after its image's name if ``named``, then a line for each of its ``boxes``."""
    for note in result.notes:
        say(f"{result.image}: {note}", "note")
    if as_json:
        print(json.dumps(result.to_dict(trace)), flush=True)
        return
    how = " (through the text tower)" if result.method == "text tower" else ""
    print(f"{result.image}\t" * named + result.text + how, flush=True)
    for box in result.boxes if boxes else ():
        print(f"  {box.label}\t{box.score:.2f}\t{','.join(f'{x:.0f}' for x in box.bbox)}")
    if trace and result.trace:
        _print_trace(result.trace)


def _print_trace(tokens: Sequence["Token"]) -> None:
    """The tokens, and under each the step that fixed it, coloured from early to late."""
    from rich.console import Console
    from rich.text import Text

    first, last = min(token.step for token in tokens), max(token.step for token in tokens)
    words, steps = Text(" "), Text(" ")
    for token in tokens:
        colour = EARLY_TO_LATE[(token.step - first) * len(EARLY_TO_LATE) // (last - first + 1)]
        word, step = token.text.strip(), str(token.step)
        width = max(len(word), len(step))
        words.append(f" {word:^{width}}", colour)
        steps.append(f" {step:^{width}}", colour)
    Console(soft_wrap=True).print(words, steps, sep="\n")


def print_report(report: "Report", as_json: bool) -> None:
    for note in report.notes:
        say(note, "note")
    if as_json:
        print(report.model_dump_json())
        return
    split = f" of {report.split}" if report.split else ""
    print(f"{report.model} on {report.examples} {report.task} examples{split} (digest {report.digest})")
    if report.settings:
        print(", ".join(f"{name}={value}" for name, value in report.settings.items()))
    width = max(map(len, report.metrics))
    for name, metric in report.metrics.items():
        interval = "" if metric.low is None else f"  [{metric.low:.1f}, {metric.high:.1f}]"
        print(f"{name:{width}}  {metric.value:6.1f}{interval}")
