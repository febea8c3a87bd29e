import { accessSync, constants } from "node:fs";
import { join } from "node:path";
import { syncDesk } from "../../../gitstore/desk/sync-desk.js";
import { git, tryGit } from "../../../gitstore/git/git.js";
import { findRepository, type Repository } from "../../../gitstore/git/repository.js";
import { inBatches, type Project } from "../../../gitstore/record/project.js";
import { RECORD_REF } from "../../../gitstore/record/record-store.js";
import { listRuns } from "../../../gitstore/runs/read-run.js";
import { listSessions } from "../../../gitstore/sessions/list-sessions.js";
import { readStoredSession } from "../../../gitstore/sessions/read-session.js";
import { UserError } from "../../../model/base/errors.js";
import { oneLine, plural } from "../../../model/base/text.js";
import { trustBanner } from "../../../model/extensions/trust.js";
import { findProgram } from "../../providers/provider.js";
import { agentsIn } from "../../turn/agents/load-agent.js";
import { listCustomCommands } from "../custom-commands.js";
import { openProject, type ProjectOptions } from "../open.js";
import { pendingTrust } from "../trust.js";
import { checkModel } from "./check-model.js";
import { checkQueue } from "./check-queue.js";
import { checkSandbox } from "./check-sandbox.js";
import { attempt, type Finding, ok, problem, warning } from "./finding.js";

const OLDEST_GIT = "2.34";

export interface DiagnoseOptions {
  /** PROVIDER/MODEL. Default: the user's default model. No other provider is contacted. */
  model?: string;
  /** Also spend a few tokens on a turn of two steps through that model. */
  live?: boolean;
  signal?: AbortSignal;
  onProgress?(doing?: string): void;
}

/** Checks all that a turn in this folder depends on. It asks the provider for its models, and spends no tokens unless `live`. */
export async function diagnose(where: Project | string, options: DiagnoseOptions = {}): Promise<Finding[]> {
  // A folder is for a project that will not open.
  const cwd = typeof where === "string" ? where : join(where.repo.root, where.repo.folder);
  const { model, live, signal = new AbortController().signal } = options;
  const gitFindings = await attempt("git", () => checkGit(cwd));
  const gitWorks = gitFindings.every(({ status }) => status === "ok");
  const rest = await Promise.all([
    checkModel(cwd, { model, live }, signal),
    attempt("sandbox", checkSandbox),
    gitWorks ? checkProject(cwd, options.onProgress) : [],
    gitWorks ? checkQueue(cwd) : [],
  ]);
  return [...gitFindings, checkShell(), ...rest.flat()];
}

async function checkGit(cwd: string): Promise<Finding[]> {
  const version = /\d+(\.\d+)+/.exec(await git(cwd, ["--version"]))?.[0] ?? "0";
  return version.localeCompare(OLDEST_GIT, "en", { numeric: true }) < 0
    ? [problem("git", `version ${version} is too old`, `install git ${OLDEST_GIT} or newer`)]
    : [ok("git", `version ${version}`)];
}

function checkShell(): Finding {
  const missing = ["bash", "mkfifo"].filter((name) => !findProgram(name));
  return missing.length > 0
    ? problem(
        "shell",
        `the PATH lacks ${missing.join(" and ")}, so no command can run`,
        "install what is missing",
      )
    : ok("shell", findProgram("bash") ?? "");
}

/** The repository, the record in it, and the definitions that it holds. */
function checkProject(cwd: string, onProgress: ProjectOptions["onProgress"]): Promise<Finding[]> {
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
