// The imagery, in its own pixels. The map's y axis points up, so a pixel's y is the negative of the map's.

import { request, withQuery } from "./api.js";
import { basemapLayer } from "./basemap.js";
import { $, calm, tell } from "./dom.js";
import * as ol from "./vendor/ol.js";

const MARGIN = [24, 24, 156, 24]; // the replay lies below
const CLOSEST = 1 / 16; // image pixels to a pixel of the screen
const SMALLEST_AREA = 4;
const AREA_STYLE = [
  new ol.Style({ stroke: new ol.Stroke({ color: "#000a", width: 4 }) }),
  new ol.Style({ stroke: new ol.Stroke({ color: "#fff", width: 2, lineDash: [8, 6] }) }),
];

/** A box in pixels as an extent on the map, or the other way round. */
export const flip = ([x1, y1, x2, y2]) => [x1, -y2, x2, -y1];

let projections = 0;

export class Viewer {
  /** The chosen rectangle in pixels, or null for the whole image. */
  area = null;
  #outline = new ol.VectorSource();
  #scale = new ol.ScaleLine();
  #drag = new ol.DragBox();
  #layers = [];

  constructor(info, { onArea, onTrouble }) {
    Object.assign(this, { info, onArea, onTrouble });
    const outline = new ol.VectorLayer({ source: this.#outline, style: AREA_STYLE, zIndex: 1 });
    // The map's own default interactions would ignore the pointer until it has the keyboard's focus.
    const interactions = ol.interactions({ shiftDragZoom: false });
    this.map = new ol.Map({ target: $("map"), controls: [], interactions, layers: [outline] });
    this.map.addInteraction(this.#drag);
    this.#drag.setActive(false);
    this.#drag.on("boxend", () => this.choose(flip(this.#drag.getGeometry().getExtent())));
    this.map.on("loadstart", () => ($("map").ariaBusy = "true"));
    this.map.on("loadend", () => ($("map").ariaBusy = "false"));
    $("zoom-in").onclick = () => this.#zoom(1);
    $("zoom-out").onclick = () => this.#zoom(-1);
    $("zoom-all").onclick = () => this.fit(this.whole);
    $("area-draw").onclick = () => this.#draw(!this.#drag.getActive());
    $("area-view").onclick = () => this.choose(flip(this.map.getView().calculateExtent()));
    $("area-clear").onclick = () => {
      this.choose(null);
      $("area-draw").focus();
    };
    addEventListener("keydown", (event) => event.key === "Escape" && this.#draw(false));
  }

  show(image, view, bands) {
    this.clear();
    this.whole = [0, 0, view.width, view.height];
    const side = Math.max(view.width, view.height);
    const projection = new ol.Projection({
      code: `pixels-${++projections}`,
      units: "pixels",
      extent: flip([-side, -side, 2 * side, 2 * side]),
      metersPerUnit: view.gsd ?? 1,
      getPointResolution: (resolution) => resolution * (view.gsd ?? 1),
    });
    const basemap = view.mercator && basemapLayer(this.info.basemap, projection, view.mercator, side);
    this.#layers = [basemap, this.#tiles(image, view, bands, projection)].filter(Boolean);
    for (const layer of this.#layers) this.map.addLayer(layer);
    if (view.gsd) this.map.addControl(this.#scale);
    tell(
      $("credit"),
      basemap && (this.info.basemap_credit || `Base map: ${new URL(this.info.basemap).host}`),
    );
    this.#enable(true);
    this.map.updateSize();
    const limits = { extent: flip(this.whole), constrainOnlyCenter: true, enableRotation: false };
    const zooms = { maxResolution: side / 200, minResolution: Math.min(CLOSEST, side / 2000) };
    this.map.setView(new ol.View({ projection, ...limits, ...zooms }));
    this.map.getView().fit(flip(this.whole), { padding: MARGIN });
  }

  clear() {
    for (const layer of this.#layers.splice(0)) this.map.removeLayer(layer);
    this.map.removeControl(this.#scale);
    this.choose(null);
    this.#enable(false);
    tell($("credit"), null);
  }

  /** Bring a box into view, with so many of its own sizes around it. */
  fit([x1, y1, x2, y2], around = 0) {
    const pad = around * Math.max(x2 - x1, y2 - y1);
    const extent = flip([x1 - pad, y1 - pad, x2 + pad, y2 + pad]);
    this.map.getView().fit(extent, { padding: MARGIN, duration: calm() ? 0 : 250 });
  }

  /** Make the part of a box that lies in the image the area. */
  choose(box) {
    const inside = box?.map((value, index) =>
      Math.round(Math.min(Math.max(value, 0), this.whole[2 + (index % 2)])),
    );
    const proper = inside && Math.min(inside[2] - inside[0], inside[3] - inside[1]) >= SMALLEST_AREA;
    this.area = proper && String(inside) !== String(this.whole) ? inside : null;
    this.#outline.clear();
    if (this.area) this.#outline.addFeature(new ol.Feature(ol.fromExtent(flip(this.area))));
    this.#draw(false);
    this.onArea(this.area);
  }

  #tiles(image, { tile, levels }, bands, projection) {
    const extent = flip(this.whole);
    const resolutions = Array.from({ length: levels }, (_, z) => 2 ** (levels - 1 - z));
    const loader = async (z, column, row, { signal }) => {
      try {
        const path = withQuery(`images/${image}/tiles/${levels - 1 - z}/${column}/${row}`, { bands });
        return await createImageBitmap(await (await request(path, { signal })).blob());
      } catch (error) {
        if (!signal.aborted && this.#layers.includes(layer)) this.onTrouble(error.message);
        throw error;
      }
    };
    const tileGrid = new ol.TileGrid({ extent, origin: [0, 0], resolutions, tileSize: tile });
    const source = new ol.ImageTile({
      loader,
      projection,
      tileGrid,
      tileSize: tile,
      wrapX: false,
      zDirection: -1,
    });
    const layer = new ol.TileLayer({ source, extent, cacheSize: 256 });
    return layer;
  }

  #enable(shown) {
    $("map").hidden = $("tools").hidden = $("area-draw").disabled = $("area-view").disabled = !shown;
  }

  #zoom(by) {
    const view = this.map.getView();
    view.animate({ zoom: view.getConstrainedZoom(view.getZoom() + by), duration: calm() ? 0 : 200 });
  }

  #draw(active) {
    this.#drag.setActive(active);
    $("area-draw").ariaPressed = String(active);
    $("hint").hidden = !active;
    $("map").classList.toggle("drawing", active);
  }
}
