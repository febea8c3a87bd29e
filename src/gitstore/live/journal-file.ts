import { closeSync, fdatasync, fsync, openSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";

/** Leaves the disk half of the second that a power cut may lose. Work that ends sooner is flushed by its commit. */
const FLUSH_AFTER_MS = 500;

const flushData = promisify(fdatasync);

/** An open journal. What is written survives the process at once, and a power cut shortly after. */
export class JournalFile {
  readonly #descriptor: number;
  /** The folder that names the file, until that name is on the disk. */
  #folder: string | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** The last flush that was asked for. */
  #flushed = Promise.resolve();
  /** Whether that flush has yet to begin, and so covers all that is written meanwhile. */
  #isQueued = false;
  #failure: unknown;

  constructor(path: string) {
    this.#descriptor = openSync(path, "a");
    this.#folder = dirname(path);
  }

  /** Also throws, once, what went wrong in a flush. */
  write(bytes: Uint8Array): void {
    const failure = this.#failure;
    this.#failure = undefined;
    if (failure) throw failure;
    writeFileSync(this.#descriptor, bytes);
    this.#timer ??= setTimeout(() => this.flush(), FLUSH_AFTER_MS).unref();
  }

  /** Resolves when the disk has answered for all that was written before the call. */
  flush(): Promise<void> {
    if (this.#isQueued) return this.#flushed;
    this.#isQueued = true;
    this.#flushed = this.#flushed
      .then(() => this.#flushNow())
      .catch((error) => {
        this.#failure = error;
      });
    return this.#flushed;
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#flushed.then(() => closeSync(this.#descriptor));
  }

  async #flushNow(): Promise<void> {
    this.#isQueued = false;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const folder = this.#folder;
    this.#folder = undefined;
    // Some file systems refuse to flush a folder.
    await Promise.all([flushData(this.#descriptor), folder && flushFolder(folder).catch(() => {})]);
  }
}

async function flushFolder(path: string): Promise<void> {
  const folder = openSync(path, "r");
  await promisify(fsync)(folder).finally(() => closeSync(folder));
}
