import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Script } from "node:vm";

/** Set by the build; it changes whenever any chunk does. */
declare const BUILD_ID: string;

const UNUSED_MS = 24 * 60 * 60 * 1000;

interface Chunk {
  source: string;
  bytecode?: Buffer;
}

/**
 * Loads the bundle's chunks, and keeps those that a command used, with V8's bytecode, in one file for
 * its next start. Node 20 has no such cache, and without it loading takes longer than a turn does.
 */
export function chunkLoader(dist: string, command: string): (name: string) => unknown {
  // A relative path would put the cache, which is code, in whatever checkout skein runs in.
  const home = [process.env.XDG_CACHE_HOME, process.env.HOME && join(process.env.HOME, ".cache")].find(
    (folder) => folder?.startsWith("/"),
  );
  const cacheFile =
    home && join(home, "skein", "bytecode", `${BUILD_ID}-${process.version}-${process.arch}-${command}`);
  const cached = cacheFile ? readCache(cacheFile) : new Map<string, Chunk>();
  const loaded = new Map<string, { source: string; script: Script; module: { exports: unknown } }>();
  let stale = false;

  function load(name: string): unknown {
    let chunk = loaded.get(name);
    if (!chunk) {
      const filename = `${dist}/chunks/${name}`;
      const { source, bytecode }: Chunk = cached.get(name) ?? { source: readFileSync(filename, "latin1") };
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
    if (!stale || !cacheFile) return;
    for (const [name, { source, script }] of loaded)
      cached.set(name, { source, bytecode: script.createCachedData() });
    writeCache(cacheFile, cached);
  });
  return load;
}

// The file is one line of JSON with each chunk's name and two lengths, then each source and bytecode.

function readCache(path: string): Map<string, Chunk> {
  const chunks = new Map<string, Chunk>();
  try {
    const file = readFileSync(path);
    let at = file.indexOf(10) + 1;
    const index: [string, number, number][] = JSON.parse(file.toString("latin1", 0, at));
    for (const [name, sourceLength, bytecodeLength] of index) {
      const end = at + sourceLength;
      chunks.set(name, {
        source: file.toString("latin1", at, end),
        bytecode: file.subarray(end, end + bytecodeLength),
      });
      at = end + bytecodeLength;
    }
    return at === file.length ? chunks : new Map();
  } catch {
    return new Map();
  }
}

function writeCache(path: string, chunks: ReadonlyMap<string, Chunk>): void {
  const index = [...chunks].map(([name, { source, bytecode }]) => [
    name,
    source.length,
    bytecode?.length ?? 0,
  ]);
  const parts = [...chunks.values()].flatMap(({ source, bytecode }) => [
    Buffer.from(source, "latin1"),
    bytecode ?? Buffer.alloc(0),
  ]);
  const folder = dirname(path);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(
      `${path}.${process.pid}`,
      Buffer.concat([Buffer.from(`${JSON.stringify(index)}\n`), ...parts]),
      { flush: true },
    );
    renameSync(`${path}.${process.pid}`, path);
    for (const other of readdirSync(folder).filter((name) => !name.startsWith(BUILD_ID))) {
      if (Date.now() - statSync(join(folder, other)).mtimeMs > UNUSED_MS) rmSync(join(folder, other));
    }
  } catch {
    // The next start is slower, and nothing else.
  }
}
