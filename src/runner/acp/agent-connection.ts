import {
  type ClientApp,
  type ClientContext,
  type InitializeResponse,
  PROTOCOL_VERSION,
  RequestError,
} from "@agentclientprotocol/sdk";
import { version } from "../../../package.json";
import { messageOf, UserError } from "../../model/user-error.js";
import type { Provider } from "../providers/providers.js";
import { startAgentProcess } from "./agent-process.js";

const AUTH_REQUIRED = -32000;
const START_SECONDS = 120;

export interface OutsideAgent {
  provider: Provider;
  /** `default` leaves the choice to the agent. */
  modelId: string;
  command: readonly string[];
}

export interface AgentConnection {
  agent: ClientContext;
  about: InitializeResponse;
  /** Waits for a step of the set-up, which fails when it is stopped or takes too long. */
  promptly<T>(step: Promise<T>): Promise<T>;
}

interface Setting {
  cwd: string;
  env: Readonly<Record<string, string>>;
  signal: AbortSignal;
}

/** Starts the agent, runs `action` against it and ends it. Whatever goes wrong is thrown as a UserError. */
export async function withAgent<T>(
  { provider, command }: OutsideAgent,
  app: ClientApp,
  { cwd, env, signal }: Setting,
  action: (connection: AgentConnection) => Promise<T>,
): Promise<T> {
  const { name } = provider;
  const process = startAgentProcess(provider, command, cwd, env);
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
    const key = provider.apiKeyEnv ? `, or export ${provider.apiKeyEnv}` : "";
    throw new UserError("provider-key", message, `run the agent by itself once and log in${key}`);
  } finally {
    connection.close();
    await process.end();
  }
}
