import { alreadyRedacted, type Redacted, safe } from "../secrets/redacted.js";
import {
  currentConversation,
  type Entry,
  effectiveEntries,
  endsConversation,
  repliesOf,
  type SessionHeader,
} from "./entry.js";

const FILES_LISTED = 100;

/** What the first turn of a later conversation is told, since it sees none of the earlier ones. */
export function briefingFor({
  header,
  entries,
}: {
  header: SessionHeader;
  entries: readonly Entry[];
}): Redacted | undefined {
  const effective = effectiveEntries(entries);
  const begun = currentConversation(entries).some(
    (entry) => entry.kind === "turn" && repliesOf(entry).length > 0,
  );
  if (begun || !effective.some(endsConversation)) return undefined;
  // Even the names of files that a `!!` run touched stay private.
  const visible = effective.filter((entry) => !(entry.kind === "shell" && entry.private));
  const files = [...new Set(visible.flatMap((entry) => ("files" in entry ? (entry.files ?? []) : [])))];
  const listed = files
    .slice(0, FILES_LISTED)
    .map((file) => `\n- ${file}`)
    .join("");
  const more = files.length > FILES_LISTED ? `\n- and ${files.length - FILES_LISTED} more` : "";
  // A run's changes belong to the sessions of its nodes, so only the run can be named here.
  const workflows = [...new Set(visible.flatMap((entry) => (entry.kind === "run" ? [entry.workflow] : [])))];
  const facts = [
    workflows.length > 0 && `It ran workflows that may have changed files: ${workflows.join(", ")}.`,
    files.length > 0 && `Its work so far changed these files, and is still in place:${listed}${more}`,
  ];
  const changes = facts.filter(Boolean).join(" ") || "It has changed no files so far.";
  return safe`This is a new conversation in the session "${header.title}". ${alreadyRedacted(changes)}`;
}
