// Web map tiles, bent to lie under a raster's pixels. The server fits the cubic that places them.

import * as ol from "./vendor/ol.js";

const NEWTON_STEPS = 5;

export function basemapLayer(url, projection, terms, side) {
  const toMetres = ([x, y]) =>
    [0, 1].map((axis) =>
      terms.reduce((sum, [i, j, ...by]) => sum + by[axis] * (x / side) ** i * (-y / side) ** j, 0),
    );

  function toPixels([east, north]) {
    let [x, y] = [side / 2, -side / 2];
    for (let step = 0; step < NEWTON_STEPS; step++) {
      const [here, right, up] = [toMetres([x, y]), toMetres([x + 1, y]), toMetres([x, y + 1])];
      const [a, b, c, d] = [right[0] - here[0], up[0] - here[0], right[1] - here[1], up[1] - here[1]];
      x += (d * (east - here[0]) - b * (north - here[1])) / (a * d - b * c);
      y += (a * (north - here[1]) - c * (east - here[0])) / (a * d - b * c);
    }
    return [x, y];
  }

  ol.addCoordinateTransforms(projection, "EPSG:3857", toMetres, toPixels);
  return new ol.TileLayer({ source: new ol.XYZ({ url, maxZoom: 19 }), extent: projection.getExtent() });
}
