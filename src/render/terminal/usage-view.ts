import type { UsageRow } from "../../model/session/spending.js";
import { formatSpent, formatTokens } from "../text/quantities.js";
import { bold, dim, type Styled } from "../text/styled.js";
import { table } from "./table.js";

export const PARTIAL_COST_NOTE = dim("\n* leaves out models that had no price\n");

export function usageTable(grouping: string, rows: readonly UsageRow[], total?: UsageRow): Styled {
  const cells = (row: UsageRow) => [
    row.name,
    row.requests,
    ...[row.input, row.cached, row.output].map(
      (tokens) => `${row.estimated ? "~" : ""}${formatTokens(tokens)}`,
    ),
    formatSpent(row.cost) || "no price",
  ];
  return table(
    [grouping.toUpperCase(), "REQUESTS", "INPUT", "CACHED", "OUTPUT", "COST"],
    [...rows.map(cells), ...(total ? [cells(total).map(bold)] : [])],
  );
}
