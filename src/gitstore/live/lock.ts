import { lstatSync, lutimesSync, mkdirSync, readlinkSync, symlinkSync, unlinkSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf, UserError } from "../../model/user-error.js";
import { ifPresent } from "../files.js";
import { HEARTBEAT_MS, isAlive, type Owner, THIS_PROCESS } from "./owner.js";

// A lock is a symlink whose target names its owner, since that is created whole or not at all.

export type Release = () => void;

const WAIT_LIMIT_MS = 120_000;
const SIGNATURE = JSON.stringify(THIS_PROCESS);

function inspectLock(path: string): { owner: Owner; alive: boolean } | undefined {
  return ifPresent(() => {
    const owner: Owner = JSON.parse(readlinkSync(path));
    return { owner, alive: isAlive(owner, lstatSync(path).mtimeMs) };
  });
}

/** The living process that holds this lock, if any. */
export function holderOf(path: string): Owner | undefined {
  const lock = inspectLock(path);
  return lock?.alive ? lock.owner : undefined;
}

/** False once another process has taken the lock over, believing this one dead. */
export function isHeldHere(path: string): boolean {
  return ifPresent(() => readlinkSync(path)) === SIGNATURE;
}

/** Takes the lock unless a living process, this one included, holds it. */
export function tryLock(path: string): Release | undefined {
  try {
    symlinkSync(SIGNATURE, path);
  } catch (error) {
    if (codeOf(error) === "ENOENT") mkdirSync(dirname(path), { recursive: true });
    else if (codeOf(error) !== "EEXIST") throw error;
    else if (!removeIfAbandoned(path)) return undefined;
    return tryLock(path);
  }
  const heartbeat = setInterval(
    () => ifPresent(() => lutimesSync(path, new Date(), new Date())),
    HEARTBEAT_MS,
  ).unref();
  let held = true;
  return () => {
    clearInterval(heartbeat);
    if (held && isHeldHere(path)) ifPresent(() => unlinkSync(path));
    held = false;
  };
}

/** Takes the lock only if its owner died holding it, and not if it is free. */
export function takeAbandonedLock(path: string): Release | undefined {
  // Looked at twice, since the owner may have let go and ended just as it was found dead.
  return inspectLock(path)?.alive === false && inspectLock(path) ? tryLock(path) : undefined;
}

/** A second lock, named for the dead owner, stops one rescuer from removing the lock that another just took. */
function removeIfAbandoned(path: string): boolean {
  const lock = inspectLock(path);
  if (!lock) return true;
  const release = lock.alive ? undefined : tryLock(`${path}.${lock.owner.pid}`);
  if (!release) return false;
  try {
    const now = inspectLock(path)?.owner;
    if (now?.pid === lock.owner.pid && now.started === lock.owner.started) unlinkSync(path);
    return true;
  } finally {
    release();
  }
}

/** Undefined if the lock is still held after this long. */
export async function waitForLock(path: string, limitMs: number): Promise<Release | undefined> {
  const deadline = Date.now() + limitMs;
  for (let pause = 1; ; pause = Math.min(pause * 1.5, 25)) {
    const release = tryLock(path);
    if (release || Date.now() >= deadline) return release;
    await new Promise((resolve) => setTimeout(resolve, pause * (0.5 + Math.random())));
  }
}

const queues = new Map<string, Promise<unknown>>();

/** Runs `action` alone across all processes. Callers in this process take turns in order. Not reentrant. */
export function withLock<T>(path: string, action: () => Promise<T>): Promise<T> {
  const result = (queues.get(path) ?? Promise.resolve()).then(async () => {
    const release = await waitForLock(path, WAIT_LIMIT_MS);
    if (!release) {
      throw new UserError(
        "locked",
        `process ${holderOf(path)?.pid} is holding ${path}`,
        "let it finish or end it, then try again",
      );
    }
    return action().finally(release);
  });
  const settled = result.then(forget, forget);
  function forget() {
    if (queues.get(path) === settled) queues.delete(path);
  }
  queues.set(path, settled);
  return result;
}
