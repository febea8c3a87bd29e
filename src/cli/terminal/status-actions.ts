import { spawn } from "node:child_process";
import { once } from "node:events";
import { CappedText } from "../../model/base/limits.js";
import type { OpenChange } from "../../model/changes/change-status.js";
import type { StatusSubject } from "../../render/terminal/status-view.js";
import { answerTo } from "../../runner/chat/typed-text.js";

/** What a key does on the status screen. Each is a command line, run in its subject's project. */
export interface StatusAction {
  key: string;
  label: string;
  /** `takes` the terminal until it ends, `borrows` it in case git asks for something, or prints a `page`, `patch` or `note`. */
  shows: "takes" | "borrows" | "page" | "patch" | "note";
  /** A line is typed first, after this prompt. */
  prompt?: string;
  /** Undefined if what was typed does not call for it. */
  args(typed: string): string[] | undefined;
}

const fixed = (
  key: string,
  label: string,
  shows: StatusAction["shows"],
  ...args: string[]
): StatusAction => ({
  key,
  label,
  shows,
  args: () => args,
});

const confirmed = (question: string, action: StatusAction): StatusAction => ({
  ...action,
  prompt: `${question} [y/N]`,
  args: (typed) => (/^y(es)?$/i.test(typed) ? action.args(typed) : undefined),
});

const diff = (target: string) => fixed("d", "diff", "patch", "change", "diff", target);

const land = ({ name, branch, base }: OpenChange) =>
  branch
    ? confirmed(`Merge ${name} into ${base}?`, fixed("m", "merge", "borrows", "change", "merge", name))
    : confirmed(`Commit the files of ${name}?`, fixed("c", "commit", "borrows", "change", "commit", name));

/** `changes` are the open ones of its project. */
export function actionsFor(subject: StatusSubject, changes: readonly OpenChange[]): StatusAction[] {
  if (subject.kind === "change") {
    const { name, behind } = subject;
    return [
      fixed("enter", "open", "page", "change", "status", name),
      diff(name),
      land(subject),
      ...(behind > 0 ? [fixed("u", "update", "borrows", "change", "update", name)] : []),
    ];
  }
  const { kind, id, state, node, detail: question, choices } = subject;
  const isLive = state === "asks" || state === "running";
  const landing = changes
    .filter(({ sessions, run }) => run === id || sessions.includes(id))
    .slice(0, 1)
    .map(land);
  if (kind === "schedule")
    return [
      fixed("enter", "open", "page", "workflow", "show", id),
      ...(state === "off"
        ? [confirmed(`Enable ${id}?`, fixed("r", "enable", "note", "schedule", "enable", id))]
        : []),
      confirmed(`Disable ${id}?`, fixed("x", "disable", "note", "schedule", "disable", id)),
    ];
  if (kind === "run") {
    const decide = (key: string, verb: string): StatusAction => ({
      key,
      label: verb,
      shows: "note",
      prompt: `Enter to ${verb} ${node}, with any comment:`,
      args: (typed) => ["run", verb, id, node ?? "", "--detach", ...(typed ? [`--comment=${typed}`] : [])],
    });
    const isOver = ["succeeded", "failed", "cancelled"].includes(state);
    const resumes = ["paused", "blocked", "interrupted", "failed"].includes(state);
    return [
      fixed("enter", "open", "page", "run", "show", id),
      ...(node ? [decide("a", "approve"), decide("r", "reject")] : []),
      ...(resumes
        ? [confirmed(`Resume run ${id}?`, fixed("r", "resume", "note", "run", "resume", id, "--detach"))]
        : []),
      fixed("l", "logs", "page", "run", "logs", id),
      node ? fixed("d", "diff", "patch", "run", "show", id, node, "--diff") : diff(id),
      ...(isOver
        ? []
        : [confirmed(`Cancel run ${id} for good?`, fixed("x", "stop", "note", "run", "cancel", id))]),
      ...(state === "succeeded" ? landing : []),
    ];
  }
  const withText = (key: string, label: string, prompt: string, ...args: string[]): StatusAction => ({
    key,
    label,
    shows: "note",
    prompt,
    args: (typed) => (typed ? [...args, "--", typed] : undefined),
  });
  if (!isLive)
    return [
      fixed("enter", "open", "takes", "chat", "--session", id),
      fixed("v", "view", "page", "session", "show", id),
      withText("s", "reply", "Message:", "chat", "--session", id, "--detach"),
      diff(id),
      ...landing,
    ];
  const answer: StatusAction = {
    key: "a",
    label: "answer",
    shows: "note",
    prompt: choices ? "Answer:" : "y allows, s allows for the session, n blocks:",
    args(typed) {
      const text = choices ? typed : answerTo({ question }, typed);
      return text ? ["session", "answer", "--", id, text] : undefined;
    },
  };
  return [
    fixed("enter", "open", "takes", "session", "attach", id),
    ...(state === "asks" ? [answer] : []),
    withText("s", "steer", "Steer:", "session", "steer", id),
    confirmed(`Stop the turn of ${id}?`, fixed("x", "stop", "note", "session", "stop", id)),
    diff(id),
  ];
}

const PAGE_LIMIT = 2_000_000;

/** In a process of its own, which gives each project its folder and lets a chat have the terminal to itself. */
export async function runAction(
  cwd: string,
  args: readonly string[],
  { shows }: StatusAction,
): Promise<{ ok: boolean; output: string }> {
  const child = spawn(process.execPath, [process.argv[1] ?? "", ...args], {
    cwd,
    stdio: shows === "takes" ? "inherit" : [shows === "borrows" ? "inherit" : "ignore", "pipe", "pipe"],
  });
  const output = new CappedText(PAGE_LIMIT);
  for (const stream of [child.stdout, child.stderr])
    stream?.setEncoding("utf8").on("data", (text: string) => output.append(text));
  const [status] = await once(child, "close");
  return { ok: status === 0, output: output.toString().trimEnd() };
}
