import { fieldsOf } from "../../model/json.js";
import type { TrustItem } from "../../model/trust-item.js";
import { syncDesk } from "../desk/sync-desk.js";
import { agentFiles, commandFiles, skillFiles } from "../extensions/find-files.js";
import { brokenHooksWarning, readHookSettings } from "../extensions/read-hooks.js";
import { readMcpServers } from "../extensions/read-servers.js";
import type { Project } from "../project.js";
import { SETTINGS_FILE } from "../record/definitions.js";
import type { RecordView } from "../record/record-view.js";
import { warnOnce } from "../warn-once.js";
import { refuseInsideAgentShell } from "./agent-shell.js";
import { clearFetched, fetchedPaths, settleMarks } from "./fetched.js";
import { isTrusted, PROJECT_DIGEST, setupDigest, storeTrust } from "./trust-store.js";

/** All that is inert until `grantTrust`. */
export async function pendingTrust(project: Project): Promise<TrustItem[]> {
  await settleMarks(project);
  const { view } = await syncDesk(project);
  const instructions = [
    ...skillFiles(project).map((file) => ({ ...file, kind: "skill" as const })),
    ...agentFiles(project).map((file) => ({ ...file, kind: "agent" as const })),
    ...commandFiles(project).map((file) => ({ ...file, kind: "command" as const })),
  ];
  const hooks = readHookSettings(project);
  const servers = readMcpServers(project);
  for (const { error } of hooks.broken) warnOnce(project, brokenHooksWarning(error));
  for (const problem of servers.problems) warnOnce(project, problem);
  const items: TrustItem[] = [
    ...hooks.inert,
    ...servers.inert,
    ...(await pendingSetup(project, view)),
    ...instructions
      .filter(({ inert }) => inert)
      .map(({ kind, source, name }) => ({ kind, source, detail: name })),
  ];
  for (const path of fetchedPaths(project)) {
    const file = await view.find(path);
    if (!file) continue;
    const content = await view.readText(path);
    items.push({
      kind: "fetched file",
      source: path,
      detail: "from another clone",
      content,
      digest: file.oid,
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
      if (kind === "fetched file" && (await view.find(source))?.oid === digest) clearFetched(project, source);
    }
    return undefined;
  });
}

async function pendingSetup(project: Project, view: RecordView): Promise<TrustItem[]> {
  const text = await view.readText(SETTINGS_FILE);
  if (!text?.includes("setup")) return [];
  const { parseYamlFile } = await import("../../model/yaml-file.js");
  const { setup } = fieldsOf(parseYamlFile(SETTINGS_FILE, text).value);
  if (typeof setup !== "string" || isTrusted(project, setupDigest(setup))) return [];
  return [{ kind: "set-up command", source: SETTINGS_FILE, detail: setup, digest: setupDigest(setup) }];
}
