import { git } from "../../gitstore/git.js";
import { findProgram } from "../providers/find-program.js";
import { checkModel } from "./check-model.js";
import { checkProject } from "./check-project.js";
import { attempt, type Finding, ok, problem } from "./finding.js";

const OLDEST_GIT = "2.34";

export interface DiagnoseOptions {
  /** PROVIDER/MODEL. Default: the user's default model. No other provider is contacted. */
  model?: string;
  signal?: AbortSignal;
  onProgress?(doing?: string): void;
}

/** Checks all that a turn in this folder depends on. It asks the provider for its models, and spends no tokens. */
export async function diagnose(cwd: string, options: DiagnoseOptions = {}): Promise<Finding[]> {
  const { model, signal = new AbortController().signal } = options;
  const gitFindings = await attempt("git", () => checkGit(cwd));
  const gitWorks = gitFindings.every(({ status }) => status === "ok");
  const rest = await Promise.all([
    checkModel(cwd, model, signal),
    gitWorks ? checkProject(cwd, options.onProgress) : [],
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
