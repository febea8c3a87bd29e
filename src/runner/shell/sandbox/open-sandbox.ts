import { messageOf, UserError } from "../../../model/base/errors.js";
import { oneLine } from "../../../model/base/text.js";
import { scratchFolder } from "../agent-folders.js";
import { guardsAmong, identityOf, makeIfPossible, ON_MAC, type SandboxLayout, statOf } from "./layers.js";
import { holdPlaceholders, holdsPlaceholders, releasePlaceholders } from "./placeholders.js";
import { Sandbox } from "./sandbox.js";

/** Why this machine has no sandbox, and how to get one. */
export interface NoSandbox {
  reason: string;
  hint: string;
}

const UNUSED_KEPT = 8;
const open = new Map<string, Promise<Sandbox>>();
const ready = new Map<string, Sandbox>();
let lacking: NoSandbox | undefined;

process.on("exit", () => {
  // One that is still starting would mount what has just gone.
  if (!holdsPlaceholders() || open.size > ready.size) return;
  if ([...ready.values()].map((sandbox) => sandbox.killNow()).every(Boolean)) releasePlaceholders();
});

/** The running sandbox for this layout, or a new one. Throws if sandboxes work here and this one does not. */
export async function sandboxFor(
  layout: SandboxLayout,
  unset: readonly string[],
): Promise<Sandbox | NoSandbox> {
  if (lacking) return lacking;
  makeMountPoints(layout);
  // A file that is replaced from outside, as git does with its configuration, loses the mount that guarded it.
  const key = JSON.stringify([
    layout.layers.map(({ path, access, standIn }) => [path, access, standIn, identityOf(path)]),
    layout.hosts,
    layout.env,
    unset,
  ]);
  if (ready.get(key)?.ended) forget(key);
  const opening = open.get(key) ?? Sandbox.open(layout, unset);
  if (!open.has(key)) closeUnused();
  open.set(key, opening);
  try {
    const sandbox = await opening;
    ready.set(key, sandbox);
    return sandbox;
  } catch (error) {
    forget(key);
    // Nothing that an agent can do to its files may pass for a machine without a sandbox.
    lacking = await checkSandbox();
    if (lacking) return lacking;
    throw new UserError(
      "no-sandbox",
      `the sandbox did not start: ${oneLine(messageOf(error), 300)}`,
      "check the paths under `sandbox:` in config.yaml and in deny rules",
    );
  }
}

function makeMountPoints({ layers, holders }: SandboxLayout): void {
  for (const { path, make } of layers) if (make && !statOf(path)) makeIfPossible(path);
  if (!holders || ON_MAC) return;
  holdPlaceholders(
    holders,
    guardsAmong(layers).flatMap(({ placeholder }) => placeholder ?? []),
  );
}

function forget(key: string): void {
  open.delete(key);
  ready.delete(key);
}

function closeUnused(): void {
  for (const [key, sandbox] of [...ready].filter(([, { unused }]) => unused).slice(0, -UNUSED_KEPT)) {
    sandbox.close();
    forget(key);
  }
}

/** Starts the plainest sandbox and has it check itself. Undefined if it holds. */
export async function checkSandbox(): Promise<NoSandbox | undefined> {
  const scratch = scratchFolder("");
  const layout: SandboxLayout = { layers: [{ path: scratch, access: "write" }], scratch, env: {} };
  try {
    (await Sandbox.open(layout, [])).close();
    return undefined;
  } catch (error) {
    return explain(oneLine(messageOf(error), 300));
  }
}

function explain(complaint: string): NoSandbox {
  if (ON_MAC)
    return {
      reason: `sandbox-exec failed: ${complaint}`,
      hint: "run skein outside any other sandbox, since Seatbelt does not nest",
    };
  if (/bwrap: (command )?not found/.test(complaint))
    return {
      reason: "bubblewrap is not installed",
      hint: "install it, as with `sudo apt install bubblewrap`",
    };
  return {
    reason: `bubblewrap failed: ${complaint.replace(/^bwrap: /, "")}`,
    hint: "it needs version 0.5 and user namespaces: on Ubuntu load the AppArmor profile bwrap-userns-restrict, and in a container allow them",
  };
}
