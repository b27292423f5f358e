// The choice of a task, with its text, suggestions and options.

import { $, element, number } from "./dom.js";

export const SLIDER_FLOOR = 0.01;

const TASKS = {
  caption: { run: "Write a caption", help: "Describes the image or the area in a sentence." },
  ask: { run: "Ask", help: "Answers about land cover and the kind of place, and counts objects." },
  classify: {
    run: "Classify the scene",
    help: "Names the kind of scene, with its own labels or with yours.",
  },
  ground: { run: "Find it", help: "Finds the object that a phrase picks out by its class, place or size." },
  detect: { run: "Detect objects", help: "Draws a box around every object of the classes that it knows." },
  map: { run: "Map the cells", help: "Cuts the image into cells, and labels, captions or questions each." },
};
const TEXTS = {
  ask: { field: "question", label: "Question", required: true },
  classify: { field: "labels", label: "Your own labels (optional)", placeholder: "forest, farmland, town" },
  ground: { field: "phrase", label: "Phrase", required: true },
  detect: { field: "classes", label: "Only these classes (optional)", placeholder: "all that it knows" },
};

const capitalised = (word) => word[0].toUpperCase() + word.slice(1);
const plural = (noun) =>
  /(s|x|ch|sh)$/.test(noun) ? `${noun}es` : `${noun.replace(/([^aeiou])y$/, "$1ie")}s`;
const numberIn = (id) => ($(id).value === "" ? undefined : Number($(id).value));

function listIn(id) {
  const items = $(id)
    .value.split(",")
    .map((each) => each.trim())
    .filter(Boolean);
  return items.length ? items : undefined;
}

export class Form {
  #typed = {};
  /** The classes to suggest: those last seen in the image come first. */
  #classes;

  constructor(info) {
    this.info = info;
    this.#classes = info.classes;
    for (const option of [...$("each").options]) if (!info.tasks.includes(option.value)) option.remove();
    const offered = Object.keys(TASKS).filter(
      (task) => info.tasks.includes(task) || (task === "map" && $("each").length),
    );
    for (const [index, value] of offered.entries()) {
      const input = element("input", { type: "radio", name: "task", value, checked: !index });
      $("tasks").append(element("label", {}, input, capitalised(value)));
    }
    $("tasks").onchange = $("each").onchange = () => this.#refresh();
    $("text").oninput = () => (this.#typed[this.#kind] = $("text").value);
    $("form").addEventListener(
      "invalid",
      (event) => event.target.closest("details")?.setAttribute("open", ""),
      true,
    );
    this.#refresh();
  }

  get task() {
    return $("tasks").querySelector(":checked").value;
  }

  get bands() {
    return listIn("bands")?.map(Number);
  }

  /** The task whose text is wanted. A map takes that of its cells. */
  get #kind() {
    return this.task === "map" ? $("each").value : this.task;
  }

  /** The body of the request. */
  fields(box) {
    const text = TEXTS[this.#kind];
    return {
      box: box ?? undefined,
      bands: this.bands,
      gsd: numberIn("gsd"),
      steps: numberIn("steps"),
      trace: true,
      ...(text && { [text.field]: text.required ? $("text").value : listIn("text") }),
      ...(this.task === "detect" && { min_score: SLIDER_FLOOR }),
      ...(this.task === "map" && { task: $("each").value, cell: numberIn("cell") }),
    };
  }

  /** Forget what belonged to the last image. */
  reset() {
    for (const id of ["bands", "gsd", "cell"]) $(id).value = "";
    this.prefer([]);
  }

  prefer(classes) {
    this.#classes = [
      ...new Set([...classes.filter((each) => this.info.classes.includes(each)), ...this.info.classes]),
    ];
    if (!$("suggestions").contains(document.activeElement)) this.#refresh();
  }

  showArea(area) {
    const size = area && `${number(area[2] - area[0])} × ${number(area[3] - area[1])} px`;
    $("area-text").textContent = area ? `Area of ${size}` : "Whole image";
    $("area-clear").hidden = !area;
  }

  #refresh() {
    const [task, text, suggestions] = [TASKS[this.task], TEXTS[this.#kind], this.#suggestions()];
    $("task-help").textContent = task.help;
    $("run").textContent = task.run;
    $("each-row").hidden = this.task !== "map";
    $("text-row").hidden = !text;
    $("text-label").textContent = text?.label ?? "";
    $("text").value = this.#typed[this.#kind] ?? "";
    $("text").required = Boolean(text?.required);
    $("text").placeholder = text?.placeholder ?? suggestions[0] ?? "";
    const chip = (each) => element("button", { type: "button", onclick: () => this.#take(each) }, each);
    $("suggestions").replaceChildren(...suggestions.map(chip));
  }

  #suggestions() {
    const [first, second = first] = this.#classes;
    if (this.#kind === "ask")
      return [...this.info.questions, ...(first ? [`How many ${plural(first)} are there?`] : [])];
    if (this.#kind === "ground")
      return [`the largest ${first}`, `the leftmost ${first}`, `all ${plural(second)}`];
    return this.#kind === "detect" ? this.info.classes : [];
  }

  /** A class joins or leaves the list. A question or phrase is asked at once. */
  #take(suggestion) {
    const listed = new Set(listIn("text"));
    if (!listed.delete(suggestion)) listed.add(suggestion);
    this.#typed[this.#kind] = $("text").value = this.task === "detect" ? [...listed].join(", ") : suggestion;
    if (this.task !== "detect" && !$("run").disabled) $("form").requestSubmit();
  }
}
