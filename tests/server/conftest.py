import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import pytest
import rasterio
from playwright.sync_api import expect, sync_playwright
from rasterio.transform import Affine

import geodit
import miniature

PATIENCE = 120
OBJECTS = [("airplane", (10, 12, 26, 28)), ("ship", (58, 50, 76, 66)), ("ship", (122, 84, 140, 100))]
ON_THE_MAP = {"crs": "EPSG:32633", "transform": Affine(0.5, 0, 500_000, 0, -0.5, 4_000_000)}


@dataclass
class Server:
    """The real command, and a client of it."""

    process: subprocess.Popen
    url: str
    http: httpx.Client
    home: Path

    def call(self, task, path, name=None, /, **fields):
        return self.http.post(
            f"/v1/{task}", files={"image": (name or path.name, path.read_bytes())}, data=fields
        )

    def upload(self, path, name=None):
        return self.http.post("/v1/images", params={"name": name or path.name}, content=path.read_bytes())

    def start(self, image, task, /, **fields):
        return self.http.post(f"/v1/images/{image}/{task}", json=fields).raise_for_status().json()["id"]

    def job(self, job, wait=0):
        return self.http.get(f"/v1/jobs/{job}", params={"wait": wait}).raise_for_status().json()

    def finish(self, job):
        self.until(lambda: self.job(job, wait=5)["state"] not in ("queued", "running"))
        return self.job(job)

    def stored(self):
        return set(self.home.glob("cache/uploads/*/*/*"))

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def stop(self):
        self.http.close()
        self.process.terminate()
        self.process.wait(PATIENCE)
        self.process.stdout.close()
        assert "Traceback" not in (self.home / "log").read_text()


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    """Gives a server with some flags. One runs at a time, and is kept while tests ask for the same flags."""
    running, home = {}, tmp_path_factory.mktemp("server")

    def start(*flags):
        if flags not in running or running[flags].process.poll() is not None:
            while running:
                running.popitem()[1].stop()
            command = [sys.executable, "-m", "geodit", "serve", "--port", "0", *map(str, flags)]
            environment = os.environ | {"GEODIT_CACHE": str(home / "cache")}
            environment.pop("GEODIT_TOKEN", None)
            with (home / "log").open("w") as log:
                process = subprocess.Popen(
                    command, stdout=subprocess.PIPE, stderr=log, text=True, env=environment
                )
            url = process.stdout.readline().strip()
            assert url, (home / "log").read_text()
            running[flags] = Server(
                process, url, httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False), home
            )
        return running[flags]

    yield start
    for server in running.values():
        server.stop()


@pytest.fixture(scope="session")
def tiny(workshop):
    """The flags for a tiny model of every task. It has not learned to read questions, so it declines none."""
    template = re.sub("(?m)^readings .*", "", miniature.ALL_TASKS)
    recipe = miniature.write_recipe(workshop, "served", template)
    folder = geodit.train(recipe, workshop / "served", device="cpu", precision="fp32")
    return "--model", folder, "--device", "cpu", "--precision", "fp32"


@pytest.fixture
def server(serve, tiny):
    return serve(*tiny)


@pytest.fixture(scope="session")
def write_raster():
    def write(path, pixels, **profile):
        bands = np.moveaxis(np.asarray(pixels), 2, 0)
        shape = dict(zip(("count", "height", "width"), bands.shape, strict=True))
        with rasterio.open(
            path, "w", **{"driver": "GTiff", **ON_THE_MAP, **shape, **profile}, dtype=bands.dtype
        ) as file:
            file.write(bands)
        return path

    return write


@pytest.fixture(scope="session")
def port(workshop, write_raster):
    """A GeoTIFF with an airplane and two ships."""
    return write_raster(workshop / "port.tif", miniature.with_objects(OBJECTS, (140, 100)))


@pytest.fixture(scope="session")
def endless(workshop):
    """A small file of so many windows that a search of it goes on until it is cancelled."""
    shape = {"width": 40_000, "height": 40_000, "count": 3, "dtype": "uint8"}
    rasterio.open(workshop / "endless.tif", "w", **shape, **ON_THE_MAP, tiled=True, sparse_ok=True).close()
    return workshop / "endless.tif"


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("GEODIT_BROWSER"), "chromium", "chromium-browser", "google-chrome", "chrome")
    found = next(filter(None, map(shutil.which, filter(None, names))), None)
    if not found:
        pytest.skip("no Chromium was found; install it, or name it in GEODIT_BROWSER")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def visit(browser):
    """Opens a server's page. The test fails if a script does, or if the page calls on an unnamed site."""
    context, faults = browser.new_context(viewport={"width": 1200, "height": 800}), []
    context.set_default_timeout(1000 * PATIENCE)

    def open_page(url, *others):
        page, allowed = context.new_page(), (url.partition("/#")[0], "blob:", *others)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda request: request.url.startswith(allowed) or faults.append(request.url))
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert faults == []
