import { statSync } from "node:fs";
import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import { readTextIfPresent, writeAtomically } from "../../gitstore/files.js";
import { fieldsOf, parseJson } from "../../model/json.js";
import type { McpServer } from "../../model/mcp/servers.js";
import type { Link } from "./connect.js";

const FRESH_MS = 10 * 60_000;
const CLOSED = Symbol("closed");

/** One server. Its list of tools is remembered on disk, so a turn that calls none need not wait for it. */
export class Connection {
  /** Undefined until it has been listed or given up on. */
  tools: readonly Tool[] | undefined;
  readonly #server: McpServer;
  readonly #cwd: string;
  readonly #cacheFile: string;
  #open: { link: Promise<Link>; closer: AbortController } | undefined;

  constructor(server: McpServer, cwd: string, cacheFile: string) {
    this.#server = server;
    this.#cwd = cwd;
    this.#cacheFile = cacheFile;
    const { tools } = fieldsOf(parseJson(readTextIfPresent(cacheFile) ?? ""));
    if (Array.isArray(tools)) this.tools = tools;
  }

  get listIsFresh(): boolean {
    const listed = statSync(this.#cacheFile, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    return Boolean(this.tools?.length) && Date.now() - listed < FRESH_MS;
  }

  /** Starts the server unless it is running; one that has died is started again. Undefined if closed meanwhile. */
  async link(): Promise<Link | undefined> {
    const closer = this.#open?.closer ?? new AbortController();
    const onClose = () => this.#open?.closer === closer && this.close();
    const options = {
      cwd: this.#cwd,
      signal: closer.signal,
      onTools: (tools: Tool[]) => this.remember(tools),
      onClose,
    };
    this.#open ??= {
      closer,
      link: import("./connect.js").then(({ connect }) => connect(this.#server, options)),
    };
    try {
      return await this.#open.link;
    } catch (error) {
      if (closer.signal.reason === CLOSED) return undefined;
      if (this.#open?.closer === closer) this.#open = undefined;
      closer.abort();
      throw error;
    }
  }

  remember(tools: readonly Tool[]): void {
    this.tools = tools;
    writeAtomically(this.#cacheFile, JSON.stringify({ tools }));
  }

  close(): void {
    const closer = this.#open?.closer;
    this.#open = undefined;
    closer?.abort(CLOSED);
  }
}
