"""Packages that only some features need."""

import re
import shlex
from importlib.metadata import requires
from importlib.util import find_spec

from geodit.errors import GeoditError


def require(extra: str, *modules: str) -> None:
    """Fail with the command that installs an extra, unless its modules are there.

    It names the extra's own packages, which works however geodit was installed.
    """
    if missing := [module for module in modules if find_spec(module) is None]:
        own = (each for each in requires("geodit") or () if re.search(f"extra == .{extra}.", each))
        packages = shlex.join(each.partition(";")[0].strip() for each in own).replace("'", '"')
        raise GeoditError(
            f"this needs {', '.join(missing)}, of the extra [{extra}]; run: pip install {packages}"
        )
