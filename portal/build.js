// Bundles the portal and the report into dist/, which the binary embeds. With --check, it fails if dist/ is stale.

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const { outputFiles, metafile } = await build({
  entryPoints: ["src/portal.tsx", "src/report.tsx"],
  outdir: "dist",
  bundle: true,
  minify: true,
  preserveSymlinks: true,
  target: "es2023",
  write: false,
  metafile: true,
});

const folders = Object.keys(metafile.inputs).flatMap((it) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(it) ?? []);
const licences = [...new Set(folders)].sort().map((folder) => {
  const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const files = readdirSync(folder).filter((it) => /^licen[cs]e/i.test(it));
  return [`# ${name}: ${license}`, ...files.map((it) => readFileSync(`${folder}/${it}`, "utf8").trim())].join("\n\n");
});

mkdirSync("dist", { recursive: true });
for (const { path, text } of [...outputFiles, { path: "dist/LICENSES.txt", text: `${licences.join("\n\n")}\n` }]) {
  // A report holds its script inline, where this would change how the rest of the page is parsed.
  if (path.endsWith("report.js") && text.includes("<!--")) throw new Error(`${path} cannot be inlined`);
  if (!process.argv.includes("--check")) writeFileSync(path, text);
  else if (readFileSync(path, "utf8") !== text) throw new Error(`${path} is stale: run \`make portal\``);
}
