// The page holds one image and one job at a time.

import * as api from "./api.js";
import { $, number, tell } from "./dom.js";
import { bytes, offerFiles } from "./files.js";
import { Form } from "./form.js";
import { fillKnows } from "./knows.js";
import { logIn } from "./login.js";
import { Overlay } from "./overlay.js";
import { startProgress } from "./progress.js";
import { Replay } from "./replay.js";
import { ResultView } from "./result.js";
import { Viewer } from "./viewer.js";

function trouble(message) {
  $("trouble-text").textContent = message ?? "";
  $("trouble").hidden = !message;
}

$("trouble-close").onclick = () => trouble(null);
const info = await logIn().catch((error) => {
  trouble(error.message);
  throw error;
});

const form = new Form(info);
const viewer = new Viewer(info, { onArea: (area) => form.showArea(area), onTrouble: trouble });
const overlay = new Overlay(viewer.map);
const replay = new Replay(info, overlay);
const result = new ResultView(info, viewer, overlay, () => replay.leave());

/** The stored image, and its view once it can be shown. */
let [image, view] = [null, null];
/** What aborts the loading and the job under way. */
let [loading, running] = [null, null];

/** Do a step of opening an image, behind a notice that can cancel it. It tells whether the step succeeded. */
async function whileLoading(text, step) {
  loading?.abort();
  const own = (loading = new AbortController());
  trouble(null);
  $("loading-text").textContent = text;
  $("loading-bar").removeAttribute("value");
  $("loading").hidden = false;
  try {
    await step(own.signal);
    return true;
  } catch (error) {
    if (!own.signal.aborted) trouble(error.message);
    return false;
  } finally {
    if (loading === own) $("loading").hidden = true;
  }
}

async function open(file, isSample = false) {
  const sent = await whileLoading(`Sending ${file.name}…`, async (signal) => {
    if (file.size > info.max_bytes)
      throw new Error(`${file.name} is larger than the limit of ${bytes(info.max_bytes)}.`);
    const stored = await api.upload(file, (share) => ($("loading-bar").value = share || 0), signal);
    close();
    image = stored;
    $("file-name").textContent = image.name;
    $("close").hidden = $("open").hidden = false;
  });
  if (!sent || !(await show())) return;
  ($("text-row").hidden ? $("run") : $("text")).focus({ preventScroll: true });
  if (isSample && form.task === "caption") run();
}

/** Show the image in the form's bands. One that doesn't tell its bands stays stored until they are given. */
async function show() {
  const { bands } = form;
  return whileLoading(`Reading ${image.name}…`, async (signal) => {
    view = await api.read(api.withQuery(`images/${image.id}/view`, { bands }), { signal }).catch((error) => {
      if (/\bbands\b/.test(error.message)) askForBands();
      throw error;
    });
    const facts = [
      `${number(view.width)} × ${number(view.height)} px`,
      view.gsd && `${view.gsd} m per pixel`,
      view.crs,
    ];
    $("file-facts").textContent = facts.filter(Boolean).join(" · ");
    $("gsd").placeholder = view.gsd ?? "unknown";
    $("welcome").hidden = true;
    $("run").disabled = false;
    viewer.show(image.id, view, bands);
  });
}

function askForBands() {
  $("options").open = true;
  $("bands").focus();
}

function close() {
  clearResult();
  if (image) api.discard(`images/${image.id}`);
  image = view = null;
  viewer.clear();
  form.reset();
  $("file-name").textContent = $("file-facts").textContent = "";
  $("close").hidden = $("open").hidden = $("run").disabled = true;
  $("welcome").hidden = false;
}

function clearResult() {
  running?.abort();
  replay.clear();
  result.clear();
  tell($("failure"), null);
}

async function run() {
  clearResult();
  const own = (running = new AbortController());
  const [task, fields] = [form.task, form.fields(viewer.area)];
  try {
    const job = await api.runJob(image.id, task, fields, own.signal, startProgress());
    result.show(task, fields, job, Boolean(view.crs));
    replay.offer(image.id, task, fields, job, result.shows);
    $("answer").scrollIntoView({ block: "nearest" });
    if (task === "detect") form.prefer(result.labels);
  } catch (error) {
    if (!own.signal.aborted) tell($("failure"), error.message);
  } finally {
    if (running === own) [running, $("progress").hidden] = [null, true];
  }
}

$("form").onsubmit = (event) => {
  event.preventDefault();
  run();
};
$("bands").onchange = () => image && $("bands").reportValidity() && show();
$("cancel").onclick = () => {
  running?.abort();
  $("run").focus();
};
$("loading-cancel").onclick = () => {
  loading.abort();
  if (!view) close();
};
$("close").onclick = () => {
  loading?.abort();
  close();
  trouble(null);
  $("drop").focus();
};
addEventListener("beforeunload", (event) => running && event.preventDefault());
addEventListener("pagehide", close);
// An open page keeps its image from being deleted as unused.
setInterval(
  () => image && api.request(`images/${image.id}`).catch(() => {}),
  Math.min(info.keep_seconds / 4, 60) * 1000,
);

fillKnows(info);
await offerFiles(info, open).catch((error) => trouble(error.message));
