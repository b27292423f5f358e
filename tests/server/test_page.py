"""The page in Chromium, on a tiny model."""

import json

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import miniature

EARLY, LATE = (245, 196, 0), (74, 144, 226)
COUNT_PIXELS = """colour => [...document.querySelectorAll("#map canvas")].reduce((count, canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    for (let i = 0; i < data.length; i += 4)
        count += data[i + 3] > 250 && colour.every((c, k) => c === data[i + k]);
    return count;
}, 0)"""


@pytest.fixture
def page(server, visit):
    page = visit(server.url)
    page.on("filechooser", lambda _: None)  # Playwright takes a moment to start catching them
    page.get_by_role("button", name="meadow").wait_for()
    return page


def choose(page, path, name=None):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Drop an image").click()
    chooser.value.set_files(
        {"name": name or path.name, "mimeType": "image/tiff", "buffer": path.read_bytes()}
    )


def show(page, path, name=None):
    choose(page, path, name)
    expect(page.locator("#map")).to_have_attribute("aria-busy", "false")


def run(page, task, text=None):
    """The fields that the page sends."""
    page.get_by_role("radio", name=task).check()
    if text is not None:
        page.locator("#text").fill(text)
    with page.expect_request(f"**/{task.lower()}") as sent:
        page.locator("#run").click()
    return sent.value.post_data_json


def on_screen(page, size, x, y):
    """Where a pixel lies when the image is fitted into the map's margins."""
    frame = page.locator("#map").bounding_box()
    room = (frame["width"] - 48, frame["height"] - 180)
    scale = min(room[0] / size[0], room[1] / size[1])
    return frame["x"] + 24 + room[0] / 2 + (x - size[0] / 2) * scale, frame["y"] + 24 + room[1] / 2 + (
        y - size[1] / 2
    ) * scale


def until_drawn(page, colour, drawn=True):
    page.wait_for_function(f"colour => (({COUNT_PIXELS})(colour) > 50) === {json.dumps(drawn)}", arg=colour)


def test_boxes_lie_on_their_objects_and_downloads_follow_the_legend_and_slider(server, page, port, tmp_path):
    boxes = server.call("detect", port).json()["boxes"]
    show(page, port)
    expect(page.locator("#file-facts")).to_have_text("140 \u00d7 100 px · 0.5 m per pixel · EPSG:32633")
    run(page, "Detect")
    expect(page.locator("#legend li")).to_have_text(["ship2", "airplane1"])
    page.screenshot(path=tmp_path / "page.png")
    red, green, _ = (
        Image.open(tmp_path / "page.png").convert("RGB").getpixel(on_screen(page, (140, 100), 67, 58))
    )
    assert red > 200 > 60 > green
    page.mouse.move(*on_screen(page, (140, 100), 67, 58))
    expect(page.locator("#tooltip")).to_contain_text("ship")

    page.get_by_role("checkbox", name="airplane").uncheck()
    expect(page.locator("#answer")).to_have_text("2 objects found")
    with page.expect_download() as download:
        page.get_by_role("button", name="GeoJSON").click()
    assert download.value.suggested_filename == "port-detect.geojson"
    features = json.loads(download.value.path().read_text())["features"]
    assert [each["properties"]["score"] for each in features] == [
        box["score"] for box in boxes if box["label"] == "ship"
    ]
    page.get_by_role("slider", name="Minimum score").fill("1")
    expect(page.locator("#answer")).to_have_text("nothing at this score")


def test_boxes_replay_from_a_blank_canvas(page, port):
    show(page, port)
    run(page, "Detect")
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_role("button", name="Show result")).to_be_enabled()
    expect(page.locator("#step-text")).to_have_text("Step 2 of 2")
    coloured = f"colours => colours.some(colour => ({COUNT_PIXELS})(colour) > 50)"
    page.wait_for_function(coloured, arg=[EARLY, LATE])
    page.get_by_role("slider", name="Denoising step").fill("0")
    for colour in (EARLY, LATE):
        until_drawn(page, colour, drawn=False)


def test_words_replay_at_their_steps_by_keyboard_alone(server, page, workshop):
    def tab_to(name):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("() => document.activeElement.id || document.activeElement.name") == name:
                return
        pytest.fail(f"Tab never reaches {name}")

    image = workshop / "images" / "val0.png"
    trace = server.call("caption", image, trace=True).json()["trace"]
    page.emulate_media(reduced_motion="reduce")
    with page.expect_file_chooser() as chooser:
        tab_to("drop")
        page.keyboard.press("Enter")
    chooser.value.set_files(image)
    expect(page.locator("#run")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#words span")).to_have_text([token["text"].strip() for token in trace])
    expect(page.locator("#words .early").first).to_have_css("background-color", f"rgb{EARLY}")
    tab_to("step")
    page.keyboard.press("Home")
    for step in range(max(token["step"] for token in trace) + 1):
        fixed = [token["text"].strip() for token in trace if token["step"] <= step]
        expect(page.locator("#words span:not(.masked)")).to_have_text(fixed)
        page.keyboard.press("ArrowRight")

    tab_to("map")
    page.keyboard.press("+")
    tab_to("task")
    page.keyboard.press("ArrowRight")
    tab_to("text")
    page.keyboard.type("Is it the sea?")
    tab_to("area-view")
    server.until(lambda: page.keyboard.press("Enter") or "Area of" in page.locator("#area-text").inner_text())
    tab_to("run")
    page.keyboard.press("Enter")
    expect(page.locator("#asked")).to_have_text("Is it the sea?")


def test_a_drawn_rectangle_limits_every_task(page, port):
    show(page, port)
    page.get_by_role("button", name="Draw area").click()
    page.mouse.move(*on_screen(page, (140, 100), 40, 30))
    page.mouse.down()
    page.mouse.move(*on_screen(page, (140, 100), 100, 90), steps=3)
    page.mouse.up()
    assert run(page, "Ground", "ship")["box"] == [40, 30, 100, 90]
    expect(page.locator("#legend li")).to_have_text(["ship1"])
    assert run(page, "Classify")["box"] == [40, 30, 100, 90]
    expect(page.locator("#answer")).to_have_text("sea")
    page.get_by_role("button", name="Clear").click()
    page.get_by_role("radio", name="Map").check()
    page.get_by_label("Cell side").fill("25")
    assert "box" not in run(page, "Map")
    expect(page.locator("#answer")).to_have_text("6 cells")


def test_a_large_raster_comes_in_tiles_and_its_job_can_be_cancelled(server, page, write_raster, tmp_path):
    pixels = np.tile(np.asarray(miniature.scene("sea", 0, (64, 64))), (64, 64, 1))
    before = server.stored()
    show(page, write_raster(tmp_path / "sea.tif", pixels, tiled=True, compress="zstd"))
    page.mouse.move(*on_screen(page, (4096, 4096), 3900, 200))
    with page.expect_response("**/tiles/0/7/0"):
        for _ in range(5):
            page.mouse.dblclick(*on_screen(page, (4096, 4096), 3900, 200))
            page.wait_for_timeout(300)
    page.get_by_text("Options").click()
    page.get_by_label("Denoising steps").fill("128")
    run(page, "Detect")
    expect(page.locator("#progress-text")).to_contain_text("left")
    with page.expect_response(lambda answer: answer.request.method == "DELETE") as cancelled:
        page.locator("#progress").get_by_role("button", name="Cancel").click()
    assert (cancelled.value.status, server.http.get(cancelled.value.url).status_code) == (204, 404)
    expect(page.locator("#progress")).to_be_hidden()
    page.goto("about:blank")
    server.until(lambda: server.stored() <= before)


def test_users_text_stays_text(page, port):
    markup = "<img src=x onerror=alert(1)><b>x"
    show(page, port, name=f"{markup}.tif")
    expect(page.locator("#file-name")).to_have_text(f"{markup}.tif")
    run(page, "Ask", markup)
    expect(page.locator("#asked")).to_have_text(markup)
    run(page, "Detect", markup)
    expect(page.locator("#failure")).to_contain_text(markup)
    page.evaluate(
        """name => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File(["no image"], name));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        markup,
    )
    expect(page.locator("#trouble")).to_contain_text(f"{markup}: is not a JPEG")
    expect(page.locator("img[src=x], b")).to_have_count(0)


def test_bands_are_asked_for_without_a_second_upload(page, write_raster, tmp_path):
    choose(
        page,
        write_raster(
            tmp_path / "stack.tif", np.random.default_rng(0).integers(9, 4000, (40, 40, 6), "uint16")
        ),
    )
    expect(page.locator("#trouble")).to_contain_text("has 6 bands")
    expect(page.get_by_label("Bands")).to_be_focused()
    with page.expect_response("**/tiles/0/0/0?bands=*") as tile:
        page.keyboard.type("4,3,2\n")
    assert tile.value.ok
    assert run(page, "Classify")["bands"] == [4, 3, 2]
    expect(page.locator("#answer")).to_be_visible()
