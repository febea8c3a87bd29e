import { existsSync } from "node:fs";
import { join } from "node:path";
import {
  agentFiles,
  commandFiles,
  type ExtensionFile,
  nameIn,
  skillFiles,
} from "../../gitstore/config/extension-files.js";
import { readExtensionFile } from "../../gitstore/config/extension-text.js";
import { clearFetched, fetchedPaths, settleMarks, versionOf } from "../../gitstore/config/fetched-marks.js";
import {
  brokenHooksWarning,
  type DeclaredHooks,
  readHookSettings,
} from "../../gitstore/config/hook-files.js";
import { readMcpServers } from "../../gitstore/config/mcp-settings.js";
import { readPermissionRules } from "../../gitstore/config/permissions.js";
import {
  isTrusted,
  PROJECT_DIGEST,
  refuseInsideAgentShell,
  setupDigest,
  storeTrust,
} from "../../gitstore/config/trust-store.js";
import { syncDesk } from "../../gitstore/desk/sync-desk.js";
import { type Project, warnOnce } from "../../gitstore/record/project.js";
import { type RecordView, SETTINGS_FILE } from "../../gitstore/record/record-view.js";
import { messageOf, UserError } from "../../model/base/errors.js";
import { fieldsOf } from "../../model/base/json.js";
import type { TrustItem } from "../../model/extensions/trust.js";
import { parseLooseFrontMatter } from "../../model/files/front-matter.js";
import { COMMITTED_WORKFLOWS } from "../../model/workflow/workflow.js";

export { refuseInsideAgentShell, revokeTrust } from "../../gitstore/config/trust-store.js";

/** All that is inert until `grantTrust`. */
export async function pendingTrust(project: Project): Promise<TrustItem[]> {
  await settleMarks(project);
  const { view } = await syncDesk(project);
  const instructions = [
    ...skillFiles(project).map((file) => ({ ...file, kind: "skill" as const })),
    ...agentFiles(project).map((file) => ({ ...file, kind: "agent" as const })),
    ...commandFiles(project).map((file) => ({ ...file, kind: "command" as const })),
  ];
  const hooks = readHookSettings(project, instructions.flatMap(hooksDeclaredIn));
  const servers = readMcpServers(project);
  for (const { error } of hooks.broken) warnOnce(project, brokenHooksWarning(error));
  for (const problem of servers.problems) warnOnce(project, problem);
  const items: TrustItem[] = [
    ...hooks.inert,
    ...servers.servers.flatMap(({ inert }) => inert ?? []),
    ...pendingRules(project),
    ...(await pendingSetup(project, view)),
    ...(await pendingWorkflows(project, view)),
    ...instructions
      .filter(({ inert }) => inert)
      .map((file) => ({ kind: file.kind, source: file.source, detail: nameIn(file, file.name) })),
  ];
  for (const path of fetchedPaths(project)) {
    const digest = await versionOf(view, path);
    if (!digest) continue;
    const content = await view.readText(path);
    items.push({
      kind: "fetched file",
      source: path,
      detail: "from another clone",
      content,
      digest,
    });
  }
  return items;
}

/** Trusts the items as they were shown; one that has changed since stays inert. */
export async function grantTrust(project: Project, items: readonly TrustItem[]): Promise<void> {
  refuseInsideAgentShell("granting trust");
  storeTrust(project, PROJECT_DIGEST, project.repo.root);
  for (const { kind, source, digest } of items) {
    if (digest && kind !== "fetched file") storeTrust(project, digest, `${kind} in ${source}`);
  }
  // Under the record's lock, so that a sync cannot slip a newer version in.
  await project.record.advance(async (view) => {
    for (const { kind, source, digest } of items) {
      if (kind === "fetched file" && (await versionOf(view, source)) === digest)
        clearFetched(project, source);
    }
    return undefined;
  });
}

async function pendingWorkflows(project: Project, view: RecordView): Promise<TrustItem[]> {
  if (!existsSync(join(project.repo.root, COMMITTED_WORKFLOWS))) return [];
  return (await import("../workflow/load-workflow.js")).untrustedWorkflowFiles(project, view);
}

function pendingRules(project: Project): TrustItem[] {
  try {
    return readPermissionRules(project).inert;
  } catch (error) {
    warnOnce(project, messageOf(error));
    return [];
  }
}

async function pendingSetup(project: Project, view: RecordView): Promise<TrustItem[]> {
  const text = await view.readText(SETTINGS_FILE);
  if (!text?.includes("setup")) return [];
  const { parseYamlFile } = await import("../../model/files/yaml-file.js");
  const { setup } = fieldsOf(parseYamlFile(SETTINGS_FILE, text).value);
  if (typeof setup !== "string" || isTrusted(project, setupDigest(setup))) return [];
  return [{ kind: "set-up command", source: SETTINGS_FILE, detail: setup, digest: setupDigest(setup) }];
}

function hooksDeclaredIn(file: ExtensionFile): DeclaredHooks[] {
  const { source, ofProject, plugin } = file;
  try {
    const hooks = ofProject
      ? parseLooseFrontMatter(source, readExtensionFile(file)).value("hooks")
      : undefined;
    return hooks === undefined ? [] : [{ source, ofProject, hooks, env: plugin?.env }];
  } catch (error) {
    // Such a file does not load either, and is named then.
    if (error instanceof UserError) return [];
    throw error;
  }
}
