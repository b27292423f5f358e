"""Making sure that a virtual raster draws only on local images."""

from pathlib import Path
from xml.etree import ElementTree

from geodit.errors import ImageError
from geodit.imagery.failures import named
from geodit.imagery.formats import identify, read_header


def check_sources(path: Path, parents: tuple[Path, ...] = ()) -> list[Path]:
    """All its sources. It fails on one that is missing, remote or no image, before GDAL would follow it."""
    path = path.resolve()
    if path in parents:
        raise ImageError("is its own source")
    sources = {}
    for element in ElementTree.parse(path).iter():
        if element.tag.lower().endswith(("sourcefilename", "sourcedataset")):
            name = (element.text or "").strip()
            relative = any(key.lower() == "relativetovrt" and flag != "0" for key, flag in element.items())
            sources[path.parent / name if relative else Path(name)] = name
    found = [*sources]
    for source, name in sources.items():
        with named(f"its source {name}"):
            if "://" in name or name.startswith("/vsi"):
                raise ImageError("is not a local file")
            if identify(read_header(source)) == "VRT":
                found += check_sources(source, (*parents, path))
    return found
