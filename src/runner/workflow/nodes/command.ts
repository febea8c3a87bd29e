import { envFilesIn, learnEnvFiles } from "../../../gitstore/config/secrets.js";
import type { Worktree } from "../../../gitstore/worktrees/worktree.js";
import { CappedText, capText } from "../../../model/base/limits.js";
import { asTerminalShows } from "../../../model/base/terminal-text.js";
import { RUN_LIMITS } from "../../../model/run/run.js";
import { alreadyRedacted, type Redacted, safe } from "../../../model/secrets/redacted.js";
import { StreamRedactor } from "../../../model/secrets/redactor.js";
import type { CommandNode } from "../../../model/workflow/workflow.js";
import { type Command, runCommand } from "../../shell/run-command.js";
import { chooseSandbox } from "../../tools/sandbox-choice.js";
import { type ActiveAttempt, type AttemptEnding, sandboxWishes, treeForCheck } from "./active-run.js";
import { workingFolder } from "./places.js";

const BROKEN_PIPE = 141;
const PIPE_HINT = safe`, a broken pipe; where \`head\` or \`grep -q\` may stop reading early, start with \`set +o pipefail\``;

export async function runCommandNode(active: ActiveAttempt, node: CommandNode): Promise<AttemptEnding> {
  const { state, attempt, places, values, signal } = active;
  const { id, run: command, stdin, folder, output: schema, revise } = node;
  const worktree = await places.enter(state, signal);
  if (worktree.branch) await places.saveCommands(worktree);
  const fill = values.filler(state, attempt.item, "command");
  const cwd = workingFolder(worktree, fill(folder ?? active.owned.run.header.folder));
  const env = values.environment(state, attempt.item, worktree);
  const input = stdin === undefined ? undefined : fill(stdin);
  const excerpt = new CappedText(RUN_LIMITS.recordedOutput - 100);
  let stdout: string | undefined = "";
  let log: CommandLog | undefined;
  const print = (stream: 0 | 1, text: string) => {
    log ??= new CommandLog(active, [worktree.path, cwd]);
    log.add(stream, text);
    if (stream === 1) return;
    excerpt.append(text);
    stdout =
      stdout === undefined || stdout.length + text.length > RUN_LIMITS.output ? undefined : stdout + text;
  };
  const run = node.sandbox ? await confined(active, worktree, cwd) : runCommand;
  const tree = active.isCheck(state) ? await treeForCheck(active) : undefined;
  const end = await run({
    // As GitHub Actions' `shell: bash`: a failing test must not be hidden by the next line, or by `| tee`.
    command: `set -eo pipefail; ${command}`,
    cwd,
    env,
    stdin: input,
    signal,
    onStdout: (text) => print(0, text),
    onStderr: (text) => print(1, text),
  }).finally(places.beginCommand(worktree, id));

  const printed = log?.finish();
  if (end.kind !== "exited") return { outcome: "interrupted", log: printed };
  const { exitCode } = end;
  const value = (stdout ?? excerpt.toString()).replace(/\r?\n$/, "");
  const result = { exitCode, tree, value, log: printed, withheld: stdout === undefined || undefined };
  if (exitCode !== 0) {
    const reason = safe`exited with ${exitCode}${exitCode === BROKEN_PIPE ? PIPE_HINT : safe``}`;
    // Taking colours out can join the halves of a secret.
    const findings = active.redactor.redact(
      `$ ${command.trim()}\n${capText(asTerminalShows(printed ?? ""), RUN_LIMITS.findings)}\n(${reason})`,
    );
    return {
      ...result,
      outcome: revise ? "rejected" : "failed",
      reason,
      findings: revise || state.dependents.length > 0 ? findings : undefined,
    };
  }
  if (!schema) return { ...result, outcome: "succeeded" };
  const checked = (await import("../../../model/workflow/output-schema.js")).outputCheck(schema)(value);
  if ("value" in checked) return { ...result, value: checked.value, outcome: "succeeded" };
  return {
    ...result,
    outcome: "failed",
    fault: "invalid-output",
    reason: active.redactor.redact(`its output does not fit the schema: ${checked.problem}`),
  };
}

async function confined(active: ActiveAttempt, worktree: Worktree, cwd: string) {
  const { Confinement } = await import("../../tools/confinement.js");
  const sandbox = chooseSandbox(sandboxWishes(active), active.owned.project);
  const wayOut = "The user can allow more under `sandbox:` in config.yaml.";
  const { project, run } = active.owned;
  const confinement = new Confinement({ project, worktree, cwd, sandbox, began: run.header.created, wayOut });
  return (command: Command) => confinement.run(command).finally(() => confinement.finish());
}

/** Both streams in the order they came, redacted and journalled as they do. */
class CommandLog {
  readonly #active: ActiveAttempt;
  readonly #streams: [StreamRedactor, StreamRedactor];
  readonly #shown = new CappedText(RUN_LIMITS.log);
  /** Past the live limit only this is kept, and redacted once. */
  readonly #rest = new CappedText(RUN_LIMITS.log);
  #length = 0;

  constructor(active: ActiveAttempt, folders: readonly string[]) {
    this.#active = active;
    this.#streams = [new StreamRedactor(active.redactor), new StreamRedactor(active.redactor)];
    learnEnvFiles(active.redactor, [...new Set(folders)].flatMap(envFilesIn));
  }

  add(stream: 0 | 1, text: string): void {
    if (this.#length > RUN_LIMITS.liveLog) this.#rest.append(text);
    else this.#show(this.#streams[stream].push(text));
    this.#length += text.length;
  }

  finish(): Redacted {
    // What was held back may be the first half of a secret that the rest completes.
    this.#show(this.#streams[0].push(this.#rest.toString()));
    for (const stream of this.#streams) this.#show(stream.flush());
    return alreadyRedacted(this.#shown.toString());
  }

  #show(text: Redacted): void {
    this.#shown.append(text);
    this.#active.owned.log(this.#active.attempt, text);
  }
}
