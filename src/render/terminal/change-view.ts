import type {
  ChangedFile,
  ChangeStatus,
  WorkStatus,
  WorktreeRow,
} from "../../model/changes/change-status.js";
import { nameSome } from "../../model/name-some.js";
import { plural } from "../../model/plural.js";
import { bold, cyan, dim, green, joined, lines, red, type Styled, styled, yellow } from "./styled.js";
import { table } from "./table.js";

export function changeView(status: ChangeStatus): Styled {
  const { title, state, sessions, mergedAs, design } = status;
  const ending = mergedAs ? `merged as ${mergedAs.slice(0, 10)}` : state;
  return joined([
    lines([
      styled`${bold(title)} ${dim(`(${ending})`)}`,
      sessions.length > 0 && dim(`${sessions.length > 1 ? "Sessions" : "Session"} ${nameSome(sessions)}`),
    ]),
    workView(status, state === "open"),
    design ? styled`\n${bold("Design repository")}\n${workView(design, state === "open")}` : "",
  ]);
}

function workView(work: WorkStatus, open: boolean): Styled {
  const { branch, base, ahead, behind, worktreePath, files, uncommitted, unresolved, conflicts } = work;
  const position = base && open ? `, ${plural(ahead, "commit")} ahead and ${behind} behind` : "";
  return joined([
    lines([
      branch ? `${branch}${base ? ` for ${base}` : ""}${position}` : "In your own checkout",
      worktreePath && dim(worktreePath),
      work.pullRequest,
    ]),
    "\n",
    fileList(files),
    lines([
      uncommitted.length > 0 && yellow(`Not committed: ${nameSome(uncommitted)}`),
      unresolved.length > 0 && red(`Conflicts to resolve: ${nameSome(unresolved)}`),
      unresolved.length === 0 &&
        conflicts.length > 0 &&
        red(`Would conflict with ${base}: ${nameSome(conflicts)}`),
    ]),
  ]);
}

export function fileList(files: readonly ChangedFile[]): Styled {
  if (files.length === 0) return styled`No changes.\n`;
  const sum = (side: "added" | "removed") => files.reduce((total, file) => total + (file[side] ?? 0), 0);
  const counts = (added: number, removed: number) => styled`${green(`+${added}`)} ${red(`-${removed}`)}`;
  return lines([
    ...files.map(
      ({ status, path, from, added, removed = 0 }) =>
        styled`  ${dim(status.padEnd(8))} ${from ? `${from} → ` : ""}${path}  ${added === undefined ? "" : counts(added, removed)}`,
    ),
    styled`${plural(files.length, "file")}, ${counts(sum("added"), sum("removed"))}`,
  ]);
}

const PATCH_STYLES: Record<string, (line: string) => Styled> = { "+": green, "-": red, "@": cyan, d: bold };

export function patchView(patch: string): Styled {
  return joined(
    patch.split("\n").map((line) => PATCH_STYLES[line[0] ?? ""]?.(line) ?? line),
    "\n",
  );
}

export function worktreeTable(rows: readonly WorktreeRow[]): Styled {
  return table(
    ["NAME", "BRANCH", "BASE", "STATE", "SESSIONS", "PATH"],
    rows.map(({ name, current, branch, base, state, sessions, path }) => [
      current ? bold(`${name}*`) : name,
      branch ?? "(detached)",
      base ?? "",
      state,
      sessions.length,
      path,
    ]),
  );
}
