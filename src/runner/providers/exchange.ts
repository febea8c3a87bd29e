import { CappedText, LONGEST_TIMER_MS } from "../../model/base/limits.js";
import { lineSplitter } from "../../model/base/text.js";
import { type Endpoint, requestHeaders } from "./endpoint.js";
import { classifyFailure, connectionFailure, ProviderError, refusal } from "./failures.js";
import { httpFetch, proxyFor } from "./http.js";

const KEPT_BYTES = 8000;

/** One request to a provider, given up when it is stopped or the provider falls silent. Call `end` after it. */
export class Exchange {
  readonly #endpoint: Endpoint;
  readonly #stop: AbortSignal;
  readonly #controller = new AbortController();
  readonly #onStop = () => this.#controller.abort();
  readonly #idleTimer: NodeJS.Timeout;
  #tail = Buffer.alloc(0);

  constructor(endpoint: Endpoint, stop: AbortSignal) {
    this.#endpoint = endpoint;
    this.#stop = stop;
    if (stop.aborted) this.#onStop();
    stop.addEventListener("abort", this.#onStop);
    const idleMs = Math.min(endpoint.idleMs || LONGEST_TIMER_MS, LONGEST_TIMER_MS);
    this.#idleTimer = setTimeout(() => {
      const message = `${endpoint.provider} sent nothing for ${idleMs / 1000} s`;
      this.#controller.abort(
        new ProviderError("transient", message, "try again, or raise the provider's idleSeconds"),
      );
    }, idleMs);
  }

  /** The end of what has been received. */
  get tail(): string {
    return this.#tail.toString();
  }

  /** Makes either vendor's client, which leaves retries and time limits to skein. */
  client<Client>(create: (options: ReturnType<typeof clientOptions>) => Client): Client {
    // A client reads variables that are meant for its vendor, and has no option to ignore them all.
    // The key and the address are left in place, since options override those.
    const hidden = Object.keys(process.env)
      .filter((name) => /^(OPENAI|ANTHROPIC)_(?!API_KEY$|BASE_URL$)/.test(name))
      .map((name) => [name, process.env[name]] as const);
    for (const [name] of hidden) delete process.env[name];
    try {
      return create(clientOptions(this.#endpoint, (url, init) => this.#fetchStream(String(url), init)));
    } finally {
      Object.assign(process.env, Object.fromEntries(hidden));
    }
  }

  /** A whole exchange by itself, a POST if there is a body. Undefined if the answer is not JSON. */
  async json(path: string, body?: object): Promise<unknown> {
    try {
      return await (await this.#accepted(path, body)).json().catch(() => undefined);
    } catch (error) {
      throw this.failure(error);
    } finally {
      this.end();
    }
  }

  /** Posts the body, and gives the answer line by line. */
  async *lines(path: string, body: object): AsyncGenerator<string> {
    const lines: string[] = [];
    const add = lineSplitter((line) => lines.push(line));
    const { body: answer } = await this.#accepted(path, body);
    for await (const text of answer?.pipeThrough(new TextDecoderStream()) ?? []) {
      add(text);
      yield* lines.splice(0);
    }
    add("\n");
    yield* lines;
  }

  /** Names the cause of an error that is not the provider's own answer. */
  failure(error: unknown): ProviderError {
    const { reason } = this.#controller.signal;
    if (reason instanceof ProviderError) return reason;
    return connectionFailure(this.#endpoint, error, proxyFor(new URL(this.#endpoint.baseUrl)));
  }

  end(): void {
    clearTimeout(this.#idleTimer);
    this.#stop.removeEventListener("abort", this.#onStop);
  }

  async #accepted(path: string, body: object | undefined): Promise<Response> {
    const all = { "content-type": body ? "application/json" : null, ...requestHeaders(this.#endpoint) };
    const headers = Object.entries(all).filter((header): header is [string, string] => header[1] !== null);
    const init = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
    const response = await this.#fetch(this.#endpoint.baseUrl + path, init);
    if (response.ok) return response;
    throw refusal(this.#endpoint, response.status, response.headers, await response.text());
  }

  async #fetchStream(url: string, init: RequestInit = {}): Promise<Response> {
    // The clients describe this machine in headers that no provider needs.
    const headers = [...new Headers(init.headers)].filter(([name]) => !name.startsWith("x-stainless-"));
    const response = await this.#fetch(url, { ...init, headers });
    const type = response.headers.get("content-type") ?? "";
    if (!response.ok || !/^(application\/json|text\/html)/.test(type)) return response;
    throw new ProviderError(
      "request",
      classifyFailure(this.#endpoint, response.status, await readStart(response)).message,
      `that is not a streamed reply: check the baseUrl and format of ${this.#endpoint.provider}`,
    );
  }

  async #fetch(url: string, init: RequestInit): Promise<Response> {
    const { query } = this.#endpoint;
    const address = url + (url.includes("?") ? query.replace("?", "&") : query);
    const onData = (bytes: Buffer) => {
      this.#idleTimer.refresh();
      this.#tail = Buffer.concat([this.#tail, bytes]).subarray(-KEPT_BYTES);
    };
    const response = await httpFetch(
      address,
      { ...init, signal: this.#controller.signal },
      { onData, mayRepeat: true },
    );
    this.#idleTimer.refresh();
    // A client would read a refusal to its end, however long.
    return response.ok || !response.body ? response : new Response(await readStart(response), response);
  }
}

function clientOptions(endpoint: Endpoint, fetch: typeof globalThis.fetch) {
  return {
    // A client insists on a key, and would look for its vendor's. The real one is in the headers.
    apiKey: "none",
    baseURL: endpoint.baseUrl,
    defaultHeaders: { "x-api-key": null, ...requestHeaders(endpoint) },
    fetch,
    maxRetries: 0,
    timeout: LONGEST_TIMER_MS,
    logLevel: "off" as const,
  };
}

async function readStart({ body }: Response): Promise<string> {
  const start = new CappedText(KEPT_BYTES);
  for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) {
    start.append(text);
    if (start.isCut) break;
  }
  return start.toString();
}
