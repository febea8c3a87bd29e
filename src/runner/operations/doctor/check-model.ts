import { existsSync } from "node:fs";
import { readUserConfig } from "../../../gitstore/config/user-config.js";
import { configFile } from "../../../gitstore/system/files.js";
import { didYouMean } from "../../../model/base/did-you-mean.js";
import { nameSome } from "../../../model/base/text.js";
import { type Endpoint, endpointOf } from "../../providers/endpoint.js";
import { Exchange } from "../../providers/exchange.js";
import { ProviderError, shownUrl } from "../../providers/failures.js";
import { isLoopback } from "../../providers/http.js";
import { listedIds, type ServedFacts, servedFacts, withFacts } from "../../providers/local-servers.js";
import { outsideCommand, type Provider, providersOf, variable } from "../../providers/provider.js";
import { chooseModel } from "../../providers/resolve-model.js";
import { servedModel, withKey } from "../../providers/served-model.js";
import { attempt, type Finding, ok, problem, warning } from "./finding.js";
import { checkLive } from "./live-check.js";

const PROBE_MS = 10_000;
const SMALL_WINDOW = 16_000;

/** The configuration, the keys, and whether the chosen model's provider answers. */
export function checkModel(
  cwd: string,
  { model: requested, live }: { model?: string; live?: boolean },
  signal: AbortSignal,
): Promise<Finding[]> {
  return attempt("configuration", async () => {
    const providers = providersOf(readUserConfig());
    const keys = new Set(
      providers.flatMap(({ apiKeyEnv }) => (apiKeyEnv && variable(apiKeyEnv) ? apiKeyEnv : [])),
    );
    let chosen: string | undefined;
    const modelFindings = await attempt("model", async () => {
      const { provider, modelId } = chooseModel(requested);
      chosen = provider.name;
      const named = ok("model", `${provider.name}/${modelId}`);
      if (provider.acp) {
        const outside = { provider, modelId, command: outsideCommand(provider) };
        const { checkOutside } = await import("./check-outside.js");
        return [named, ...(await checkOutside(outside, cwd, live, signal))];
      }
      const findings = await checkEndpoint(
        provider,
        await withKey(endpointOf(provider, modelId), { signal }),
        signal,
      );
      const reachable = findings.every(({ status }) => status !== "problem");
      const tried =
        live && reachable ? await checkLive(servedModel(endpointOf(provider, modelId), 0), signal) : [];
      return [named, ...findings, ...tried];
    });
    const others = providers.filter(({ configured, name }) => configured && name !== chosen);
    return [
      ok(
        "configuration",
        existsSync(configFile()) ? configFile() : `none at ${configFile()}, which is optional`,
      ),
      ...(keys.size > 0 ? [ok("keys", [...keys].join(", "))] : []),
      ...(await Promise.all(others.map(checkUnused))).flat(),
      ...modelFindings,
    ];
  });
}

/** A provider that is not in use is not contacted, and what is wrong with it is only a warning. */
async function checkUnused(provider: Provider): Promise<Finding[]> {
  const findings = await attempt("configuration", () => {
    if (provider.acp) outsideCommand(provider);
    else endpointOf(provider, "any");
    return [];
  });
  return findings.map((finding) => ({ ...finding, status: "warning" }));
}

async function checkEndpoint(
  provider: Provider,
  endpoint: Endpoint,
  signal: AbortSignal,
): Promise<Finding[]> {
  const findings = await attempt("endpoint", () => probe(provider, endpoint, signal));
  const answers = findings.every(({ status }) => status !== "problem");
  const limits = await attempt("model", async () => {
    if (!endpoint.dialect.local) return checkLimits(endpoint, {});
    return answers ? checkLimits(endpoint, await servedFacts(endpoint, signal)) : [];
  });
  const { protocol, hostname } = new URL(endpoint.baseUrl);
  const exposed = protocol === "http:" && !isLoopback(hostname) && endpoint.apiKey;
  const key = endpoint.apiKeyCommand ? "the key" : endpoint.apiKeyEnv;
  return [
    ...limits,
    ...(exposed ? [warning("keys", `${key} goes to ${hostname} unencrypted`, "use an https address")] : []),
    ...findings,
  ];
}

function checkLimits(endpoint: Endpoint, facts: ServedFacts): Finding[] {
  const { provider, modelId, model, preset, format } = withFacts(endpoint, facts);
  if (facts.tools === false)
    return [problem("model", "it cannot call tools", `choose another of \`skein models ${provider}\``)];
  if (preset === "ollama" && format !== "ollama")
    return [
      warning(
        "model",
        `with \`format: ${format}\`, Ollama may drop part of a prompt without a word`,
        "remove that line",
      ),
    ];
  if (!model.context) {
    const message = "its context size is unknown, so it is compacted only once the provider refuses";
    return [
      warning("model", message, `set providers.${provider}.models.${modelId}.context in ${configFile()}`),
    ];
  }
  if (!facts.context) return [];
  const message = `its window is ${model.context} tokens`;
  if (model.context >= SMALL_WINDOW) return [ok("model", message)];
  return [
    warning(
      "model",
      `${message}, which is little for coding`,
      "give it 32,768 or more, or choose a model that can take that",
    ),
  ];
}

async function probe(provider: Provider, endpoint: Endpoint, signal: AbortSignal): Promise<Finding[]> {
  const { baseUrl, modelId, dialect } = endpoint;
  const place = shownUrl(baseUrl) + (provider.baseUrlEnv ? ` (from ${provider.baseUrlEnv})` : "");
  if (dialect.probePath === null)
    return [ok("endpoint", `${place} is not contacted, as only --live can try it`)];
  if (dialect.probePath) {
    await new Exchange({ ...endpoint, idleMs: PROBE_MS }, signal).json(dialect.probePath);
    return [ok("endpoint", `${place} answers`)];
  }
  const ids = await listedIds(endpoint, signal).catch((error) => {
    if (!(error instanceof ProviderError && error.fault === "model")) throw error;
  });
  if (!ids) {
    const hint = `${baseUrl.endsWith("/v1") ? "" : "most baseUrls end in /v1; "}\`skein doctor --live\` tries this one`;
    return [warning("endpoint", `${place} answers, but has no list of models`, hint)];
  }
  // A list may give a model's dated or tagged name only, and Azure's has no deployments.
  if (ids.length === 0 || provider.preset === "azure" || ids.some((id) => id.startsWith(modelId)))
    return [ok("endpoint", `${place} answers`)];
  const hint = didYouMean(modelId, ids) ?? `it lists ${nameSome(ids, 8)}`;
  return [warning("endpoint", `${place} answers, but does not list ${modelId}`, hint)];
}
