import { homedir } from "node:os";
import { dirname } from "node:path";
import { UserError } from "../../model/base/errors.js";
import {
  namesTool,
  parseRules,
  type Rule,
  type RuleFolders,
  UNSANDBOXED,
} from "../../model/extensions/permission-rules.js";
import type { TrustItem } from "../../model/extensions/trust.js";
import { parseJsonFile } from "../../model/files/yaml-file.js";
import { validate } from "../../model/generated/permissions.js";
import type { Project } from "../record/project.js";
import { comparablePath, configFile } from "../system/files.js";
import { isManaged, managedSettings } from "./claude-settings.js";
import { type ExtensionPlace, placesOf } from "./extension-files.js";
import { readExtensionFile, shortPath } from "./extension-text.js";
import { digestOf, isTrusted } from "./trust-store.js";
import { readUserConfig } from "./user-config.js";

/** The rules in force, and the project's allow rules that wait for trust. Throws rather than lose a deny or ask rule. */
export function readPermissionRules(project: Project): { rules: Rule[]; inert: TrustItem[] } {
  const { root } = project.repo;
  const own = { source: shortPath(root, configFile()), userFolder: dirname(configFile()) };
  const mayAllow = !managedSettings(project).allowManagedPermissionRulesOnly;
  const rules = parseRules(readUserConfig().permissions ?? {}, own).filter(
    ({ verb }) => mayAllow || verb !== "allow",
  );
  const inert: TrustItem[] = [];
  for (const place of placesOf(project, "hooks")) {
    for (const rule of rulesIn(place, shortPath(root, place.path))) {
      if (rule.verb === "allow" && !mayAllow && !isManaged(place.path)) continue;
      const digest = digestOf("allow rule", rule.text);
      if (!place.ofProject || rule.verb !== "allow") rules.push(rule);
      // A repository can only tighten the sandbox, however trusted it is.
      else if (namesTool(rule, [UNSANDBOXED])) continue;
      else if (isTrusted(project, digest)) rules.push(rule);
      else inert.push({ kind: "allow rule", source: rule.source, detail: rule.text, digest });
    }
  }
  return { rules, inert };
}

function rulesIn({ path, ofProject }: ExtensionPlace, source: string): Rule[] {
  let text = "";
  try {
    text = readExtensionFile({ path, source });
    const { permissions = {} } = parseJsonFile(source, text, validate);
    return parseRules(permissions, { source, userFolder: ofProject ? undefined : dirname(path) });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    // Reading the hooks reports any other damaged file.
    if (!/\b(deny|ask)["']?\s*:/.test(text)) return [];
    const message = `${error.message}; no turn runs without its permission rules`;
    throw new UserError(error.code, message, error.hint, error.kind);
  }
}

export function ruleFolders({ repo }: Project, worktree: string, cwd: string): RuleFolders {
  return {
    homes: [...new Set([homedir(), comparablePath(homedir())])],
    projects: [...new Set([worktree, cwd, repo.root])],
  };
}
