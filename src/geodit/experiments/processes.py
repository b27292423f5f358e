"""The time and memory of a whole command."""

import subprocess
import sys
import time

from geodit.predict.model import Model

# getrusage would report this process's own peak, which a child inherits.
_WITH_PEAK = """
import atexit, pathlib, geodit.app.cli
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(status.read_text().split("VmHWM:")[1].split()[0] if status.exists() else "nan"))
geodit.app.cli.main()
"""


def measure(*arguments: object) -> tuple[float, float]:
    """The seconds and peak MiB of ``geodit`` with these arguments. The peak is known on Linux only."""
    start = time.perf_counter()
    report = subprocess.check_output([sys.executable, "-c", _WITH_PEAK, *map(str, arguments)], text=True)
    return time.perf_counter() - start, float(report.split()[-1]) / 1024


def flags_of(model: Model) -> list[str]:
    return ["--model", model.name, "--device", str(model.device), "--precision", model.precision]
