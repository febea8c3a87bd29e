import type { IncomingMessage } from "node:http";
import { CappedText } from "../../model/capped-text.js";
import { codeOf, messageOf } from "../../model/user-error.js";
import { classifyFailure } from "./classify-failure.js";
import type { Endpoint } from "./endpoint.js";
import { ProviderError } from "./provider-error.js";

/**
 * A `fetch` for provider SDKs on node:http, which starts faster than the global one and lets the idle
 * timer count bytes. Every failure is a ProviderError, which an SDK passes on as its error's `cause`.
 */
export function fetchFor(endpoint: Endpoint, headers: Readonly<Record<string, string>>): typeof fetch {
  return async (url, init) => {
    const { request } = await (String(url).startsWith("https:") ? import("node:https") : import("node:http"));
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      let incoming: IncomingMessage | undefined;
      // Only these headers go out: the SDKs add others from variables meant for their own vendor.
      const outgoing = request(
        String(url),
        { method: init?.method, headers, timeout: endpoint.idleMs },
        (response) => {
          incoming = response;
          resolve(response);
        },
      );
      init?.signal?.addEventListener("abort", () => outgoing.destroy());
      outgoing.on("timeout", () => {
        const message = `${endpoint.provider} sent nothing for ${endpoint.idleMs / 1000} s`;
        (incoming ?? outgoing).destroy(
          new ProviderError("transient", message, "try again, or raise the provider's idleSeconds"),
        );
      });
      outgoing.on("error", (error) => reject(connectionFailure(endpoint, error))).end(String(init?.body));
    });
    const status = response.statusCode ?? 0;
    if (status >= 300) {
      const body = new CappedText(8000);
      for await (const chunk of response.setEncoding("utf8")) body.append(chunk);
      throw classifyFailure(
        endpoint,
        status,
        body.toString(),
        Number(response.headers["retry-after"]) * 1000 || undefined,
      );
    }
    const responseHeaders = new Map(Object.entries(response.headers));
    return {
      ok: true,
      status,
      url: String(url),
      headers: responseHeaders,
      body: response,
    } as unknown as Response;
  };
}

export function connectionFailure({ provider, baseUrl }: Endpoint, error: unknown): ProviderError {
  if (error instanceof ProviderError) return error;
  if (error instanceof Error && error.cause instanceof ProviderError) return error.cause;
  const code = codeOf(error) ?? "";
  if (/ECONNREFUSED|ENOTFOUND|EHOSTUNREACH|ENETUNREACH|CERT|EPROTO|ERR_INVALID_URL/.test(code)) {
    return new ProviderError(
      "unreachable",
      `cannot reach ${provider} at ${baseUrl} (${code})`,
      "check that the server is running and that its baseUrl is right",
    );
  }
  return new ProviderError(
    "transient",
    `the connection to ${provider} broke: ${messageOf(error)}`,
    "try again",
  );
}
