import ast
from pathlib import Path

import geodit

LAYERS = [
    {"app", "__main__"},
    {"experiments"},
    {"training"},
    {"evaluation"},
    {"predict"},
    {"datasets"},
    {"models"},
    {"tasks"},
    {"diffusion", "imagery"},
]


def depth(name):
    return next((index for index, names in enumerate(LAYERS) if name in names), len(LAYERS))


def test_imports_point_only_down_the_layers():
    root, upward = Path(geodit.__file__).parent, []
    for path in set(root.rglob("*.py")) - {root / "__init__.py"}:
        own = depth(path.relative_to(root).with_suffix("").parts[0])
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("geodit."):
                upward += [(path.name, node.module)] * (depth(node.module.split(".")[1]) < own)
    assert upward == []
