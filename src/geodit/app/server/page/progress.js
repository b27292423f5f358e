// A job's progress, with the time left.

import { $, number } from "./dom.js";

function duration(seconds) {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** Show the bar, and give a function that takes each new state of the job. */
export function startProgress() {
  let first = null;
  const update = ({ state, done, total }) => {
    if (!done) {
      first = null;
      $("progress-bar").removeAttribute("value");
      $("progress-text").textContent = state === "queued" ? "Waiting for the model…" : "Working…";
      return;
    }
    first ??= { done, time: performance.now() };
    const left = ((performance.now() - first.time) / 1000 / (done - first.done)) * (total - done);
    const estimate = done > first.done && done < total ? `, about ${duration(left)} left` : "";
    $("progress-bar").value = done / total;
    $("progress-text").textContent = `${number(done)} of ${number(total)} windows${estimate}`;
  };
  update({});
  $("progress").hidden = false;
  return update;
}
