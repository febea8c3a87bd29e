import { randomBytes } from "node:crypto";
import { mkdirSync, readlinkSync, statSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import type { ProviderConfig } from "../model/generated/config.js";
import { Redactor } from "../model/secrets/redactor.js";
import {
  couldBeSecret,
  envFileSecrets,
  isSecretName,
  secretValues,
} from "../model/secrets/secret-variables.js";
import { codeOf } from "../model/user-error.js";
import { ifPresent, listIfPresent, readTextIfPresent } from "./files.js";
import { nulSeparated, tryGit } from "./git.js";
import type { Repository } from "./repository.js";
import { readUserConfig } from "./user-config.js";

export function createRedactor(repo: Repository): Redactor {
  let salt: string | undefined;
  const redactor = new Redactor(() => {
    salt ??= readSalt(repo);
    return salt;
  });
  redactor.learn(secretValues(process.env));
  redactor.learn(Object.values(readUserConfig().providers ?? {}).flatMap(providerSecrets));
  learnEnvFiles(redactor, [...envFilesIn(repo.root), ...envFilesIn(join(repo.root, repo.folder))]);
  return redactor;
}

/** A preset's key needs no mention here: the name of its variable marks it as a secret. */
function providerSecrets({ apiKeyEnv = "", headers, env }: ProviderConfig): string[] {
  const settings = Object.entries({ ...headers, ...env }).map(
    ([name, value]) => [name, String(value)] as const,
  );
  const written = settings.filter(([name]) => isSecretName(name));
  const variables = written.flatMap(([, value]) =>
    Array.from(value.matchAll(/\$\{(\w+)\}/g), ([, name = ""]) => name),
  );
  return [
    ...[apiKeyEnv, ...variables].map((name) => process.env[name]?.trim() ?? ""),
    ...written.map(([, value]) => value.replace(/^(Bearer|Basic) +/i, "")),
  ].filter(couldBeSecret);
}

/** A symlink is made with its content in one step, so racing processes agree on the salt. */
function readSalt(repo: Repository): string {
  const path = join(repo.localDir, "salt");
  mkdirSync(repo.localDir, { recursive: true });
  try {
    symlinkSync(randomBytes(16).toString("hex"), path);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
  return readlinkSync(path);
}

/** Templates such as .env.example hold placeholders, which ordinary code repeats. */
export function isEnvFile(path: string): boolean {
  const name = basename(path);
  return /^\.env(rc|\..+)?$|\.env$/.test(name) && !/example|sample|template|\.dist$/.test(name);
}

export function envFilesIn(folder: string): string[] {
  return listIfPresent(folder)
    .filter(isEnvFile)
    .map((name) => join(folder, name));
}

/** Every .env file in a worktree, ignored ones too, without walking untracked folders such as node_modules. */
export async function findEnvFiles(worktree: string): Promise<string[]> {
  const args = [
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--directory",
    "--",
    ":(glob)**/.env*",
    ":(glob)**/*.env",
  ];
  const { stdout } = await tryGit(worktree, args);
  return nulSeparated(stdout).flatMap((name) => {
    const path = join(worktree, name);
    if (name.endsWith("/")) return envFilesIn(path);
    return isEnvFile(name) ? [path] : [];
  });
}

export function learnEnvFiles(redactor: Redactor, paths: Iterable<string>): void {
  for (const path of paths) {
    try {
      const stats = ifPresent(() => statSync(path));
      if (!stats?.isFile() || stats.size > 1_000_000) continue;
      redactor.learn(envFileSecrets(readTextIfPresent(path) ?? ""));
    } catch (error) {
      // What skein may not read, the agent may not either.
      if (codeOf(error) !== "EACCES") throw error;
    }
  }
}
