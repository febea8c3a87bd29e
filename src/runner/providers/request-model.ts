import type { WireFormat } from "../../model/generated/config.js";
import { estimateMessages, estimateTokens } from "../../model/session/context-size.js";
import type { Endpoint } from "./endpoint.js";
import { filledWindow, overflow, ProviderError } from "./failures.js";
import { type WireRequest, wireHistory } from "./history.js";
import type { ModelRequest, RawReply } from "./model.js";
import type { Fields } from "./presets.js";
import { adaptiveThinking } from "./reasoning.js";
import {
  imagePart,
  type Omission,
  omissionsFor,
  REASONING_PART,
  signaturePart,
  withoutFields,
} from "./refusals.js";
import { plainRoot } from "./tool-schema.js";

type Send = (endpoint: Endpoint, request: WireRequest) => Promise<RawReply>;

const FORMATS: Record<WireFormat, () => Promise<Send>> = {
  chat: async () => (await import("./chat-completions.js")).requestChatCompletion,
  responses: async () => (await import("./responses.js")).requestResponse,
  messages: async () => (await import("./messages.js")).requestMessage,
  ollama: async () => (await import("./ollama.js")).requestOllama,
};

export async function loadClient({ format }: Endpoint): Promise<void> {
  await FORMATS[format]();
  // Node loads its fetch classes on first use, which takes longer than the client does.
  new Headers();
}

/** One try. A local server's window is enforced here too, since some cut a prompt short and say nothing. */
export async function requestModel(endpoint: Endpoint, request: ModelRequest): Promise<RawReply> {
  const { provider, servedContext } = endpoint;
  const size =
    servedContext &&
    estimateTokens(request.system + JSON.stringify(request.tools)) + estimateMessages(request.messages);
  if (size && size > servedContext)
    throw overflow(endpoint, `about ${size} tokens are too many for ${provider}`);
  const reply = await requestAccepted(endpoint, request, new Set(request.refused), []);
  if (reply.cut === "length" && servedContext && (reply.usage?.total ?? 0) >= servedContext - 1)
    throw filledWindow(endpoint, reply.usage);
  return reply;
}

/** A server names one fault at a time, so a request may have to lose several things in turn. */
const MOST_OMISSIONS = 3;

/** After a refusal, tries without what the provider may object to. Only what made it accept is reported. */
async function requestAccepted(
  endpoint: Endpoint,
  request: ModelRequest,
  refused: ReadonlySet<string>,
  leftOut: readonly (Omission & { reason: string })[],
): Promise<RawReply> {
  const { wire, optional } = wireRequest(endpoint, request, refused);
  const { header } = endpoint.dialect.cacheKey ?? {};
  const target = header
    ? { ...endpoint, headers: { ...endpoint.headers, [header]: request.sessionId } }
    : endpoint;
  const unreported = [...leftOut];
  const report = () => {
    for (const { reason, what, parts } of unreported.splice(0))
      request.onRefusal?.(`${reason}; going on without ${what}`, parts);
  };
  const afterReport = (show: (text: string) => void) => (text: string) => {
    report();
    show(text);
  };
  let refusal: ProviderError;
  try {
    const send = await FORMATS[endpoint.format]();
    const reply = await send(target, {
      ...wire,
      onText: afterReport(wire.onText),
      onReasoning: afterReport(wire.onReasoning),
    });
    report();
    return reply;
  } catch (error) {
    if (!(error instanceof ProviderError && error.isRefusal) || leftOut.length === MOST_OMISSIONS)
      throw error;
    refusal = error;
  }
  // The same complaint again means that the last guess was wrong.
  const kindOf = ({ parts: [part = ""] }: Omission) => part.split(":")[0];
  const guesses = omissionsFor(refusal, wire.messages, optional).filter((guess) =>
    leftOut.every((earlier) => earlier.reason !== refusal.message && kindOf(earlier) !== kindOf(guess)),
  );
  for (const guess of guesses) {
    try {
      const without = new Set([...refused, ...guess.parts]);
      return await requestAccepted(endpoint, request, without, [
        ...leftOut,
        { ...guess, reason: refusal.message },
      ]);
    } catch (error) {
      if (!(error instanceof ProviderError && error.isRefusal)) throw error;
    }
  }
  throw refusal;
}

/** `optional` are the fields that skein chose, which may be given up. The user's own never are. */
function wireRequest(endpoint: Endpoint, request: ModelRequest, refused: ReadonlySet<string>) {
  const { dialect, model, format } = endpoint;
  const chosen: Fields = {
    ...formatFields(endpoint),
    ...dialect.body,
    ...(dialect.cacheKey?.field && { [dialect.cacheKey.field]: request.sessionId }),
    ...(request.reasoning && model.reasoning?.[request.reasoning]),
  };
  for (const name of Object.keys(model.body ?? {})) delete chosen[name];
  const optional = withoutFields(chosen, refused);
  const anyRefused = refused.size > 0;
  const messages = wireHistory(endpoint, request.messages, {
    key: [...refused].join(),
    hidesImage(image) {
      if (model.images === false) return "this model cannot take images";
      return anyRefused && refused.has(imagePart(image)) ? "the provider refused it" : undefined;
    },
    replays: (reply) => !(anyRefused && refused.has(signaturePart(reply))),
    returnsReasoning: !refused.has(REASONING_PART),
  });
  const tools = request.tools.map((tool) => {
    const { $schema, ...parameters } = plainRoot(tool.parameters);
    // Without `$schema` Anthropic reads a schema as the latest draft, and Gemini refuses the keyword.
    return { ...tool, parameters: format === "messages" ? { ...parameters, $schema } : parameters };
  });
  return { wire: { ...request, messages, tools, fields: { ...optional, ...model.body } }, optional };
}

function formatFields({ format, known }: Endpoint): Fields | undefined {
  if (format === "chat") return { stream_options: { include_usage: true } };
  if (format === "responses" && known?.levels.length !== 0)
    return { include: ["reasoning.encrypted_content"] };
  // These models think by default, so saying so changes nothing but what happens to old signatures.
  return format === "messages" && known?.binding ? adaptiveThinking(true) : undefined;
}
