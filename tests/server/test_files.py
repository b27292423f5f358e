"""Uploads that point elsewhere, claim too much, or are damaged."""

import io
import struct
import zlib
from random import Random

import numpy as np
import pytest
import rasterio
from PIL import Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2
from rasterio.shutil import copy

import miniature

SEA = np.asarray(miniature.scene("sea", 0, (64, 64)))
VRT = """<VRTDataset rasterXSize="64" rasterYSize="64"><VRTRasterBand dataType="Byte" band="1">
<SimpleSource><SourceFilename>{}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"""
MERCATOR = (
    'ESRI PE String = PROJCS["Custom",GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137,'
    '298.257223563]],PRIMEM["Greenwich",0],UNIT["Degree",0.0174532925199433]],PROJECTION["Mercator_1SP"],'
    'UNIT["Meter",1],EXTENSION["PROJ4","+proj=merc +a=6378137 +b=6378137 +units=m +nadgrids={} +wktext"]]|'
)


def refused(server, path, status, cause, name=None):
    before = server.stored()
    for answer in (server.call("caption", path, name), server.upload(path, name)):
        assert answer.status_code == status
        assert answer.json()["detail"].startswith(f"{name or path.name}: ")
        assert cause in answer.json()["detail"]
    assert server.stored() <= before


def test_a_path_or_a_url_is_not_read(server, port):
    for text in (str(port), port.as_uri(), f"{server.url}/v1/samples/road.jpg"):
        for sent in (
            {"data": {"image": text}},
            {"json": {"image": text}},
            {"files": {"image": (None, text)}},
        ):
            answer = server.http.post("/v1/caption", **sent)
            assert answer.status_code == 422
            assert "paths and URLs are not read" in answer.json()["detail"]


@pytest.mark.parametrize("before", ["", "\ufeff<?xml version='1.0'?><!-- II* -->"])
def test_a_vrt_is_refused_under_any_name(server, port, tmp_path, before):
    (tmp_path / "a").write_text(before + VRT.format(port), encoding="utf-8")
    refused(server, tmp_path / "a", 415, "can point to other files", name="photo.jpg")


@pytest.mark.parametrize("start", ["GIF89a", "II*\x01", "<GDAL_WMS>", "\xff\xd8\xff"])
def test_a_vrt_behind_other_bytes_is_not_sniffed(server, port, tmp_path, start):
    (tmp_path / "a.vrt").write_text(start + VRT.format(port), encoding="latin-1")
    assert server.call("caption", tmp_path / "a.vrt").status_code in (413, 415, 422)


@pytest.mark.parametrize("driver", ["HFA", "NITF"])
def test_formats_with_outside_parts_are_refused(server, write_raster, tmp_path, driver):
    path = write_raster(
        tmp_path / "a.tif", SEA, driver=driver, **({"ICORDS": "N"} if driver == "NITF" else {})
    )
    refused(server, path, 415, "can point to other files")


@pytest.mark.parametrize(
    "profile",
    [
        {},
        {"BIGTIFF": "YES", "ENDIANNESS": "BIG"},
        {"driver": "JP2OpenJPEG", "CODEC": "JP2", "WRITE_METADATA": "YES"},
    ],
)
def test_a_file_that_names_its_overviews_is_refused(server, write_raster, tmp_path, profile):
    secret = write_raster(tmp_path / "secret.tif", SEA[::2, ::2])
    plain, path = write_raster(tmp_path / "plain.tif", SEA), tmp_path / "sent"
    copy(plain, path, **{"driver": "GTiff", **profile})
    assert server.call("caption", path).status_code == 200
    with rasterio.open(plain, "r+") as file:
        file.update_tags(ns="OVERVIEWS", overview_file=str(secret))
    copy(plain, path, **{"driver": "GTiff", "COPY_SRC_MDD": "YES", **profile})
    path.with_suffix(".aux.xml").unlink(missing_ok=True)
    with rasterio.open(path) as file:
        assert file.overviews(1) == [2]  # GDAL would follow it
    refused(server, path, 415, "points to another file for its overviews")


def cited(grid):
    tags, text = ImageFileDirectory_v2(), MERCATOR.format(grid)
    tags[33550], tags[33922], tags[34737] = (1.0, 1.0, 0.0), (0.0,) * 6, text
    tags[34735] = (1, 1, 0, 2, 1024, 0, 1, 32767, 3073, 34737, len(text), 0)
    stored = io.BytesIO()
    Image.fromarray(SEA).save(stored, "TIFF", tiffinfo=tags)
    return stored.getvalue()


def test_a_crs_that_names_a_file_is_refused(server, write_raster, tmp_path):
    path = tmp_path / "a.tif"
    path.write_bytes(cited("@null"))
    assert server.call("caption", path).status_code == 200
    path.write_bytes(cited(f"@null,{tmp_path}/secret.gsb"))
    with rasterio.open(path) as file:
        assert "secret.gsb" in file.crs.to_wkt()  # PROJ would open it
    refused(server, path, 415, "names a grid file")

    box = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03") + path.read_bytes()
    jp2 = write_raster(tmp_path / "a.jp2", SEA, driver="JP2OpenJPEG")
    jp2.write_bytes(jp2.read_bytes() + struct.pack(">I4s", len(box) + 8, b"uuid") + box)
    refused(server, jp2, 415, "names a grid file")


def test_names_choose_no_place_and_make_no_sidecar(server, write_raster, tmp_path):
    miniature.scene("sea", 0).save(tmp_path / "a.png")
    for name in ("../../a.png", f"{tmp_path}/b.png", "..", "a.png.aux.xml", "海" * 300):
        before = server.stored()
        assert server.upload(tmp_path / "a.png", name).json()["name"] == name
        [path] = server.stored() - before
        assert [*path.parent.iterdir()] == [path]
    assert [*tmp_path.iterdir()] == [tmp_path / "a.png"]


def test_pixels_are_counted_before_any_is_decoded(server, tmp_path):
    def chunk(kind, content):
        return (
            struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""))
    refused(server, tmp_path / "a.png", 413, "has 60000 x 60000 pixels, above the limit of 500,000,000")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "JPEG2000"])
def test_damage_is_never_the_servers_fault(server, port, tmp_path, kind):
    path, random = tmp_path / "damaged", Random(kind)
    Image.open(port).save(path, kind)
    whole = (port if kind == "TIFF" else path).read_bytes()
    assert server.call("classify", path).status_code == 200
    for _ in range(12):
        content = bytearray(whole[: random.choice([0, 9, 200, len(whole) // 2, None, None, None])])
        for _ in range(3 * bool(content)):
            content[random.randrange(min(len(content), 300))] = random.randrange(256)
        path.write_bytes(content)
        answer = server.call("classify", path, box="0,0,9,9")
        assert answer.status_code in (200, 413, 415, 422)
        assert "upload-" not in answer.text
