"""The manual's commands and links."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
import typer
from PIL import Image

import geotiffs
from geodit.app.cli import app
from geodit.samples import SAMPLES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SELF_CONTAINED = [
    ROOT / "README.md",
    *(ROOT / "docs" / f"{name}.md" for name in ("images", "rasters", "tasks", "python")),
]
"""Pages whose examples need no data set and no training."""


def blocks(page, *languages):
    return re.findall(
        rf"^```(?:{'|'.join(languages)})\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S
    )


def commands(page):
    """Each geodit command's arguments, and the output that the page shows for it, if any."""
    for block in blocks(page, "sh", "console"):
        session = block.startswith("$ ")
        pattern = r"^\$ geodit (.*)\n((?:(?!\$ ).+\n)*)" if session else r"^(?:.* -m )?geodit (.*)\n()"
        for line, shown in re.findall(pattern, block.replace("\\\n", " "), re.M):
            yield shlex.split(re.split(r" [|>&]", line)[0], comments=True), shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_flags_and_imports_exist_and_links_lead_somewhere(page):
    group = typer.main.get_command(app)
    for (name, *arguments), _ in commands(page):
        assert group.commands[name].make_context(name, arguments).params is not None
    for block in blocks(page, "python"):
        exec("\n".join(re.findall(r"^from geodit.*", block, re.M)), {})
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", SELF_CONTAINED, ids=lambda page: page.name)
def test_the_examples_run_and_print_what_the_page_shows(page, bundled, tmp_path, monkeypatch, capsys):
    import geopandas
    import shapely

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("geodit.predict.model.Model.read", lambda *_: bundled)
    monkeypatch.setattr(sys, "argv", ["geodit"])
    (tmp_path / "src").symlink_to(ROOT / "src")
    with Image.open(SAMPLES[0]) as sample:
        for name in ("scene.tif", "airport.tif"):
            geotiffs.write(tmp_path / name, np.asarray(sample)[:240, :240])
    area = shapely.box(500_000, 3_999_900, 500_100, 4_000_000)
    geopandas.GeoSeries([area], crs="EPSG:32611").to_file("airport.gpkg")
    ran = 0
    for arguments, shown in commands(page):
        if arguments[0] not in ("serve", "train") and "--scheduler" not in arguments:
            capsys.readouterr()
            assert not app(arguments, standalone_mode=False)
            # A processor's rounding can change a caption's wording, but not what it is about.
            words = slice(-1, None) if arguments[0] == "caption" else slice(None)
            assert not shown or capsys.readouterr().out.split()[words] == shown.split()[words]
            ran += 1
    for block in blocks(page, "python"):
        exec(block, {})
        ran += 1
    assert ran
