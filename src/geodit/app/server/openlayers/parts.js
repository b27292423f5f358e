import "ol/ol.css";

export { default as Feature } from "ol/Feature.js";
export { default as Map } from "ol/Map.js";
export { default as View } from "ol/View.js";
export { default as ScaleLine } from "ol/control/ScaleLine.js";
export { fromExtent } from "ol/geom/Polygon.js";
export { default as DragBox } from "ol/interaction/DragBox.js";
export { defaults as interactions } from "ol/interaction/defaults.js";
export { default as TileLayer } from "ol/layer/Tile.js";
export { default as VectorLayer } from "ol/layer/Vector.js";
export { Projection, addCoordinateTransforms } from "ol/proj.js";
export { default as ImageTile } from "ol/source/ImageTile.js";
export { default as VectorSource } from "ol/source/Vector.js";
export { default as XYZ } from "ol/source/XYZ.js";
export { Fill, Stroke, Style, Text } from "ol/style.js";
export { default as TileGrid } from "ol/tilegrid/TileGrid.js";
