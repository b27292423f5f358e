"""The entry point. Commands import what they need when they run, so that ``--help`` is quick."""

import io
import sys
from typing import Annotated

from typer import Exit, Option, Typer

from geodit import __version__
from geodit.app import experiment, inference, research, serve
from geodit.app.allocator import collect_seldom, keep_freed_memory
from geodit.app.flags import with_setup
from geodit.app.printing import say
from geodit.errors import GeoditError

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

for command in (inference.caption, inference.ask, inference.classify, inference.ground, inference.detect):
    app.command()(with_setup(command))
app.command("map")(with_setup(inference.map_cells))
app.command()(serve.serve)
app.command()(research.train)
app.command()(research.evaluate)
app.command()(research.score)
app.command()(experiment.experiment)
app.command()(research.info)


@app.command()
def samples() -> None:
    """Print the folder of the sample images."""
    from geodit.samples import SAMPLES

    print(SAMPLES[0].parent)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise Exit


@app.callback()
def geodit(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Caption, question, classify, ground and detect in aerial and satellite imagery."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name may not fit the terminal's encoding
    keep_freed_memory()
    collect_seldom()
    try:
        app(prog_name="geodit")
    except GeoditError as error:
        say(error)
        sys.exit(1)
    except MemoryError:
        say("out of memory; close other programs, or divide the input into smaller files")
        sys.exit(1)
