"""A server with a token, small limits and a base map."""

import io
import socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import pytest
import rasterio
from PIL import Image
from playwright.sync_api import expect
from rasterio.warp import transform

TOKEN = "a-token-for-these-tests"


@pytest.fixture(scope="module")
def basemap():
    """The address of a web map that is green all over, and the tiles that were asked of it."""
    asked, tile = [], io.BytesIO()
    Image.new("RGB", (256, 256), (0, 255, 0)).save(tile, "PNG")

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append([*map(int, self.path.split("/")[1:])])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(tile.getvalue())

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as tiles:
        Thread(target=tiles.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{tiles.server_port}", asked
        tiles.shutdown()


@pytest.fixture
def flags(tiny, basemap):
    limits = ("--max-gigabytes", 0.001, "--max-gigapixels", 2, "--max-queue", 2, "--keep-minutes", 0.05)
    return *tiny, *limits, "--token", TOKEN, "--basemap", basemap[0] + "/{z}/{x}/{y}"


@pytest.fixture
def server(serve, flags):
    server = serve(*flags)
    server.http.headers["Authorization"] = f"Bearer {TOKEN}"
    return server


def status_without_a_body(server, length):
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=120) as connection:
        head = f"POST /v1/images HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
        connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode())
        return int(connection.makefile().readline().split()[1])


def test_the_api_needs_the_token(server):
    for given in (b"", b"Bearer", b"Bearer \xff", f"Basic {TOKEN}".encode(), f"Bearer {TOKEN}x".encode()):
        assert server.http.get("/v1/info", headers={"Authorization": given}).status_code == 401
    assert server.http.get("/health", headers={"Authorization": ""}).status_code == 200
    assert server.http.get("/v1/info", headers={"Host": "gis.example"}).status_code == 200
    assert server.http.get("/v1/info", headers={"Origin": "https://other.example"}).status_code == 403


def test_too_much_is_refused_before_it_is_read(server, tmp_path):
    assert status_without_a_body(server, 10**6 + 1) == 413
    unstated = server.http.post("/v1/images", content=iter([bytes(10**5)] * 11))
    assert (unstated.status_code, server.stored()) == (413, set())
    shape = {
        "width": 50_000,
        "height": 50_000,
        "count": 1,
        "dtype": "uint8",
        "transform": (2, 0, 0, 0, -2, 0),
    }
    rasterio.open(tmp_path / "vast.tif", "w", **shape, tiled=True, sparse_ok=True).close()
    answer = server.call("detect", tmp_path / "vast.tif")
    assert answer.status_code == 413
    assert "above the limit of 2,000,000,000" in answer.json()["detail"]


def test_a_full_queue_is_refused_and_an_unused_image_goes(server, endless, port):
    image = server.upload(endless).json()["id"]
    jobs = [server.start(image, "detect") for _ in range(2)]
    assert status_without_a_body(server, 1000) == 429
    assert server.call("caption", port).headers["Retry-After"] == "1"
    server.http.delete(f"/v1/jobs/{jobs[0]}")
    assert server.upload(port).status_code == 201
    server.until(lambda: [path.name for path in server.stored()] == ["upload-endless_tif"])
    assert server.http.delete(f"/v1/images/{image}").status_code == 204


def test_the_page_asks_for_the_token_and_places_the_base_map(server, visit, basemap, port, tmp_path):
    page = visit(f"{server.url}/#token=wrong", basemap[0])
    page.get_by_role("textbox", name="Token").fill(TOKEN)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="meadow").wait_for()
    assert page.url == f"{server.url}/"
    page.locator("#picker").set_input_files(port)
    expect(page.locator("#map")).to_have_attribute("aria-busy", "false")
    page.screenshot(path=tmp_path / "page.png")
    assert Image.open(tmp_path / "page.png").convert("RGB").getpixel((400, 700)) == (0, 255, 0)
    [east], [north] = transform("EPSG:32633", "EPSG:3857", [500_035], [3_999_975])
    zoom, shares = basemap[1][0][0], (0.5 + east / 40_075_016.686, 0.5 - north / 40_075_016.686)
    assert zoom >= 18
    assert [zoom, *(int(share * 2**zoom) for share in shares)] in basemap[1]


def test_uploads_go_with_the_server_even_if_it_was_killed(serve, flags, server, endless):
    server.start(server.upload(endless).json()["id"], "detect")
    server.process.kill()
    server.process.wait()
    assert server.stored()

    server = serve(*flags)
    assert not server.stored()
    server.http.headers["Authorization"] = f"Bearer {TOKEN}"
    server.start(server.upload(endless).json()["id"], "detect")
    server.process.terminate()
    assert (server.process.wait(120), server.stored()) == (0, set())
