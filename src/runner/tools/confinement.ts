import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { findDesignBranch } from "../../gitstore/changes/design-branch.js";
import { shortPath } from "../../gitstore/config/extension-text.js";
import { readPermissionRules, ruleFolders } from "../../gitstore/config/permissions.js";
import { readUserConfig } from "../../gitstore/config/user-config.js";
import { type Project, warnOnce } from "../../gitstore/record/project.js";
import { realPath } from "../../gitstore/system/files.js";
import type { Worktree } from "../../gitstore/worktrees/worktree.js";
import { UserError } from "../../model/base/errors.js";
import type { Turn } from "../../model/session/entry.js";
import { providerKeyVariables, queueVariables } from "../providers/key-variables.js";
import { type Command, type CommandEnd, runCommand } from "../shell/run-command.js";
import { isPrivate, socketLayers } from "../shell/sandbox/bubblewrap.js";
import {
  guardsAmong,
  identityOf,
  isWithin,
  type Layer,
  layerAt,
  ON_MAC,
  type SandboxLayout,
  stack,
  statOf,
} from "../shell/sandbox/layers.js";
import { layOut } from "../shell/sandbox/layout.js";
import { type NoSandbox, sandboxFor } from "../shell/sandbox/open-sandbox.js";
import { deniedLayers } from "../shell/sandbox/rule-layers.js";
import { Sandbox } from "../shell/sandbox/sandbox.js";
import { type SandboxChoice, sandboxSettings } from "./sandbox-choice.js";
import { DamageWatch } from "./undo-damage.js";

export interface ConfinedWork {
  project: Project;
  worktree: Worktree;
  cwd: string;
  sandbox: SandboxChoice;
  /** When its session or run began. Default: now. */
  began?: string;
  /** Told what really holds the shell, before each command. */
  onShell?(state: NonNullable<Turn["sandbox"]>): void;
  /** Ends the note on a command that the sandbox refused something. */
  wayOut: string;
}

const FILE_REFUSAL = /read-only file ?system|\bEROFS\b/i;
const OTHER_REFUSAL =
  /permission denied|operation not permitted|resource busy|\bE(ACCES|PERM|BUSY)\b|\.sock\b|packed-refs-\d/i;
const NETWORK_REFUSAL =
  /could ?n.t (resolve|connect)|failed to connect|name resolution|network is unreachable|dial tcp|\bE(AI_AGAIN|NOTFOUND|NETUNREACH|CONNREFUSED)\b/i;

/** How long only the mounts that others may replace are looked at, and not every path where a login could appear. */
const FULL_LOOK_MS = 1000;

/** A sandbox, and the paths as they stood when it was chosen. */
interface Chosen {
  found: Sandbox | NoSandbox;
  at: number;
  /** A file that is replaced from outside loses its mount. */
  watched: { path: string; identity: string | undefined }[];
  /** Guards with nothing to mount. */
  missing: Layer[];
}

const holdsStill = ({ found, at, watched }: Chosen) =>
  Date.now() - at < FULL_LOOK_MS &&
  !(found instanceof Sandbox && found.ended) &&
  watched.every(({ path, identity }) => identityOf(path) === identity);

/** Holds the shell and the file tools of one turn, or one command node, to a level of the sandbox. */
export class Confinement {
  readonly #work: ConfinedWork;
  readonly #unset = withheldVariables();
  readonly #since: number;
  #damage: Promise<DamageWatch> | undefined;
  #prepared: Promise<unknown> | undefined;
  #chosen: Chosen | undefined;
  #layout: Promise<SandboxLayout> | undefined;

  constructor(work: ConfinedWork) {
    this.#work = work;
    this.#since = work.began ? Date.parse(work.began) : Date.now();
  }

  /** Starts the sandbox, and says nothing of how that went. */
  async prepare(): Promise<void> {
    if (this.#confines) this.#prepared ??= this.#choose();
    await this.#prepared;
  }

  /** The sandbox, unless it is off, or there is none and none is demanded. `meanwhile` runs while it starts. */
  async open(meanwhile?: () => Promise<void>): Promise<Sandbox | undefined> {
    const { project, sandbox: choice, onShell } = this.#work;
    if (!this.#confines) return void onShell?.("off");
    await this.#layOut();
    const [{ found }] = await Promise.all([this.#choose(), meanwhile?.()]);
    if (found instanceof Sandbox) {
      onShell?.(choice.readOnly ? "read-only" : choice.level);
      return found;
    }
    const lack = `there is no sandbox here: ${found.reason}`;
    if (choice.readOnly)
      throw new Error(`This shell may write nothing, and ${lack}. Use the other tools to look around.`);
    if (choice.demandedBy)
      throw new UserError("no-sandbox", `${choice.demandedBy} needs a sandbox, and ${lack}`, found.hint);
    warnOnce(project, `${lack}, so the agent's commands run with all your rights; ${found.hint}`);
    return void onShell?.("unavailable");
  }

  async run(command: Command, { unsandboxed = false } = {}): Promise<CommandEnd> {
    const sandbox = unsandboxed ? undefined : await this.open();
    if (!sandbox) return runCommand({ ...command, unset: this.#unset });
    const { hosts } = await this.#layOut();
    const missing = this.#chosen?.missing ?? [];
    if (!this.#work.sandbox.readOnly)
      this.#damage ??= DamageWatch.begin({ ...this.#work, since: this.#since });
    const damage = await this.#damage;
    let tail = "";
    const watched = (sink: Command["onStdout"]) => (text: string) => {
      tail = (tail + text).slice(-8000);
      sink(text);
    };
    const { onStdout, onStderr } = command;
    const end = await runCommand(
      { ...command, onStdout: watched(onStdout), onStderr: onStderr && watched(onStderr) },
      sandbox,
    );
    const failed = end.kind === "exited" && end.exitCode !== 0;
    const undone = (await damage?.afterCommand(missing)) ?? [];
    const refused = sandbox.proxy?.takeRefused() ?? [];
    const notes = [
      ...undone,
      (FILE_REFUSAL.test(tail) || (failed && OTHER_REFUSAL.test(tail))) && this.#fileLimits(),
      refused.length > 0 &&
        `It refused the network to ${refused.join(", ")}, which sandbox.hosts does not list.`,
      refused.length === 0 &&
        hosts &&
        failed &&
        NETWORK_REFUSAL.test(tail) &&
        "It closes the network to all but sandbox.hosts.",
    ].filter(Boolean);
    if (notes.length > 0)
      (onStderr ?? onStdout)(
        `${/(^|\n)$/.test(tail) ? "" : "\n"}[This ran in a sandbox. ${notes.join(" ")} ${this.#work.wayOut}]\n`,
      );
    return undone.length > 0 && end.kind === "exited" && !failed ? { kind: "exited", exitCode: 1 } : end;
  }

  /** Call it after the last command, before anything is recorded. */
  async finish(): Promise<void> {
    await (await this.#damage)?.finish();
  }

  /** The file that a file tool is to use for a real path. These are held even where the shell cannot be. */
  async reach(path: string, access: "read" | "write"): Promise<string> {
    if (!this.#confines) return path;
    const { layers, scratch } = await this.#layOut();
    const { cwd, sandbox } = this.#work;
    if (
      !ON_MAC &&
      isWithin("/tmp", path) &&
      isPrivate(layers, path) &&
      (await this.#choose()).found instanceof Sandbox
    ) {
      const own = realPath(join(scratch, relative("/tmp", path)));
      // The user may have named a file in the host's /tmp, which is no secret.
      if (access === "write" || existsSync(own))
        return isWithin(scratch, own) ? own : this.reach(own, access);
    }
    const layer = layerAt(layers, path);
    if (isWithin("/proc", path))
      throw new Error("The sandbox refused that: /proc would show skein's own process. Use bash.");
    if (layer?.access === "write" || (access === "read" && (layer?.access ?? "read") === "read")) return path;
    const shown = isWithin(cwd, path) ? relative(cwd, path) : shortPath(cwd, path);
    const elsewhere = sandbox.readOnly ? "this agent may change nothing" : "it is outside the worktree";
    const settable = !sandbox.readOnly && (!layer?.what || layer.what.includes("logins"));
    throw new Error(
      `The sandbox refused to ${access} ${shown}: ${layer?.what ? `it is ${layer.what}` : elsewhere}.${settable ? ` The user can allow it with sandbox.${access} in config.yaml.` : ""}`,
    );
  }

  /** What deny rules hide in the worktree, for tools that search it from outside the sandbox. */
  async hiddenPaths(): Promise<string[]> {
    const { layers } = await this.#layOut();
    return layers
      .filter(({ path, access }) => access === "hidden" && isWithin(this.#work.worktree.path, path))
      .map(({ path }) => path);
  }

  get #confines(): boolean {
    return this.#work.sandbox.level !== "off" || this.#work.sandbox.readOnly;
  }

  #layOut(): Promise<SandboxLayout> {
    this.#layout ??= layoutOf(this.#work, this.#since);
    return this.#layout;
  }

  async #choose(): Promise<Chosen> {
    if (this.#chosen && holdsStill(this.#chosen)) return this.#chosen;
    const layout = await this.#layOut();
    // It has made what is missing and looked at every path by the time that it first waits.
    const opening = sandboxFor(layout, this.#unset);
    // Seatbelt guards a name. A mount guards only what is there.
    const guards = ON_MAC ? [] : guardsAmong(layout.layers);
    // `git gc` removes an empty folder of refs, and programs renew their logins.
    const others = layout.layers.filter(
      ({ path, access, make }) =>
        (make && isWithin(this.#work.project.repo.commonDir, path)) ||
        (access === "hidden" && statOf(path)?.isFile()),
    );
    const watched = [...new Set([...guards, ...others])].map(({ path }) => ({
      path,
      identity: identityOf(path),
    }));
    const missing = guards.filter(({ path }) => !statOf(path));
    this.#chosen = { found: await opening, at: Date.now(), watched, missing };
    return this.#chosen;
  }

  #fileLimits(): string {
    return this.#work.sandbox.readOnly
      ? "It can write only in $TMPDIR."
      : "It can write only in the worktree, $TMPDIR and package caches, and not to git's hooks and configuration or to skein's files. Keys, logins, denied paths and the host's sockets are hidden.";
  }
}

async function layoutOf(
  { project, worktree, cwd, sandbox }: ConfinedWork,
  since: number,
): Promise<SandboxLayout> {
  const { read, write, hosts } = sandboxSettings();
  const design = worktree.branch ? await findDesignBranch(project, worktree.id) : undefined;
  const layout = await layOut({
    repo: project.repo,
    worktree,
    design: design?.worktree && { repo: design.project.repo, worktree: design.worktree },
    since,
    strict: sandbox.level === "strict",
    readOnly: sandbox.readOnly,
    read,
    write: [...write, ...sandbox.folders],
    hosts,
    denied: deniedLayers(readPermissionRules(project).rules, ruleFolders(project, worktree.path, cwd)),
  });
  return ON_MAC ? layout : { ...layout, layers: stack([...layout.layers, ...socketLayers(layout.layers)]) };
}

function withheldVariables(): string[] {
  const config = readUserConfig();
  const granted = sandboxSettings().env;
  return [...new Set([...providerKeyVariables(config), ...queueVariables(config)])].filter(
    (name) => name in process.env && !granted.includes(name),
  );
}
