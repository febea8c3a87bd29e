import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { claudeFolder } from "../../../gitstore/config/claude-settings.js";
import { configFolder, dataFolder, stateFolder } from "../../../gitstore/system/files.js";
import { credentialFileSecrets } from "../../../model/secrets/secret-variables.js";
import { type Layer, statOf } from "./layers.js";

const LOGINS = `
  .ssh .gnupg .aws .azure .kube .oci .password-store .pki .mozilla .thunderbird .1password
  .netrc .pgpass .my.cnf .git-credentials .pypirc .vault-token .s3cfg .boto .claude.json
  .bash_history .zsh_history .docker/config.json .cargo/credentials .cargo/credentials.toml .gem/credentials
  .terraform.d/credentials.tfrc.json .pulumi/credentials.json .fly/config.yml .cache/huggingface/token
  .codex/auth.json .gemini/oauth_creds.json .pi/agent/auth.json .local/share/opencode/auth.json .local/share/keyrings
  Library/Keychains Library/Cookies`;
const CONFIG_LOGINS = `
  gh glab-cli hub gcloud doctl op rclone sops git/credentials github-copilot containers/auth.json
  google-chrome chromium BraveSoftware microsoft-edge`;
/** Settings that builds need, hidden only if they hold a login too. */
const SETTINGS_WITH_LOGINS = ".env .npmrc .yarnrc.yml .m2/settings.xml .gradle/gradle.properties";
const OTHER_CACHES = `
  .local/share/pnpm/store Library/pnpm/store .pnpm-store .yarn/berry .bun/install/cache .node-gyp Library/Caches
  .m2/repository .gradle/caches .gradle/wrapper .gradle/daemon .gradle/native .gradle/.tmp .ivy2/cache
  .nuget/packages .pub-cache .composer/cache`;

const inFolder = (folder: string, names: string) =>
  (names.match(/\S+/g) ?? []).map((name) => join(folder, name));

/** The folder that a variable names, or its usual place in the home folder. */
function chosen(variable: string, usual: string): string {
  const value = process.env[variable]?.split(delimiter)[0];
  return value?.startsWith("/") ? value : join(homedir(), usual);
}

const cacheHome = () => chosen("XDG_CACHE_HOME", ".cache");
const cargoHome = () => chosen("CARGO_HOME", ".cargo");

function textOf(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

export function loginLayers(): Layer[] {
  const paths = [
    ...inFolder(homedir(), LOGINS),
    ...inFolder(chosen("XDG_CONFIG_HOME", ".config"), CONFIG_LOGINS),
    ...inFolder(cargoHome(), "credentials credentials.toml"),
    join(claudeFolder(), ".credentials.json"),
    ...inFolder(homedir(), SETTINGS_WITH_LOGINS).filter(
      (path) => credentialFileSecrets(path, textOf(path)).length > 0,
    ),
  ];
  return paths.map((path) => ({ path, access: "hidden", what: "where keys or logins are kept" }));
}

/** The user's settings and skein's files, which a project in the home folder, or a cache, would otherwise take in. */
export function skeinLayers(): Layer[] {
  const what = "skein's own";
  return [
    { path: configFolder(), access: "hidden", what },
    { path: join(configFolder(), "skills"), access: "read", what },
    { path: stateFolder(), access: "hidden", what },
    { path: dataFolder(), access: "read", what },
    // Its bytecode is run.
    { path: join(cacheHome(), "skein"), access: "read", what, make: true },
    { path: join(claudeFolder(), "settings.json"), access: "read", what: "a file of hooks and permissions" },
  ];
}

const isInstalled = (program: string) =>
  (process.env.PATH ?? "").split(delimiter).some((folder) => existsSync(join(folder, program)));

export function cacheLayers(): Layer[] {
  const cache = (path: string, make = false): Layer => ({ path, access: "write", make });
  const [cargo, go] = [isInstalled("cargo"), isInstalled("go")];
  const named =
    "GOCACHE GOMODCACHE PIP_CACHE_DIR UV_CACHE_DIR YARN_CACHE_FOLDER CARGO_TARGET_DIR NPM_CONFIG_CACHE".split(
      " ",
    );
  return [
    cache(cacheHome(), true),
    cache(chosen("npm_config_cache", ".npm"), isInstalled("npm")),
    ...inFolder(cargoHome(), "registry git").map((path) => cache(path, cargo)),
    ...inFolder(cargoHome(), ".package-cache .package-cache-mutate").map((path) => cache(path)),
    cache(join(chosen("GOPATH", "go"), "pkg"), go),
    ...inFolder(homedir(), OTHER_CACHES).map((path) => cache(path)),
    ...named
      .map((name) => process.env[name] ?? "")
      .filter((path) => path.startsWith("/"))
      .map((path) => cache(path, true)),
  ];
}

/** Caches of a sandbox that may not write the shared ones. One that can download nothing still reads their packages. */
export function privateCaches(folder: string, downloads: boolean): Record<string, string> {
  const env = {
    XDG_CACHE_HOME: join(folder, "cache"),
    npm_config_cache: join(folder, "npm"),
    GOCACHE: join(folder, "go-build"),
  };
  if (!downloads) return env;
  const settings = join(cargoHome(), "config.toml");
  // Cargo keeps its cache and its settings in one folder.
  if (existsSync(settings) && statOf(folder)?.isDirectory() && !statOf(join(folder, "config.toml")))
    symlinkSync(settings, join(folder, "config.toml"));
  return { ...env, CARGO_HOME: folder, GOPATH: join(folder, "go"), GOMODCACHE: join(folder, "go/pkg/mod") };
}

/** npm still needs to know its registry when ~/.npmrc is hidden. */
export function npmSettingsWithoutLogins(folder: string): Record<string, string> {
  const lines = textOf(join(homedir(), ".npmrc")).split("\n");
  const path = join(folder, "npmrc");
  writeFileSync(
    path,
    lines.filter((line) => !/_auth|password|token|secret|key\s*=|:\/\/[^/]*@/i.test(line)).join("\n"),
  );
  return { npm_config_userconfig: path };
}
