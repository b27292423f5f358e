"""Packages that only some features need."""

from importlib.util import find_spec

from geodit.errors import GeoditError


def require(extra: str, *modules: str) -> None:
    """Fail with the command that installs an extra, unless its modules are there."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise GeoditError(
            f'this needs {", ".join(missing)}; in the clone of geodit, run: pip install ".[{extra}]"'
        )
