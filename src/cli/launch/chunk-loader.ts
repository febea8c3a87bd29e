import { existsSync, readFileSync } from "node:fs";
import { Script } from "node:vm";
import { BytecodeCache, type CachedChunk } from "./bytecode-cache.js";

export const NEEDS_WSL =
  "skein does not run on native Windows; install and run it inside WSL: https://learn.microsoft.com/windows/wsl/install";

/** Loads the bundle's chunks through a cache of their bytecode. Node 20 has none, and compiling takes as long as a turn. */
export function chunkLoader(dist: string, command: string): (name: string) => unknown {
  if (process.platform === "win32") throw new Error(NEEDS_WSL);
  if (process.env.SKEIN_DEBUG) {
    // Node applies source maps only to what its own loader has read.
    process.setSourceMapsEnabled(true);
    return (name) => require(`${dist}/chunks/${name}`);
  }
  const cache = new BytecodeCache(command);
  const loaded = new Map<string, { source: string; script: Script; module: { exports: unknown } }>();
  let stale = false;

  function load(name: string): unknown {
    let chunk = loaded.get(name);
    if (!chunk) {
      const filename = `${dist}/chunks/${name}`;
      const { source, bytecode }: CachedChunk = cache.get(name) ?? {
        source: `(function(module,require){${readChunk(filename)}\n})`,
      };
      const script = new Script(source, { filename, cachedData: bytecode });
      stale ||= script.cachedDataRejected !== false;
      chunk = { source, script, module: { exports: {} } };
      loaded.set(name, chunk);
      script.runInThisContext()(chunk.module, requireFromChunk);
    }
    return chunk.module.exports;
  }
  const requireFromChunk = (id: string): unknown => (id.startsWith("./") ? load(id.slice(2)) : require(id));

  // By then the bytecode includes the functions that were compiled on first call.
  process.once("exit", () => {
    if (!stale) return;
    cache.save(
      new Map(
        Array.from(loaded, ([name, { source, script }]) => [
          name,
          { source, bytecode: script.createCachedData() },
        ]),
      ),
    );
  });
  return load;
}

/** A watcher, a worker or a chat can outlive the files that it started from. */
function readChunk(path: string): string {
  if (existsSync(path)) return readFileSync(path, "utf8");
  const message = `skein was upgraded or removed while process ${process.pid} ran`;
  throw Object.assign(new Error(message), { code: "MODULE_NOT_FOUND" });
}
