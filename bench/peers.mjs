import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";

const PLATFORM = `${process.platform}-${process.arch}`;

// How to point each agent at the scripted server and keep it from calling anything else.
const PEERS = {
  pi: {
    program: ".bin/pi",
    files: (url) => ({
      ".pi/agent/models.json": JSON.stringify({
        providers: {
          local: { baseUrl: url, api: "openai-completions", apiKey: "dummy", models: [{ id: "scripted" }] },
        },
      }),
      ".pi/agent/settings.json": JSON.stringify({ defaultProvider: "local", defaultModel: "scripted" }),
    }),
    env: () => ({ PI_OFFLINE: "1", PI_TELEMETRY: "0", PI_SKIP_VERSION_CHECK: "1" }),
    send: ["-p"],
    resume: ["-c", "-p"],
    async html({ home }) {
      const folder = join(home, ".pi/agent/sessions");
      const files = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".jsonl"));
      return ["--export", join(folder, files.sort().at(-1)), "../session.html"];
    },
  },
  opencode: {
    program: `opencode-${PLATFORM}/bin/opencode`,
    files: (url) => ({
      ".config/opencode/opencode.json": JSON.stringify({
        model: "local/scripted",
        provider: {
          local: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: url, apiKey: "dummy" },
            models: { scripted: {} },
          },
        },
      }),
    }),
    env: () => ({
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      npm_config_offline: "true",
    }),
    send: ["run"],
    resume: ["run", "-c"],
  },
  Codex: {
    program: ".bin/codex",
    files: (url) => ({
      ".codex/config.toml": `model = "scripted"\nmodel_provider = "local"\ncheck_for_update_on_startup = false\nsandbox_mode = "danger-full-access"\n[analytics]\nenabled = false\n[model_providers.local]\nname = "local"\nbase_url = "${url}"\nenv_key = "LOCAL_KEY"\nwire_api = "responses"\n`,
    }),
    env: () => ({ LOCAL_KEY: "dummy" }),
    send: ["exec"],
    resume: ["exec", "resume", "--last"],
  },
  "Claude Code": {
    program: `@anthropic-ai/claude-code-${PLATFORM}/claude`,
    files: () => ({ ".claude/settings.json": JSON.stringify({ permissions: { allow: ["Bash"] } }) }),
    env: (url) => ({
      ANTHROPIC_BASE_URL: url.replace(/\/v1$/, ""),
      ANTHROPIC_API_KEY: "dummy",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    }),
    send: ["-p"],
    resume: ["-c", "-p"],
  },
};

/** skein and each peer that is installed. `open()` gives one a fresh repository and HOME. */
export function contenders(bench) {
  const skein = {
    name: "skein",
    send: ["chat"],
    resume: ["chat", "-c"],
    open() {
      const place = bench.place();
      return { place, run: place.skein };
    },
    html: async (place) => ["report", (await place.json("session", "list"))[0].id, "-o", "../session.html"],
  };
  const modules = join(bench.peersFolder ?? "", "node_modules");
  const installed = Object.entries(PEERS).filter(
    ([, { program }]) => bench.peersFolder && existsSync(join(modules, program)),
  );
  const peers = installed.map(([name, peer]) => ({
    ...peer,
    name,
    open() {
      const place = bench.place();
      for (const [file, content] of Object.entries(peer.files(bench.model.url)))
        place.write(join(place.home, file), content);
      // pi needs a newer Node than skein does.
      const PATH = `${join(bench.peersFolder, "node22/bin")}:${place.env.PATH}`;
      const env = { ...place.env, PATH, PWD: place.cwd, ...peer.env(bench.model.url) };
      return { place, run: (...args) => place.run([join(modules, peer.program), ...args], { env }) };
    },
  }));
  return [skein, ...peers];
}
