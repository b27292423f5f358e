"""Kills at random moments, a full disk, and a shared cache. They take minutes: run ``pytest -m soak``."""

import multiprocessing
import signal
import time
from random import Random

import pyogrio
import pytest
import torch
from safetensors.torch import load_file

import geotiffs
import miniature
from soak_jobs import JOBS, child

pytestmark = pytest.mark.soak
KILLS = 20
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["geodit.training.trainer", "geodit.predict.features", "scipy.spatial", "torch._dynamo"]
)


def start(*arguments):
    process = PROCESSES.Process(target=child, args=arguments)
    process.start()
    return process


def finish(process):
    process.join()
    return process.exitcode


def written(*folders):
    try:
        return {(path, path.stat().st_mtime_ns) for each in folders for path in each.rglob("*")}
    except FileNotFoundError:  # it is being written
        return None


@pytest.fixture(params=JOBS)
def job(request, workshop, finder, tmp_path):
    """A job's name, its arguments before the output, the output's name, and a check against a clean run."""
    if request.param == "train":
        recipe = miniature.write_recipe(workshop, "soak", steps=500)
        read, arguments, name = lambda out: load_file(out / "weights.safetensors"), [recipe], "model"
    elif request.param == "detect":
        ships = [("ship", (x, y, x + 16, y + 16)) for x in range(9, 3000, 110) for y in range(9, 3000, 130)]
        arguments = [finder, geotiffs.write(tmp_path / "a.tif", miniature.with_objects(ships, (3000, 3000)))]
        read, name = lambda out: torch.tensor(pyogrio.read_dataframe(out).bounds.to_numpy()), "out.gpkg"
    else:
        read, arguments, name = torch.load, [finder, workshop / "images"], "features.pt"
    assert finish(start(request.param, tmp_path / "own", [*arguments, tmp_path / f"clean-{name}"])) == 0
    tolerance = 1e-5 * (request.param == "encode")  # which crops share a batch depends on what was cached

    def check(out):
        torch.testing.assert_close(read(out), read(tmp_path / f"clean-{name}"), atol=tolerance, rtol=0)

    return request.param, arguments, tmp_path / name, check


def test_twenty_kills_lose_nothing(job, tmp_path):
    (name, arguments, out, check), rng, cache = job, Random(0), tmp_path / "cache"
    for _ in range(KILLS):
        before, process = written(cache, out), start(name, cache, [*arguments, out])
        while process.is_alive() and written(cache, out) == before:
            time.sleep(0.002)
        time.sleep(rng.uniform(0, {"train": 0.3, "detect": 0.06, "encode": 0.02}[name]))
        process.kill()
        assert finish(process) == -signal.SIGKILL
    assert finish(start(name, cache, [*arguments, out])) == 0
    check(out)


def test_a_full_disk_is_a_clear_error_and_the_job_ends_once_there_is_room(job, tmp_path):
    name, arguments, out, check = job
    assert (
        finish(start(name, tmp_path / "cache", [*arguments, out], 500 if name == "encode" else 50_000)) == 3
    )
    assert not out.is_file()
    assert finish(start(name, tmp_path / "cache", [*arguments, out])) == 0
    check(out)


def test_two_processes_share_one_cache(job, tmp_path):
    name, arguments, out, check = job
    outs = [out, out.with_name(f"second-{out.name}")]
    assert [*map(finish, [start(name, tmp_path / "cache", [*arguments, each]) for each in outs])] == [0, 0]
    for each in outs:
        check(each)
