import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { ndJsonStream, type Stream } from "@agentclientprotocol/sdk";
import { environmentWithoutGitLocation } from "../../gitstore/git.js";
import { readUserConfig } from "../../gitstore/user-config.js";
import { CappedText } from "../../model/capped-text.js";
import { expandVariables, type Provider, providersOf } from "../providers/providers.js";
import { spawnGuarded } from "../shell/spawn-guarded.js";

/** Time for an agent to save its session once its input has closed. */
const EXIT_WAIT_MS = 1500;

export interface AgentProcess {
  stream: Stream;
  /** How it ended and its last words on stderr, if it has ended or does so in a moment. */
  lastWords(): Promise<string | undefined>;
  end(): Promise<void>;
}

export function startAgentProcess(
  provider: Provider,
  [program = "", ...args]: readonly string[],
  cwd: string,
  extraEnv: Readonly<Record<string, string>>,
): AgentProcess {
  const env = { ...environmentFor(provider), ...extraEnv, PWD: cwd };
  const { child, stop } = spawnGuarded(program, args, { cwd, env });
  const stderr = new CappedText(1500);
  child.stderr.setEncoding("utf8").on("data", (text: string) => stderr.append(text));
  const exited = once(child, "exit").catch(() => {});
  const settle = (event: Promise<unknown>) =>
    Promise.race([event, sleep(EXIT_WAIT_MS, undefined, { ref: false })]);
  const drained = once(child.stderr, "close").catch(() => {});
  return {
    stream: ndJsonStream(
      Writable.toWeb(child.stdin),
      Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>,
    ),
    async lastWords() {
      await settle(Promise.all([exited, drained]));
      const ending = child.signalCode ?? child.exitCode;
      const words = stderr.toString().trim();
      return ending === null ? undefined : `ended with ${ending}${words && `:\n${words}`}`;
    },
    async end() {
      child.stdin.end();
      await settle(exited);
      stop();
      await settle(exited);
      // A child that left the process group may hold these open, and would keep skein running.
      child.stdout.destroy();
      child.stderr.destroy();
    },
  };
}

/** An agent that belongs to one vendor gets that vendor's key and no other provider's. */
function environmentFor(provider: Provider): NodeJS.ProcessEnv {
  const env = environmentWithoutGitLocation();
  for (const { apiKeyEnv } of provider.apiKeyEnv ? providersOf(readUserConfig()) : []) {
    if (apiKeyEnv && apiKeyEnv !== provider.apiKeyEnv) delete env[apiKeyEnv];
  }
  return { ...env, ...expandVariables(provider, provider.env) };
}
