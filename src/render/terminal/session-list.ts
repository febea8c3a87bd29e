import { oneLine } from "../../model/one-line.js";
import { type SessionRow, statusText } from "../../model/session/session-row.js";
import { formatAge } from "../quantities.js";
import { bold, cyan, dim, type Styled, styled, yellow } from "./styled.js";
import { table } from "./table.js";

export const LIVENESS = { running: cyan("running"), blocked: yellow("blocked"), idle: dim("idle") };

/** An unread session has a dot and a bold title. Rows of a whole workspace also name their project. */
export function sessionTable(rows: readonly (SessionRow & { project?: string })[], now: number): Styled {
  const projects = rows.some((row) => row.project);
  const headings = [
    "ID",
    ...(projects ? ["PROJECT"] : []),
    "STATUS",
    "LIVE",
    "AGENT",
    "WORKTREE",
    "MSGS",
    "UPDATED",
    "TITLE",
  ];
  const cells = rows.map((row) => {
    const title = oneLine(row.title, 200);
    const tags = row.tags.length > 0 ? dim(row.tags.map((tag) => ` #${oneLine(tag)}`).join("")) : "";
    const project = projects ? [row.project?.split("/").at(-1) ?? ""] : [];
    const last = styled`${row.unread ? bold(`● ${title}`) : title}${tags}`;
    return [
      row.id,
      ...project,
      statusText(row),
      LIVENESS[row.liveness],
      row.agent,
      row.worktree,
      row.messages,
      formatAge(row.updated, now),
      last,
    ];
  });
  return table(headings, cells);
}
