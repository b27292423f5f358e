// The ways in which a file is opened: dropped, pasted, chosen, or a sample.

import { request } from "./api.js";
import { $, element } from "./dom.js";

export const bytes = (count) =>
  count >= 1e9 ? `${+(count / 1e9).toFixed(1)} GB` : `${+(count / 1e6).toPrecision(3)} MB`;

/** `open` takes a file, and whether it is a sample. */
export async function offerFiles(info, open) {
  $("formats").append(`, up to ${bytes(info.max_bytes)}`);
  $("open").onclick = $("drop").onclick = () => $("picker").click();
  $("picker").onchange = () => {
    const [file] = $("picker").files;
    $("picker").value = "";
    if (file) open(file);
  };
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dragging"));
  const take = (event, [file]) => {
    document.body.classList.remove("dragging");
    if (!file) return;
    event.preventDefault();
    open(file);
  };
  addEventListener("drop", (event) => take(event, event.dataTransfer.files));
  addEventListener("paste", (event) => take(event, event.clipboardData.files));

  for (const name of info.samples) {
    const file = new File([await (await request(`samples/${name}`)).blob()], name);
    const picture = element("img", { src: URL.createObjectURL(file), alt: "", draggable: false });
    $("samples").append(
      element("button", { onclick: () => open(file, true) }, picture, name.replace(/\.\w+$/, "")),
    );
  }
}
