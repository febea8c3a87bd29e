import { once } from "node:events";
import { basename, join, relative } from "node:path";
import { watch } from "chokidar";
import { isChatName } from "../../gitstore/chat-files/chat-store.js";
import { isDefinitionPath } from "../../gitstore/desk/definition-path.js";
import { DEFINITION_FOLDERS } from "../../gitstore/record/definitions.js";

export interface DeskListener {
  chat(name: string): void;
  definition(): void;
  error(error: unknown): void;
}

/** Says which files on the desk may have changed. Resolves, with the way to stop, once it is listening. */
export async function listenToDesk(desk: string, listener: DeskListener): Promise<() => Promise<void>> {
  const chatIn = (path: string) =>
    path === `chat/${basename(path)}` && isChatName(basename(path)) ? basename(path) : "";
  const matters = (path: string) =>
    ["", "chat", ...DEFINITION_FOLDERS].includes(path) || isDefinitionPath(path) || chatIn(path);
  const notice = (file: string) => {
    const path = relative(desk, file);
    if (chatIn(path)) listener.chat(chatIn(path));
    else if (matters(path)) listener.definition();
  };
  const watcher = watch(desk, {
    ignoreInitial: true,
    followSymlinks: false,
    atomic: false,
    ignored: (file) => !matters(relative(desk, file)),
  });
  watcher.on("all", (_event, file) => notice(file)).on("error", listener.error);
  // chokidar drops a change that follows another within 50 ms, and a save may follow a rewrite that closely.
  watcher.on("raw", (_event, name, details) => {
    const { watchedPath } = details as { watchedPath?: string };
    if (watchedPath && name) notice(basename(watchedPath) === name ? watchedPath : join(watchedPath, name));
  });
  await once(watcher, "ready").catch(() => {});
  return () => watcher.close();
}
