import { chmodSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { build } from "esbuild";
import { generate } from "./generate.mjs";

const shared = { bundle: true, minify: true, legalComments: "none", logLevel: "warning" };

/** `import x from "./file?text"` is the file's text; `"./file.ts?browser"` is that file bundled for a page. */
const embed = {
  name: "embed",
  setup(plugin) {
    plugin.onResolve({ filter: /\?(text|browser)$/ }, ({ path, resolveDir }) => {
      const [file, namespace] = path.split("?");
      return { path: resolve(resolveDir, file), namespace };
    });
    plugin.onLoad({ filter: /./, namespace: "text" }, ({ path }) => ({
      contents: readFileSync(path),
      loader: "text",
    }));
    plugin.onLoad({ filter: /./, namespace: "browser" }, async ({ path }) => {
      const options = { entryPoints: [basename(path)], absWorkingDir: dirname(path), target: "es2022" };
      const { outputFiles } = await build({ ...shared, ...options, write: false });
      return { contents: outputFiles[0].text, loader: "text" };
    });
  },
};

await generate();
rmSync("dist", { recursive: true, force: true });
await build({
  ...shared,
  entryPoints: { skein: "src/cli/main.ts", index: "src/index.ts" },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  platform: "node",
  target: "node20",
  format: "esm",
  splitting: true,
  plugins: [embed],
  // ink imports it only in development.
  external: ["react-devtools-core"],
  // The package's `node` export is CommonJS, which cannot be trimmed to the three functions used.
  alias: { "isomorphic-git": "./node_modules/isomorphic-git/index.js" },
  // Where it exists isomorphic-git prefers CompressionStream, which loads all of fetch and is slower.
  define: { CompressionStream: "undefined", "process.env.NODE_ENV": '"production"' },
  banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
});
chmodSync("dist/skein.js", 0o755);
