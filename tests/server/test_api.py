"""The HTTP API, through the real command."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pyogrio
import pytest
from PIL import Image

import geodit
import miniature


@pytest.fixture(scope="module")
def model(tiny):
    return geodit.load(tiny[1], device="cpu", precision="fp32")


def test_a_call_gives_what_the_command_line_prints(server, tiny, port):
    printed = miniature.geodit("detect", port.name, *tiny, "--json", "--min-score", 0.2, cwd=port.parent)
    answer = server.call("detect", port, min_score=0.2).json()
    assert answer == json.loads(printed.stdout)
    assert answer["boxes"]


@pytest.mark.parametrize(
    ("task", "fields", "keywords"),
    [
        ("caption", {"steps": 3, "box": "0,0,60,60"}, {"steps": 3, "box": (0, 0, 60, 60)}),
        ("ask", {"question": "How many ships are there?"}, None),
        (
            "classify",
            {"labels": "sea,desert", "bands": "3,2,1"},
            {"labels": ["sea", "desert"], "bands": [3, 2, 1]},
        ),
        ("ground", {"phrase": "airplane"}, None),
        ("detect", {"classes": ["ship"]}, None),
        ("map", {"task": "caption", "cell": 25}, None),
    ],
)
def test_calls_and_jobs_give_what_python_does(server, model, port, task, fields, keywords):
    expected = getattr(model, task)(port, **(keywords or fields)).to_dict(trace=True) | {"image": "port.tif"}
    assert server.call(task, port, **fields, trace=True).json() == expected
    job = server.start(server.upload(port).json()["id"], task, **(keywords or fields), trace=True)
    assert server.finish(job)["result"] == expected


def test_concurrent_calls_are_batched_pass_a_long_job_and_fail_alone(server, model, endless, tmp_path):
    paths = [tmp_path / f"{number}.png" for number in range(24)]
    for number, path in enumerate(paths):
        miniature.scene([*miniature.SCENES][number % 3], number).save(path)
    Image.new("RGB", (48, 48), "white").save(paths[5])
    image = server.upload(endless).json()["id"]
    job, before = server.start(image, "detect"), server.http.get("/health").json()
    with ThreadPoolExecutor(len(paths)) as clients:
        answers = [*clients.map(lambda path: server.call("classify", path), paths)]
    after = server.http.get("/health").json()
    assert after["batches"] - before["batches"] < after["calls"] - before["calls"]
    assert server.job(job)["state"] == "running"
    server.http.delete(f"/v1/images/{image}")

    blank = answers.pop(5)
    assert (blank.status_code, blank.json()["detail"][:15]) == (422, "5.png: is blank")
    del paths[5]
    assert [(each.json()["image"], each.json()["text"]) for each in answers] == [
        (path.name, result.text) for path, result in zip(paths, model.classify(paths), strict=True)
    ]


def test_long_jobs_report_progress_take_turns_and_can_be_cancelled(server, endless):
    image = server.upload(endless).json()["id"]
    first, second = server.start(image, "detect"), server.start(image, "detect")
    server.until(lambda: server.job(second)["total"] and server.job(second)["state"] == "queued")
    assert 0 < server.job(first)["done"] < server.job(first)["total"]
    assert server.http.get(f"/v1/jobs/{first}/result.gpkg").status_code == 409
    assert server.http.delete(f"/v1/jobs/{first}").status_code == 204
    server.until(lambda: server.job(second)["done"] > 100)
    server.http.delete(f"/v1/images/{image}")
    assert server.http.get(f"/v1/jobs/{second}").status_code == 404


def test_a_client_that_leaves_ends_its_call_and_leaves_no_file(server, endless, port):
    before = server.stored()
    with pytest.raises(httpx.ReadTimeout):
        server.http.post(
            "/v1/detect", files={"image": endless.read_bytes()}, timeout=httpx.Timeout(60, read=0.5)
        )
    assert server.call("detect", port).status_code == 200
    assert server.call("ask", port, question="?").status_code == 422
    server.until(lambda: server.stored() <= before)
    assert {path.name for path in (server.home / "cache").iterdir()} == {"uploads"}


def test_downloads_hold_the_chosen_boxes_on_the_map(server, port, tmp_path):
    job = server.start(server.upload(port, "Hafen; süd.tif").json()["id"], "detect")
    ships = [box for box in server.finish(job)["result"]["boxes"] if box["label"] == "ship"]
    least = ships[-1]["score"]
    answer = server.http.get(f"/v1/jobs/{job}/result.gpkg", params={"hide": "airplane", "min_score": least})
    (tmp_path / "ships.gpkg").write_bytes(answer.content)
    layer = pyogrio.read_info(tmp_path / "ships.gpkg")
    assert (layer["crs"], layer["features"]) == ("EPSG:32633", len(ships))
    assert layer["total_bounds"][0] == pytest.approx(
        500_000 + min(box["bbox"][0] for box in ships) / 2, abs=0.01
    )
    features = server.http.get(f"/v1/jobs/{job}/result.geojson").json()["features"]
    assert {feature["properties"]["source"] for feature in features} == {"Hafen; süd.tif"}
    assert Image.open(io.BytesIO(server.http.get(f"/v1/jobs/{job}/result.png").content)).format == "PNG"


def test_a_plain_picture_has_no_layer_but_says_why(server, workshop):
    job = server.start(server.upload(workshop / "images" / "val0.png").json()["id"], "detect")
    server.finish(job)
    answer = server.http.get(f"/v1/jobs/{job}/result.gpkg")
    assert (answer.status_code, answer.json()["detail"][:20]) == (422, "val0.png: has no CRS")


def test_tiles_of_every_level_show_the_same_place(server, write_raster, tmp_path):
    pixels = np.full((5000, 7000, 1), 60, np.uint8)  # more than the reduced copy holds
    pixels[4096:4608, 6144:6656] = 220
    image = server.upload(write_raster(tmp_path / "wide.tif", pixels, compress="packbits")).json()["id"]
    view = server.http.get(f"/v1/images/{image}/view").json()
    assert [view[key] for key in ("width", "height", "gsd", "crs", "levels")] == [
        7000,
        5000,
        0.5,
        "EPSG:32633",
        5,
    ]
    for level in range(view["levels"]):
        for place, expected in {
            (6400, 4350): 220,
            (6100, 4350): 60,
            (6400, 4650): 60,
            (7100, 4350): 0,
        }.items():
            (column, x), (row, y) = (divmod(each >> level, view["tile"]) for each in place)
            tile = server.http.get(f"/v1/images/{image}/tiles/{level}/{column}/{row}").content
            assert Image.open(io.BytesIO(tile)).getpixel((x, y))[0] == pytest.approx(expected, abs=12)
    assert server.http.get(f"/v1/images/{image}/tiles/0/14/0").status_code == 404
    server.http.delete(f"/v1/images/{image}")


@pytest.mark.parametrize(
    ("task", "fields", "cause"),
    [
        ("ask", {}, "question: Field required"),
        ("caption", {"steps": 100_000}, "steps: Input should be less than or equal to 128"),
        ("caption", {"box": "0,0,nan,5"}, "box.2: Input should be a finite number"),
        ("caption", {"box": "500,500,600,600"}, "port.tif: the box 500,500,600,600 lies outside"),
        ("caption", {"bands": "7"}, "port.tif: bands needs one number"),
        ("detect", {"aoi": "area.gpkg"}, "aoi: unknown field"),
        ("detect", {"scheduler": "cluster"}, "scheduler: unknown field"),
        ("map", {"task": "ask"}, "task ask and question need each other"),
    ],
)
def test_a_bad_field_is_named(server, port, task, fields, cause):
    answer = server.call(task, port, **fields)
    assert (answer.status_code, answer.json()["detail"][: len(cause)]) == (422, cause)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example", "Origin": "http://localhost.other.example"}, 403),
        ({"Host": "[::1"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),  # through an SSH tunnel
    ],
)
def test_other_sites_are_refused(server, headers, status):
    assert server.http.get("/v1/info", headers=headers).status_code == status


def test_a_link_from_another_site_opens_the_page(server):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    assert (
        "frame-ancestors 'none'" in server.http.get("/", headers=headers).headers["Content-Security-Policy"]
    )


def test_a_body_for_memory_has_a_small_limit(server):
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    assert (
        server.http.post("/v1/images/any/detect", content=bytes(2**20 + 1), headers=form).status_code == 413
    )
