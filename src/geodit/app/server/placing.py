"""Where a base map lies under a raster's pixels, in a form that the page can compute."""

import numpy as np

from geodit.imagery import Scene
from geodit.imagery.georeference import reproject

WEB_MERCATOR, EQUATOR = "EPSG:3857", 40_075_016.686
POWERS = [(i, j) for i in range(4) for j in range(4 - i)]


def to_web_mercator(scene: Scene) -> list[list[float]] | None:
    """The terms i, j, x, y of a cubic: metres are the sum of (x, y) * u^i * v^j.

    u and v are pixels over the raster's longer side. The fit covers the raster and that length around it.
    None if Web Mercator can't show the place.
    """
    if not (scene.georeference and scene.georeference.crs and scene.gsd):
        return None
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 2, 9)] * 2), axis=2).reshape(-1, 2)
    places = reproject(
        scene.georeference.to_map(grid * max(scene.size)), scene.georeference.crs, WEB_MERCATOR
    )
    if not np.isfinite(places).all():
        return None
    places[:, 0] -= EQUATOR * np.round((places[:, 0] - places[len(grid) // 2, 0]) / EQUATOR)  # antimeridian
    terms = np.prod(grid[:, None] ** np.array(POWERS), axis=2)
    weights = np.linalg.lstsq(terms, places)[0].tolist()
    return [[*powers, *weight] for powers, weight in zip(POWERS, weights, strict=True)]
