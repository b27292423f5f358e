// A finished job: its answer, legend, score slider, list and downloads.

import { download, withQuery } from "./api.js";
import { $, element, number, tell } from "./dom.js";
import { SLIDER_FLOOR } from "./form.js";

const LISTED = 100;
const METHODS = { detector: "From the detector's boxes", "text tower": "Chosen by SigLIP-2's text tower" };

function counted(boxes) {
  const counts = new Map();
  for (const { label } of boxes) counts.set(label, (counts.get(label) ?? 0) + 1);
  return new Map([...counts].sort((a, b) => b[1] - a[1]));
}

export class ResultView {
  #hidden = new Set();

  constructor(info, viewer, overlay, onFilter) {
    Object.assign(this, { info, viewer, overlay, onFilter });
    $("score").oninput = () => this.#refresh();
    for (const button of $("downloads").querySelectorAll("button"))
      button.onclick = () => this.#download(button);
  }

  /** Whether a box passes the slider and the legend. */
  shows = (box) => box.score >= this.#least && !this.#hidden.has(box.label);

  /** The labels in view, commonest first. */
  get labels() {
    return [...counted(this.job.result.boxes.filter(this.shows)).keys()];
  }

  /** An answer counts its boxes, so only the other tasks have a slider. */
  get #least() {
    return this.task === "ask" ? 0 : $("score").valueAsNumber;
  }

  show(task, fields, job, placed) {
    const { result } = job;
    Object.assign(this, { task, fields, job, colours: new Map(Object.entries(job.colours)) });
    this.#hidden.clear();
    $("score").min = task === "detect" ? SLIDER_FLOOR : 0;
    $("score").value = task === "detect" ? this.info.min_score : 0;
    $("score-row").hidden = task === "ask";
    $("asked").textContent = result.prompt ?? "";
    $("notes").replaceChildren(...(result.notes ?? []).map((note) => element("li", {}, note)));
    $("boxes").hidden = !result.boxes.length;
    $("unplaced").hidden = placed;
    for (const button of $("downloads").querySelectorAll("[data-format^=g]")) button.disabled = !placed;
    $("result").hidden = false;
    this.overlay.show(result.boxes, this.colours, task === "map");
    this.#refresh();
  }

  clear() {
    $("result").hidden = true;
    this.overlay.show([]);
  }

  #refresh(keepLegend = false) {
    const passing = this.job.result.boxes.filter((box) => box.score >= this.#least);
    const shown = passing.filter(this.shows);
    $("score-text").textContent = this.#least.toFixed(2);
    [$("answer").textContent, $("how").textContent] = this.#summary(shown);
    if (!keepLegend)
      $("legend").replaceChildren(
        ...[...counted(passing)].slice(0, LISTED).map((each) => this.#entry(...each)),
      );
    $("list").replaceChildren(...shown.slice(0, LISTED).map((box) => this.#item(box)));
    $("list-row").hidden = !shown.length;
    this.overlay.filter(this.shows);
    this.onFilter();
  }

  /** The answer, and a line on how it was reached. */
  #summary(shown) {
    const { text, score, method, skipped = [], boxes } = this.job.result;
    const some = (noun) => `${number(shown.length)} ${noun}${shown.length === 1 ? "" : "s"}`;
    if (this.task === "map") return [some("cell"), METHODS[method] ?? ""];
    if (this.task === "ground")
      return boxes.length ? [`${some("object")} found`, ""] : [text, "Nothing here fits the phrase."];
    if (this.task !== "detect")
      return [text, [`Score ${score.toFixed(2)}`, METHODS[method]].filter(Boolean).join(" · ")];
    if (shown.length) return [`${some("object")} found`, ""];
    const sought = (this.fields.classes ?? this.info.classes)
      .filter((each) => !skipped.includes(each))
      .join(", ");
    if (boxes.length) return ["nothing at this score", "Lower the minimum score to see fainter boxes."];
    return [text, text === "nothing found" ? `It looked for: ${sought}.` : ""];
  }

  #entry(label, count) {
    const onchange = () => {
      if (!this.#hidden.delete(label)) this.#hidden.add(label);
      this.#refresh(true);
    };
    const input = element("input", { type: "checkbox", checked: !this.#hidden.has(label), onchange });
    input.style.setProperty("--colour", this.colours.get(label));
    return element(
      "li",
      {},
      element("label", {}, input, element("bdi", {}, label), element("b", {}, number(count))),
    );
  }

  #item(box) {
    const properties = {
      className: "quiet",
      title: "Zoom to it",
      onclick: () => this.viewer.fit(box.bbox, 1.5),
    };
    return element(
      "li",
      {},
      element("button", properties, element("bdi", {}, box.label), box.score.toFixed(2)),
    );
  }

  /** A file holds what is shown. */
  async #download(button) {
    const path = `jobs/${this.job.id}/result.${button.dataset.format}`;
    tell($("failure"), null);
    await download(withQuery(path, { min_score: this.#least, hide: [...this.#hidden] })).catch((error) =>
      tell($("failure"), error.message),
    );
  }
}
