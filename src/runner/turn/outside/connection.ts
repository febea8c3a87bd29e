import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type ClientApp,
  type ClientContext,
  type InitializeResponse,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
  type Stream,
} from "@agentclientprotocol/sdk";
import { version } from "../../../../package.json";
import { readUserConfig } from "../../../gitstore/config/user-config.js";
import { environmentWithoutGitLocation } from "../../../gitstore/git/git.js";
import { spawnGuarded } from "../../../gitstore/system/lifeline.js";
import { messageOf, UserError } from "../../../model/base/errors.js";
import { CappedText } from "../../../model/base/limits.js";
import { agentKeyVariables, providerKeyVariables, queueVariables } from "../../providers/key-variables.js";
import type { OutsideAgent } from "../../providers/model.js";
import { expandVariables } from "../../providers/provider.js";
import { asParent } from "../../shell/parents.js";
import { sandboxSettings } from "../../tools/sandbox-choice.js";

const AUTH_REQUIRED = -32000;
const START_SECONDS = 120;

export interface AgentConnection {
  agent: ClientContext;
  about: InitializeResponse;
  /** Waits for a step of the set-up, which fails when it is stopped or takes too long. */
  promptly<T>(step: Promise<T>): Promise<T>;
}

interface AgentSurroundings {
  cwd: string;
  env: Readonly<Record<string, string>>;
  signal: AbortSignal;
}

/** Starts the agent, runs `action` against it and ends it. Whatever goes wrong is thrown as a UserError. */
export async function withAgent<T>(
  outside: OutsideAgent,
  app: ClientApp,
  { cwd, env, signal }: AgentSurroundings,
  action: (connection: AgentConnection) => Promise<T>,
): Promise<T> {
  const { provider } = outside;
  const { name } = provider;
  const process = startAgentProcess(outside, cwd, env);
  const connection = app.connect(process.stream);
  const seconds = provider.idleSeconds || START_SECONDS;
  const checkHint = `check that its command speaks the Agent Client Protocol: \`skein doctor --model ${name}\``;

  async function promptly<Result>(step: Promise<Result>): Promise<Result> {
    const stop = () => connection.close(signal.reason);
    const silence = new UserError("outside-agent", `${name} did not answer within ${seconds} s`, checkHint);
    const timer = setTimeout(() => connection.close(silence), seconds * 1000);
    if (signal.aborted) stop();
    signal.addEventListener("abort", stop);
    return step.finally(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", stop);
    });
  }

  let greeted = false;
  try {
    const hello = {
      protocolVersion: PROTOCOL_VERSION,
      clientCapabilities: {},
      clientInfo: { name: "skein", version },
    };
    const about: InitializeResponse = await promptly(connection.agent.request("initialize", hello));
    greeted = true;
    if (about.protocolVersion !== PROTOCOL_VERSION) {
      const message = `${name} speaks version ${about.protocolVersion} of the protocol, and skein version ${PROTOCOL_VERSION}`;
      throw new UserError("outside-agent", message, "upgrade the older of the two");
    }
    return await action({ agent: connection.agent, about, promptly });
  } catch (error) {
    if (error instanceof UserError || signal.aborted) throw error;
    if (!(error instanceof RequestError))
      throw new UserError(
        "outside-agent",
        `${name} ${(await process.lastWords()) ?? `failed: ${messageOf(error)}`}`,
        greeted ? "send the message again" : checkHint,
      );
    const message = `${name} answered: ${error.message}${error.data ? ` ${JSON.stringify(error.data).slice(0, 600)}` : ""}`;
    if (error.code !== AUTH_REQUIRED)
      throw new UserError("outside-agent", message, "fix what it reports, then send the message again");
    const key = provider.apiKeyEnv
      ? `, or export ${provider.apiKeyEnv}`
      : ", or name its key with `apiKeyEnv` in config.yaml";
    throw new UserError("provider-key", message, `run the agent by itself once and log in${key}`);
  } finally {
    connection.close();
    await process.end();
  }
}

/** Time for an agent to save its session once its input has closed. */
const EXIT_WAIT_MS = 1500;

export interface AgentProcess {
  stream: Stream;
  /** How it ended and its last words on stderr, if it has ended or does so in a moment. */
  lastWords(): Promise<string | undefined>;
  end(): Promise<void>;
}

function startAgentProcess(
  outside: OutsideAgent,
  cwd: string,
  extraEnv: Readonly<Record<string, string>>,
): AgentProcess {
  const [program = "", ...args] = outside.command;
  const env = { ...environmentFor(outside), ...extraEnv, PWD: cwd };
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

/** Of the provider keys, an agent gets those that it signs in with and those that the user's settings name. */
function environmentFor(outside: OutsideAgent): NodeJS.ProcessEnv {
  const env = Object.assign(environmentWithoutGitLocation(), asParent());
  const config = readUserConfig();
  const granted = [...agentKeyVariables(outside), ...sandboxSettings().env];
  const foreign = providerKeyVariables(config).filter((name) => !granted.includes(name));
  for (const name of [...foreign, ...queueVariables(config)]) delete env[name];
  return { ...env, ...expandVariables(outside.provider, outside.provider.env) };
}
