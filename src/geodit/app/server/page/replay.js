// The denoising, step by step. Words come with their steps; boxes are found again with each smaller number of steps.

import { runJob } from "./api.js";
import { $, calm, colour, element } from "./dom.js";
import { between, phase, tracks } from "./stages.js";

const STEP_MS = { words: 320, boxes: 1100 };
const MOST_BOX_STEPS = 12;
const MOST_DRAFTS = 1500;

export class Replay {
  #frame = null;
  #fetching = null;
  /** Fetches the earlier steps of boxes, and gives what draws them. */
  #load = null;
  /** Draws a time from 0 to the last step. Until a replay of boxes is asked for, there is none. */
  #draw = null;

  constructor(info, overlay) {
    Object.assign(this, { info, overlay });
    $("play").onclick = () => (this.#frame ? this.#pause() : this.#play());
    $("leave").onclick = () => {
      this.leave();
      $("play").focus();
    };
    $("step").oninput = async () => {
      this.#pause();
      if (await this.#ready()) this.#at($("step").valueAsNumber);
    };
  }

  /** `shows` tells which of the final boxes the user kept. */
  offer(image, task, fields, job, shows) {
    this.clear();
    const { trace, method, boxes } = job.result;
    if (trace) this.#offerWords(trace);
    else if (method === "detector" && task !== "map" && boxes.length)
      this.#offerBoxes(image, task, fields, job, shows);
  }

  clear() {
    this.#pause();
    this.#fetching?.abort();
    this.#draw = this.#fetching = this.#load = null;
    $("replay").hidden = true;
    $("words").replaceChildren();
    $("replay-note").textContent = "";
  }

  /** Put the result back in the place of the drafts. */
  leave() {
    if (!this.#load) return;
    this.#pause();
    this.overlay.drafts(null);
    $("leave").disabled = true;
    this.#mark(this.last);
  }

  #offerWords(trace) {
    const steps = trace.map((token) => token.step);
    const [first, last] = [Math.min(...steps), Math.max(...steps)];
    const words = trace.map(({ text, step, confidence }) => {
      const className = `${phase(step, first, last)} ${text.startsWith(" ") ? "starts" : ""}`;
      return element(
        "span",
        { className, title: `Step ${step}, confidence ${confidence.toFixed(2)}` },
        text.trim(),
      );
    });
    $("words").replaceChildren(...words);
    this.#draw = (time) =>
      words.forEach((word, index) => word.classList.toggle("masked", steps[index] > time));
    this.#open("words", last, true);
    if (!calm()) this.#play();
  }

  #offerBoxes(image, task, fields, job, shows) {
    const last = fields.steps ?? this.info.box_steps;
    const small = job.total <= this.info.remembered;
    this.#open("boxes", last, small && last <= MOST_BOX_STEPS);
    if (!small) $("replay-note").textContent = "Choose a smaller area to replay how its boxes formed.";
    else if (last > MOST_BOX_STEPS)
      $("replay-note").textContent = `A replay shows up to ${MOST_BOX_STEPS} steps of boxes.`;
    this.#load = async (signal) => {
      const steps = [];
      for (let step = 1; step < last; step++) {
        const faint = task === "ground" ? {} : { min_score: 0 };
        steps.push((await runJob(image, task, { ...fields, ...faint, steps: step }, signal)).result.boxes);
      }
      const followed = tracks([...steps, job.result.boxes].map((boxes) => boxes.slice(0, MOST_DRAFTS)));
      return (time) => this.overlay.drafts(followed.flatMap((track) => this.#draft(track, time, shows)));
    };
  }

  #draft(track, time, shows) {
    const [box, kept] = [between(track, time), track.final && shows(track.final)];
    if (!box) return [];
    if (kept && Math.ceil(time - 0.7) >= track.fixedAt) {
      const when =
        track.fixedAt > 1 && track.fixedAt === this.last ? "late" : phase(track.fixedAt, 1, this.last);
      return [{ ...box, fixed: true, colour: colour(when) }];
    }
    return [
      { ...box, colour: "#ffffff", opacity: box.opacity * (kept ? 1 : 0.8 * Math.min(this.last - time, 1)) },
    ];
  }

  #open(kind, last, playable) {
    Object.assign(this, { kind, last });
    $("replay").hidden = false;
    $("player").hidden = $("key").hidden = !playable;
    $("key-draft").hidden = $("leave").hidden = kind === "words";
    $("leave").disabled = true;
    $("step").max = last;
    this.#mark(last);
  }

  /** Whether there is something to draw, once the steps of boxes are fetched. */
  async #ready() {
    if (this.#draw || this.#fetching) return Boolean(this.#draw);
    const { signal } = (this.#fetching = new AbortController());
    $("replay-note").textContent = "Running the earlier steps…";
    try {
      this.#draw = await this.#load(signal);
      $("replay-note").textContent = "";
    } catch (error) {
      if (signal.aborted) return false;
      $("replay-note").textContent = error.message;
    }
    this.#fetching = null;
    return Boolean(this.#draw);
  }

  async #play() {
    if (!(this.#draw || (await this.#ready()))) return;
    const from = $("step").valueAsNumber % this.last;
    const start = performance.now();
    const tick = () => {
      const time = Math.min(from + (performance.now() - start) / STEP_MS[this.kind], this.last);
      this.#at(calm() ? Math.floor(time) : time);
      if (time < this.last) this.#frame = requestAnimationFrame(tick);
      else this.#pause();
    };
    $("play").textContent = "Pause";
    tick();
  }

  #pause() {
    cancelAnimationFrame(this.#frame);
    this.#frame = null;
    $("play").textContent = "Replay";
  }

  #at(time) {
    this.#draw(time);
    $("leave").disabled = false;
    this.#mark(Math.floor(time));
  }

  #mark(step) {
    $("step").value = step;
    $("step-text").textContent = $("step").ariaValueText = `Step ${step} of ${this.last}`;
  }
}
