import { once } from "node:events";
import { homedir } from "node:os";
import { spawnGuarded } from "../../gitstore/system/lifeline.js";
import { UserError } from "../../model/base/errors.js";
import { CappedText } from "../../model/base/limits.js";
import { oneLine } from "../../model/base/text.js";
import { unlessAborted } from "../../model/base/unless-aborted.js";
import { ProviderError } from "./failures.js";

/** Long enough to unlock a password manager. */
const WAIT_MS = 120_000;
const MOST_CHARACTERS = 32_000;

/** By command. A password manager may ask at every run, so requests side by side share one. */
const keys = new Map<string, Promise<string>>();

const stopped = () => new UserError("stopped", "stopped while waiting for the key", "send the message again");

/** What the command prints. It runs once in a process, and again when its last key is the `refused` one. */
export async function commandKey(
  provider: string,
  command: string,
  signal: AbortSignal,
  refused?: string,
): Promise<string> {
  const earlier = keys.get(command);
  const key = earlier && (await unlessAborted(signal, earlier).catch(() => undefined));
  if (signal.aborted) throw stopped();
  if (key && key !== refused) return key;
  const latest = keys.get(command);
  const next = latest && latest !== earlier ? latest : runKeyCommand(provider, command, signal);
  keys.set(command, next);
  return next;
}

async function runKeyCommand(provider: string, command: string, signal: AbortSignal): Promise<string> {
  // It runs in the home folder, so that a repository cannot supply a file that it names.
  const options = { cwd: homedir(), env: process.env, reach: "terminal" } as const;
  const { child, stop } = spawnGuarded("/bin/sh", ["-c", command], options);
  const [output, errors] = [child.stdout, child.stderr].map((stream) => {
    const text = new CappedText(MOST_CHARACTERS);
    stream.setEncoding("utf8").on("data", (piece: string) => text.append(piece));
    return text;
  });
  child.stdin.end();
  const fail = (what: string) =>
    new ProviderError(
      "key",
      `the apiKeyCommand of ${provider} ${what}`,
      "run it yourself: it must print the key and exit",
    );
  const timer = setTimeout(() => child.emit("error", fail(`took more than ${WAIT_MS / 1000} s`)), WAIT_MS);
  try {
    // An agent that the command leaves behind may keep standard error open.
    const [[status]] = await Promise.all([once(child, "exit", { signal }), once(child.stdout, "end")]);
    if (status !== 0) {
      await once(child.stderr, "close", { signal: AbortSignal.timeout(100) }).catch(() => {});
      throw fail(`failed: ${oneLine(String(errors), 300) || `it exited with ${status}`}`);
    }
    // `pass` prints notes after the key.
    const [key = ""] = String(output).trim().split(/\s*\n/);
    if (!/^[!-~]+$/.test(key)) throw fail(key ? "printed something that is not a key" : "printed nothing");
    return key;
  } catch (error) {
    stop();
    throw signal.aborted ? stopped() : error;
  } finally {
    clearTimeout(timer);
    child.stderr.destroy();
  }
}
