// What the model was trained on: in short beside the form, and in full in a dialog.

import { $, element } from "./dom.js";

const QUESTIONS =
  "Ask about the kind of scene, urban or rural, land cover such as trees, water or roads, and whether, where and " +
  "how many of the objects above. It can't tell names, dates, owners or colours.";

const chips = (names) =>
  element("ul", { className: "chips" }, ...names.map((name) => element("li", {}, name)));

export function fillKnows(info) {
  const parts = [
    ["Objects that it finds and counts", info.classes.length && chips(info.classes)],
    ["Scenes that it names", info.scenes.length && chips(info.scenes)],
    ["Questions", info.questions.length && element("p", { className: "help" }, QUESTIONS)],
    ["Tasks", chips(info.tasks)],
  ];
  $("knows-title").textContent = `What ${info.model} knows`;
  $("knows-lists").append(
    ...parts.flatMap(([title, content]) => (content ? [element("h3", {}, title), content] : [])),
  );
  const scenes = info.scenes.length ? `It names ${info.scenes.length} kinds of scene. ` : "";
  const objects = info.classes.length ? "It finds and counts these objects, and declines others:" : "";
  $("primer-text").textContent = scenes + objects;
  $("primer").hidden = !scenes && !objects;
  $("primer-classes").append(chips(info.classes));
  $("version").textContent = `geodit ${info.version}, on ${info.device}`;
  $("show-knows").onclick = () => $("knows").showModal();
  $("knows-close").onclick = () => $("knows").close();
}
