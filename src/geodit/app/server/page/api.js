// The server's HTTP API.

const UNREACHABLE = "The server can't be reached. Is geodit serve still running?";
const POLL_SECONDS = 0.4;
/** The server's advice names fields, for which the page has controls. */
const REMEDIES = [
  [/pass box$/, "draw an area"],
  [/pass bands/, "set Bands to"],
  [/pass classify labels/, "classify it with labels of your own"],
  [/or gsd/, "or set Metres per pixel"],
  [/needs gsd/, "needs Metres per pixel, under Options"],
];

export class Refusal extends Error {
  constructor(status, cause) {
    const text = cause ?? `The server answered with status ${status}.`;
    super(REMEDIES.reduce((reworded, [field, control]) => reworded.replace(field, control), text));
    this.status = status;
  }
}

export const setToken = (token) => sessionStorage.setItem("token", token);

function credentials() {
  const token = sessionStorage.getItem("token");
  return token ? { Authorization: `Bearer ${token}` } : {};
}

/** A path with those of some parameters that have a value. */
export function withQuery(path, parameters) {
  const pairs = Object.entries(parameters).flatMap(([key, value]) =>
    [value ?? []].flat().map((one) => [key, one]),
  );
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

export async function request(path, { json, ...options } = {}) {
  const sent = json ? { method: "POST", body: JSON.stringify(json) } : {};
  const headers = { ...credentials(), ...(json && { "Content-Type": "application/json" }) };
  const response = await fetch(`v1/${path}`, { ...sent, ...options, headers }).catch((error) => {
    throw options.signal?.aborted ? error : new Refusal(0, UNREACHABLE);
  });
  if (!response.ok) throw new Refusal(response.status, (await response.json().catch(() => ({}))).detail);
  return response;
}

export const read = async (path, options) => (await request(path, options)).json();

/** Delete an image or cancel a job, even while the page closes. */
export const discard = (path) => request(path, { method: "DELETE", keepalive: true }).catch(() => {});

/** Store a file. Unlike fetch, XMLHttpRequest tells how much is sent. */
export function upload(file, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const sending = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    sending.open("POST", `v1/${withQuery("images", { name: file.name })}`);
    const headers = { ...credentials(), "Content-Type": "application/octet-stream" };
    for (const [name, value] of Object.entries(headers)) sending.setRequestHeader(name, value);
    sending.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    sending.onload = () =>
      sending.status === 201
        ? resolve(sending.response)
        : reject(new Refusal(sending.status, sending.response?.detail));
    sending.onerror = () => reject(new Refusal(0, `${file.name} could not be sent. ${UNREACHABLE}`));
    sending.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => sending.abort());
    sending.send(file);
  });
}

/** Run a task as a job, to its end. Aborting the signal cancels it on the server too. */
export async function runJob(image, task, fields, signal, onProgress = () => {}) {
  let job = await read(`images/${image}/${task}`, { json: fields });
  try {
    while (job.state === "queued" || job.state === "running") {
      signal.throwIfAborted();
      onProgress(job);
      job = await read(`jobs/${job.id}?wait=${POLL_SECONDS}`, { signal });
    }
  } catch (error) {
    if (signal.aborted) discard(`jobs/${job.id}`);
    throw error;
  }
  signal.throwIfAborted();
  if (job.state !== "done") throw new Refusal(422, job.error ?? "The job was cancelled.");
  return job;
}

/** Save what the server sends, under the name that it gives. */
export async function download(path) {
  const response = await request(path);
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").match(/"(.*)"/)[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
