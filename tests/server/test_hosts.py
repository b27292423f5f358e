"""Use from inside another program, such as QGIS, which has its own NumPy and native libraries."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pyogrio
import pytest

import miniature

MANUAL = Path(__file__).parents[2] / "docs" / "server.md"
IN_THE_HOST = """
import importlib.util, sys, numpy
assert numpy.__version__ == "1.21.0" and not any(map(importlib.util.find_spec, ("torch", "geodit")))
print(detect(*sys.argv[1:]))
"""


@pytest.fixture
def host(tmp_path):
    """A host's library paths: an old NumPy, and a C++ library that nothing of ours can link to."""
    (tmp_path / "python" / "numpy").mkdir(parents=True)
    (tmp_path / "python" / "numpy" / "__init__.py").write_text("__version__ = '1.21.0'")
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "libstdc++.so.6").write_bytes(b"another build")
    return {"PYTHONPATH": str(tmp_path / "python"), "LD_LIBRARY_PATH": str(tmp_path / "lib")}


def test_the_manuals_client_needs_none_of_our_libraries(server, port, host, tmp_path):
    [client] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)

    def run(raster):
        command = [sys.executable, "-S", "-c", client + IN_THE_HOST, server.url, raster, "found.gpkg"]
        return subprocess.run(command, env=os.environ | host, cwd=tmp_path, capture_output=True, text=True)

    done, found = run(port), server.call("detect", port).json()
    assert (done.stdout, done.stderr) == (found["text"] + "\n", "")
    assert pyogrio.read_info(tmp_path / "found.gpkg")["features"] == len(found["boxes"]) > 0
    assert "RuntimeError: server.md: is not a JPEG" in run(MANUAL).stderr


@pytest.mark.parametrize(
    ("variable", "cause"),
    [
        ("PYTHONPATH", "numpy"),
        pytest.param(
            "LD_LIBRARY_PATH",
            "lib/libstdc++.so.6: file too short",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="the variable is Linux's"),
        ),
    ],
)
def test_a_start_under_the_hosts_libraries_shows_the_real_error(host, variable, cause):
    done = miniature.geodit("serve", "--port", 0, env=os.environ | {variable: host[variable]}, timeout=120)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in line
    assert variable in line


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--host", "0.0.0.0"], "so it needs --token"),
        (["--token", "short"], "16 or more"),
        (["--basemap", "javascript:{z}{x}{y}"], "--basemap needs the form"),
        ([], "Address already in use"),
    ],
)
def test_a_wrong_start_is_one_line(flags, cause):
    environment = {name: value for name, value in os.environ.items() if name != "GEODIT_TOKEN"}
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = miniature.geodit(
            "serve", "--port", taken.getsockname()[1], *flags, env=environment, timeout=120
        )
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert cause in line
