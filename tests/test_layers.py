"""Imports point only down the layers, in whatever way they are written."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

import geodit

ROOT = Path(geodit.__file__).parent
LAYERS = [
    {"__main__"},
    {"app"},
    {"experiments"},
    {"training"},
    {"evaluation"},
    {"predict"},
    {"datasets"},
    {"models"},
    {"tasks"},
    {"diffusion", "imagery"},
    {"boxes", "extras", "files", "progress", "samples", "settings"},
    {"errors", "__version__"},
]
"""Those of one layer may not import each other."""
DEPTHS = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def imported(source, package):
    """The parts of geodit that some code imports, or names in a text for ``import_module``."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Call) and "import_module" in ast.unparse(node.func):
            names += re.findall(r"geodit[\w.]*", ast.unparse(node.args[0]))
    return {[*name.split("."), ""][1] for name in names if name.split(".")[0] == "geodit"}


def wrong(source, package, own):
    """A name outside the layers, such as ``load`` or the bare package, can lead anywhere."""
    return {name for name in imported(source, package) - {own} if DEPTHS.get(name, -1) <= DEPTHS[own]}


def test_imports_point_only_down_the_layers():
    faults = {}
    for path in set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"}:
        parts = path.relative_to(ROOT).with_suffix("").parts
        faults[parts] = wrong(path.read_text(encoding="utf-8"), ".".join(["geodit", *parts[:-1]]), parts[0])
    assert {parts: names for parts, names in faults.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "import geodit.app.cli",
        "import geodit",
        "from geodit import training",
        "from geodit import load",
        "from ..predict import model",
        "def late():\n    from geodit.imagery import Scene",
        "import_module(f'geodit.experiments.{name}')",
    ],
)
def test_each_way_to_import_is_seen(source):
    assert wrong(source, "geodit.diffusion", "diffusion")
