"""Runs that are killed, meet damage, or are shared among workers."""

import os
import subprocess
import sys
import time
from random import Random

import pytest
import rasterio.shutil

import geodit
import geotiffs
import miniature
from geodit.boxes import iou
from geodit.files import cache_folder


class Stop(Exception):
    pass


@pytest.fixture(scope="module")
def harbour():
    """Some 1,300 windows."""
    rng = Random(0)
    corners = [
        (x + rng.randrange(60), y + rng.randrange(60))
        for x in range(0, 1600, 100)
        for y in range(0, 1600, 100)
    ]
    ships = [("ship", (x, y, x + 16, y + 16)) for x, y in corners]
    return miniature.with_objects(ships, (1600, 1600))


@pytest.fixture
def raster(harbour, tmp_path, monkeypatch):
    monkeypatch.setenv("GEODIT_CACHE", str(tmp_path / "cache"))
    return geotiffs.write(tmp_path / "harbour.tif", harbour, compress="deflate")


@pytest.fixture(scope="module")
def expected(model, harbour):
    boxes = model.detect(harbour).boxes
    assert len(boxes) == pytest.approx(256, abs=8)
    return boxes


def assert_same_but_for_rounding(found, expected):
    """The order of a sum, and so its last bit, depends on the number of threads."""
    assert len(found) == len(expected)
    nearest = iou([box.bbox for box in found], [box.bbox for box in expected]).argmax(axis=1)
    assert sorted(nearest) == list(range(len(expected)))
    for box, twin in zip(found, (expected[index] for index in nearest), strict=True):
        assert box.label == twin.label
        assert (*box.bbox, box.score) == pytest.approx((*twin.bbox, twin.score), abs=1e-3)


def progress_of(model, raster, **options):
    told = []
    return model.detect(raster, on_progress=lambda done, _: told.append(done), **options).boxes, told


def test_a_killed_run_continues_to_the_same_features(surveyor, model, raster, expected, tmp_path):
    flags = ["--model", surveyor, "--device", "cpu", "--precision", "fp32", "-o", tmp_path / "out.gpkg"]
    with subprocess.Popen([sys.executable, "-m", "geodit", "detect", raster, *flags]) as run:
        while not any(path.stat().st_size > 5000 for path in cache_folder("runs").glob("*")):
            assert run.poll() is None
            time.sleep(0.005)
        run.kill()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "harbour.tif"]
    [journal] = cache_folder("runs").iterdir()
    journal.write_bytes(journal.read_bytes()[:4000])  # as if the kill came in the middle of a line
    boxes, told = progress_of(model, raster)
    assert boxes == expected
    assert 8 < told[0] < told[-1]


def test_other_pixels_or_settings_start_again(model, raster, harbour):
    def stop(done, _):
        if done > 100:
            raise Stop

    def first_report(**options):
        told = []
        with pytest.raises(Stop):
            model.detect(raster, on_progress=lambda *now: (told.append(now[0]), stop(*now)), **options)
        return told[0]

    assert [first_report(), first_report(min_score=0.9)] == [8, 112]
    assert [first_report(steps=1), first_report(bands=(3, 2, 1)), first_report(resume=False)] == [8, 8, 8]
    geotiffs.write(raster, harbour.rotate(90), compress="deflate")
    assert first_report() == 8


def test_a_cache_that_cannot_be_written_costs_only_the_resuming(model, raster, expected, tmp_path, capsys):
    (tmp_path / "cache").write_text("a file")
    assert model.detect(raster).boxes == expected
    assert "can't be continued" in capsys.readouterr().err


def test_a_truncated_raster_names_the_window_and_leaves_the_earlier_output(surveyor, raster, tmp_path):
    os.truncate(raster, raster.stat().st_size // 4)
    (tmp_path / "out.gpkg").write_text("earlier")
    done = miniature.geodit("detect", raster, "--model", surveyor, "-o", tmp_path / "out.gpkg", "--overwrite")
    assert (done.returncode, done.stdout) == (1, "")
    assert "harbour.tif: is truncated or damaged" in done.stderr
    assert ", in the window 0," in done.stderr
    assert (tmp_path / "out.gpkg").read_text() == "earlier"


def test_a_cluster_that_loses_a_worker_gives_the_same_features(model, raster, expected, tmp_path):
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=0, **local) as cluster:
        address = cluster.scheduler_address
        start = [sys.executable, "-m", "dask", "worker", address, "--host", "127.0.0.1", "--nthreads", "1"]
        start += ["--no-nanny", "--no-dashboard", "--local-directory", tmp_path]
        environment = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
        workers = [subprocess.Popen(start, env=environment, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=120)
            result = model.detect(
                raster, scheduler=address, on_progress=lambda n, _: n > 400 and workers[0].kill()
            )
            assert workers[0].wait() != 0
            assert_same_but_for_rounding(result.boxes, expected)

            mosaic = tmp_path / "mosaic.vrt"  # it stays as it is while its source changes
            for label in ("sea", "desert"):
                source = geotiffs.write(tmp_path / "source.tif", miniature.scene(label, 0))
                if not mosaic.exists():
                    rasterio.shutil.copy(source, mosaic, driver="VRT")
                assert [box.label for box in model.map(mosaic, scheduler=address).boxes] == [label]

            small = [
                geotiffs.write(tmp_path / f"{each}.tif", miniature.scene(each, 0))
                for each in miniature.SCENES
            ]
            for shared, alone in zip(model.map(small, scheduler=address), model.map(small), strict=True):
                assert_same_but_for_rounding(shared.boxes, alone.boxes)
            with pytest.raises(geodit.GeoditError, match="needs a file that its workers can read"):
                model.detect(miniature.with_objects([]), scheduler=address)
            with cluster.get_client() as client:
                client.run(exec, "import sys; sys.modules['geodit'] = None", {})
            with pytest.raises(geodit.GeoditError, match=r"the worker \S+ needs geodit"):
                model.detect(small[0], scheduler=address)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(geodit.GeoditError, match="no Dask scheduler"):
        patch.setattr("geodit.predict.cluster.PATIENCE", 0.5)
        model.detect(small[0], scheduler=address)
