// Bundles parts.js, and gathers the licence of every package that went into the bundle.
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const vendor = "../page/vendor";
const { metafile } = await build({
  entryPoints: { ol: "parts.js" },
  outdir: vendor,
  bundle: true,
  minify: true,
  format: "esm",
  metafile: true,
  legalComments: "none",
  banner: { js: "/* OpenLayers: see LICENSES.txt */", css: "/* OpenLayers: see LICENSES.txt */" },
});

const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
const folders = new Set(inputs.flatMap((path) => path.match(/^node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
const licences = [...folders].sort().map((folder) => {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`));
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  return `${name} ${version}\n\n${readFileSync(`${folder}/${file}`, "utf8").trim()}\n`;
});
writeFileSync(`${vendor}/LICENSES.txt`, licences.join("\n----\n\n"));
