import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { endpointOf, requestHeaders } from "../../../src/runner/providers/endpoint.js";
import { commandKey } from "../../../src/runner/providers/key-command.js";
import { providersOf } from "../../../src/runner/providers/provider.js";
import { call, sandbox } from "../../support/sandbox.js";

/** Sends nothing. */
function endpointFor(ref, env, providers = {}) {
  for (const name of Object.keys(process.env).filter((name) => /^(AWS|AZURE|GOOGLE|ANTHROPIC)_/.test(name)))
    vi.stubEnv(name, "");
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const [name, ...id] = ref.split("/");
  return endpointOf(
    providersOf({ providers }).find((known) => known.name === name),
    id.join("/"),
  );
}

const aws = { AWS_REGION: "eu-west-1", AWS_BEARER_TOKEN_BEDROCK: "k" };
const azure = (address) => ({ AZURE_OPENAI_ENDPOINT: address, AZURE_OPENAI_API_KEY: "k" });
const bearer = { authorization: "Bearer k" };

test.each([
  [
    "bedrock/anthropic.claude-opus-5-5",
    aws,
    "messages https://bedrock-mantle.eu-west-1.api.aws/anthropic/v1",
    bearer,
  ],
  ["bedrock/openai.gpt-6.2-sol", aws, "responses https://bedrock-mantle.eu-west-1.api.aws/openai/v1", bearer],
  ["bedrock/openai.gpt-oss-120b", aws, "chat https://bedrock-mantle.eu-west-1.api.aws/v1", bearer],
  ["azure/mine", azure("https://r.invalid/"), "responses https://r.invalid/openai/v1", bearer],
  [
    "azure/mine",
    azure("https://r.invalid/openai/deployments/mine/chat/completions?api-version=1"),
    "chat https://r.invalid/openai/deployments/mine?api-version=1",
    { "api-key": "k", authorization: null },
  ],
  [
    "vertex/google/m",
    { GOOGLE_CLOUD_PROJECT: "p", GOOGLE_CLOUD_LOCATION: "europe-west4" },
    "chat https://europe-west4-aiplatform.googleapis.com/v1/projects/p/locations/europe-west4/endpoints/openapi",
    {},
  ],
])("%s has its address from the vendor's variables", (ref, env, expected, headers) => {
  const endpoint = endpointFor(ref, env);
  expect(`${endpoint.format} ${endpoint.baseUrl}${endpoint.query}`).toBe(expected);
  expect(requestHeaders(endpoint)).toMatchObject(headers);
});

test("a vendor's command is not run for another address, and a missing variable is named", () => {
  const providers = { other: { preset: "vertex", baseUrl: "https://other.invalid/v1" } };
  expect(endpointFor("other/m", {}, providers).apiKeyCommand).toBeUndefined();
  expect(() => endpointFor("vertex/m", {})).toThrow(
    expect.objectContaining({ hint: expect.stringContaining("GOOGLE_CLOUD_PROJECT") }),
  );
});

test("ANTHROPIC_AUTH_TOKEN is a bearer token, and a gateway gets it in place of the key", async () => {
  const box = await sandbox({ replies: () => "hi" });
  box.configure("");
  const gateway = {
    ANTHROPIC_BASE_URL: `${box.server.url}?api-version=7`,
    ANTHROPIC_AUTH_TOKEN: "token-value-0001",
  };
  for (const env of [gateway, { ...gateway, ANTHROPIC_API_KEY: "key-value-0002" }])
    expect((await box.start(["chat", "hi"], { env }).done).status).toBe(0);
  expect(box.server.headers.map((headers) => [headers.authorization, headers["x-api-key"]])).toEqual(
    Array(2).fill(["Bearer token-value-0001", undefined]),
  );
  expect(box.server.urls[0]).toBe("/v1/messages?api-version=7");
});

test("apiKeyCommand runs once, again when its key expires, and no key reaches the record", async () => {
  const apiKeyCommand = 'echo >> runs; printf "plain%svalue\\nlogin: me\\n" $(grep -c "" runs)';
  const box = await sandbox({
    provider: { apiKeyCommand },
    replies: [
      call("read", { file_path: "README.md" }),
      { status: 401, error: "expired" },
      "They were plain1value and plain2value.",
    ],
  });
  expect((await box.json("chat", "Is it plain1value?")).status).toBe("completed");
  expect(box.server.headers.map(({ authorization }) => authorization.slice(7))).toEqual([
    "plain1value",
    "plain1value",
    "plain2value",
  ]);
  expect([box.read(join(box.home, "runs")), box.exists("runs")]).toEqual(["\n\n", false]);
  expect(box.allObjects()).not.toMatch(/plain\dvalue/);
});

test.each([
  ["echo vault is locked >&2; exit 3", "failed: vault is locked"],
  ["true", "printed nothing"],
  ["echo Enter your password", "not a key"],
])("the apiKeyCommand `%s` gives one clear error, and the message is kept", async (apiKeyCommand, reason) => {
  const box = await sandbox({ provider: { apiKeyCommand } });
  const { status, stderr } = await box.skein("chat", "hi");
  expect([status, box.server.requests]).toEqual([1, []]);
  expect(stderr).toContain(reason);
  expect(stderr).toContain("--retry");
});

test("a turn that waits for another's key command can be stopped by itself", async () => {
  const [first, second] = [new AbortController(), new AbortController()];
  const [running, waiting] = [first, second].map(({ signal }) => commandKey("local", "sleep 600", signal));
  second.abort();
  await expect(waiting).rejects.toMatchObject({ code: "stopped" });
  first.abort();
  await expect(running).rejects.toMatchObject({ code: "stopped" });
});
