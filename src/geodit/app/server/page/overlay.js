// Boxes and cells over the imagery, and the drafts of a replay in their place.

import { $, tell } from "./dom.js";
import * as ol from "./vendor/ol.js";
import { flip } from "./viewer.js";

const EDGE = new ol.Style({ stroke: new ol.Stroke({ color: "#000b", width: 4 }), zIndex: 0 });
const FONT = `600 12px ${getComputedStyle(document.body).fontFamily}`;
const TAGGED_FROM = 44; // pixels of the screen across a box

const feature = (box) => new ol.Feature({ geometry: ol.fromExtent(flip(box.bbox)), box });

export class Overlay {
  #styles = new Map();
  #shown = () => true;
  #boxes = new ol.VectorLayer({
    source: new ol.VectorSource(),
    zIndex: 2,
    style: (each) => this.#style(each),
  });
  #tags = new ol.VectorLayer({
    source: this.#boxes.getSource(),
    zIndex: 3,
    declutter: true,
    style: (each, resolution) => this.#tag(each, resolution),
  });
  #drafts = new ol.VectorLayer({ source: new ol.VectorSource(), zIndex: 4, style: draftStyle });

  constructor(map) {
    for (const layer of [this.#boxes, this.#tags, this.#drafts]) map.addLayer(layer);
    map.on(["pointermove", "singleclick"], ({ coordinate, pixel, dragging }) => {
      const under = dragging ? [] : this.#boxes.getSource().getFeaturesAtCoordinate(coordinate);
      const box = under
        .map((each) => each.get("box"))
        .filter(this.#shown)
        .sort((a, b) => b.score - a.score)[0];
      tell($("tooltip"), box && this.#boxes.getVisible() && `${box.label} · ${box.score.toFixed(2)}`);
      Object.assign($("tooltip").style, { left: `${pixel[0]}px`, top: `${pixel[1]}px` });
    });
    $("map").addEventListener("pointerleave", () => tell($("tooltip"), null));
  }

  /** `colours` maps each label to its colour. Cells are tinted, and objects outlined. */
  show(boxes, colours = new Map(), cells = false) {
    Object.assign(this, { colours, cells });
    this.#styles.clear();
    this.#boxes.getSource().clear(true);
    this.#boxes.getSource().addFeatures(boxes.map(feature));
    this.drafts(null);
  }

  filter(shown) {
    this.#shown = shown;
    this.#boxes.getSource().changed();
  }

  /** Show boxes that have a `colour`, an `opacity` and whether they are `fixed`; or with null, the result again. */
  drafts(boxes) {
    for (const layer of [this.#boxes, this.#tags]) layer.setVisible(!boxes);
    this.#drafts.getSource().clear(true);
    this.#drafts.getSource().addFeatures((boxes ?? []).map(feature));
  }

  #style(each) {
    const box = each.get("box");
    if (!this.#shown(box)) return undefined;
    const color = this.colours.get(box.label);
    if (!this.#styles.has(color)) {
      const tint = {
        fill: new ol.Fill({ color: `${color}66` }),
        stroke: new ol.Stroke({ color: "#0007", width: 1 }),
      };
      const line = { stroke: new ol.Stroke({ color, width: 2 }), zIndex: 1 };
      this.#styles.set(color, this.cells ? new ol.Style(tint) : [EDGE, new ol.Style(line)]);
    }
    return this.#styles.get(color);
  }

  #tag(each, resolution) {
    const box = each.get("box");
    const across = (box.bbox[2] - box.bbox[0]) / resolution;
    if (across < TAGGED_FROM || !this.#shown(box) || (this.cells && across < 7 * box.label.length))
      return undefined;
    const text = new ol.Text({
      text: this.cells ? box.label : `${box.label} ${box.score.toFixed(2)}`,
      font: FONT,
      fill: new ol.Fill({ color: "#fff" }),
      backgroundFill: new ol.Fill({ color: "#0c1015c8" }),
      padding: [2, 3, 1, 4],
      overflow: true,
      offsetY: this.cells ? 0 : -((box.bbox[3] - box.bbox[1]) / resolution / 2 + 10),
    });
    return new ol.Style({ text });
  }
}

function draftStyle(each) {
  const { colour, opacity, fixed } = each.get("box");
  const alpha = (share) =>
    Math.round(255 * share * opacity)
      .toString(16)
      .padStart(2, "0");
  const stroke = new ol.Stroke({
    color: colour + alpha(1),
    width: fixed ? 3 : 1.5,
    lineDash: fixed ? undefined : [5, 4],
  });
  return [
    new ol.Style({
      stroke: new ol.Stroke({ color: `#000000${alpha(0.5)}`, width: fixed ? 5 : 3 }),
      zIndex: 0,
    }),
    new ol.Style({
      stroke,
      fill: new ol.Fill({ color: colour + alpha(fixed ? 0.2 : 0.06) }),
      zIndex: fixed ? 2 : 1,
    }),
  ];
}
