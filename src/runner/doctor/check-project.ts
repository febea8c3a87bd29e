import { accessSync, constants } from "node:fs";
import { join } from "node:path";
import { syncDesk } from "../../gitstore/desk/sync-desk.js";
import { findRepository } from "../../gitstore/enter-repository.js";
import { tryGit } from "../../gitstore/git.js";
import { inBatches } from "../../gitstore/in-batches.js";
import { openProject, type Project, type ProjectOptions } from "../../gitstore/project.js";
import { RECORD_REF } from "../../gitstore/record/record-store.js";
import type { Repository } from "../../gitstore/repository.js";
import { listRuns } from "../../gitstore/runs/list-runs.js";
import { listSessions } from "../../gitstore/sessions/list-sessions.js";
import { readStoredSession } from "../../gitstore/sessions/read-session.js";
import { pendingTrust } from "../../gitstore/trust/pending-trust.js";
import { oneLine } from "../../model/one-line.js";
import { plural } from "../../model/plural.js";
import { trustBanner } from "../../model/trust-item.js";
import { UserError } from "../../model/user-error.js";
import { agentsIn } from "../agents/list-agents.js";
import { listCustomCommands } from "../skills/custom-commands.js";
import { attempt, type Finding, ok, problem, warning } from "./finding.js";

/** The repository, the record in it, and the definitions that it holds. */
export function checkProject(cwd: string, onProgress: ProjectOptions["onProgress"]): Promise<Finding[]> {
  return attempt("record", async () => {
    const repo = await findRepository(cwd);
    accessSync(join(repo.commonDir, "objects"), constants.W_OK);
    onProgress?.("Checking the record's objects");
    await assertObjectsWhole(repo).finally(onProgress);
    const warnings = new Set<string>();
    const project = await openProject(cwd, { onWarning: (message) => warnings.add(message), onProgress });
    return checkContents(project, warnings).finally(project.close);
  });
}

/** `warnings` fills as the project is read. */
async function checkContents(project: Project, warnings: Set<string>): Promise<Finding[]> {
  const record = await readEverything(project);
  const hint = "`git log -p skein/state -- PATH` shows how a file came to be so; all else stays readable";
  const findings = [record, ...Array.from(warnings, (message) => warning("record", message, hint))];
  warnings.clear();
  findings.push(
    ...(await attempt("definitions", () => checkDefinitions(project))),
    ...(await attempt("trust", () => checkTrust(project))),
  );
  // What reading the skills, commands, hooks and servers has warned of.
  const leftOut = Array.from(warnings, (message) =>
    warning("definitions", message, "correct or remove the file"),
  );
  return [...findings, ...leftOut];
}

/** Caches would hide a lost object, so git is asked for each. */
async function assertObjectsWhole({ root }: Repository): Promise<void> {
  const ref = await tryGit(root, ["for-each-ref", RECORD_REF]);
  let damage = ref.stderr;
  if (ref.stdout) {
    const listed = await tryGit(root, ["rev-list", "--objects", "--no-object-names", RECORD_REF]);
    const sizes = await tryGit(root, ["cat-file", "--batch-check"], { input: listed.stdout });
    damage = (listed.status !== 0 && listed.stderr) || (/^\w+ missing$/m.exec(sizes.stdout)?.[0] ?? "");
  } else if (!damage.includes(RECORD_REF)) return;
  if (!damage) return;
  throw new UserError(
    "damaged-record",
    `${RECORD_REF} is damaged: ${oneLine(damage, 200)}`,
    "`git fsck` names what is lost; restore that from a backup or from a clone that has it",
  );
}

async function readEverything(project: Project): Promise<Finding> {
  const view = await project.record.view();
  if (!view.commit) return ok("record", "empty; the first turn starts it");
  const [sessions, runs] = await Promise.all([listSessions(project), listRuns(project)]);
  await inBatches(project, "Checking sessions", sessions, async ({ header }) => {
    for (const message of (await readStoredSession(project, view, header.id))?.warnings ?? [])
      project.warn(message);
  });
  return ok(
    "record",
    `${plural(sessions.length, "session")} and ${plural(runs.length, "run")} on ${RECORD_REF}`,
  );
}

async function checkDefinitions(project: Project): Promise<Finding[]> {
  listCustomCommands(project);
  const desk = await syncDesk(project);
  const agents = (await agentsIn(project, desk)).filter(({ state }) => state === "invalid");
  const errors = [
    ...desk.problems.map(({ error }) => error),
    ...agents.flatMap((agent) => agent.problem ?? []),
  ];
  // An agent file on the desk is in both lists.
  const hints = new Map(errors.map(({ message, hint }) => [message, hint]));
  return Array.from(hints, ([message, hint]) => problem("definitions", message, hint));
}

async function checkTrust(project: Project): Promise<Finding[]> {
  const items = await pendingTrust(project);
  return items.length > 0 ? [warning("trust", trustBanner(items), "`skein trust` shows them and asks")] : [];
}
