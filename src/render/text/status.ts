import { nameSome, plural } from "../../model/base/text.js";
import type { OpenChange } from "../../model/changes/change-status.js";
import type { ProjectStatus, StatusItem } from "../../model/run/overview.js";
import type { QueueStatus } from "../../model/run/queue-status.js";
import { bold, dim, joined, red, type Styled, styled, yellow } from "./styled.js";

// The words that `skein status`, its live screen and status.md share.

export const HEADINGS = {
  waiting: "Waiting for you",
  running: "Running",
  unread: "Ended, unread",
  changes: "Open change sets",
} as const;

const STATES: Record<string, string> = {
  off: "turned off",
  missed: "did not start",
  planned: "has a plan",
};

/** Such as `asks at ship` or `failed`. */
export const stateText = ({ state, node }: StatusItem) =>
  node ? `asks at ${node}` : (STATES[state] ?? state);

/** The detail on one line. A question lists its own choices. */
export const detailText = ({ detail }: StatusItem) => detail.replace(/\s*\n\s*/g, " ");

export const moreUnread = ({ unread, unreadCount }: ProjectStatus) =>
  unreadCount > unread.length ? `and ${unreadCount - unread.length} more` : "";

export const sizeText = ({ files, added, removed }: OpenChange) =>
  files > 0 ? `${plural(files, "file")} +${added} -${removed}` : "no changes";

/** Where it stands against its base, and what is not committed. */
export function positionText({ branch, base, ahead, behind, uncommitted }: OpenChange): string {
  const distance = behind > 0 ? `${ahead} ahead, ${behind} behind ${base}` : `${ahead} ahead of ${base}`;
  const place = branch ? base && distance : "in your checkout";
  return [place, uncommitted > 0 && `${uncommitted} uncommitted`].filter(Boolean).join(", ");
}

/** What stands in the way of merging it. */
export function conflictTexts({ base, conflicts, unresolved, overlaps, problem }: OpenChange): string[] {
  const others = overlaps.filter(({ conflicts }) => conflicts?.length);
  const untried = overlaps.filter(({ conflicts }) => conflicts === null);
  const some = (names: readonly string[]) => nameSome([...new Set(names)], 3);
  const names = (list: OpenChange["overlaps"]) => some(list.map(({ name }) => name));
  return [
    problem && `cannot be read: ${problem}`,
    unresolved.length > 0 && `conflicts to resolve in ${some(unresolved)}`,
    conflicts.length > 0 && `conflicts with ${base} in ${some(conflicts)}`,
    others.length > 0 &&
      `conflicts with ${names(others)} in ${some(others.flatMap(({ conflicts }) => conflicts ?? []))}`,
    untried.length > 0 &&
      `may conflict with ${names(untried)} in ${some(untried.flatMap(({ files }) => files))}`,
  ].filter((text) => typeof text === "string");
}

/** The queue, its workers, and the labels that have jobs. */
export function queueLines({ address, problem, workers, labels }: QueueStatus): Styled {
  if (problem) return styled`${bold("Queue")} ${red(problem.message)}\n  ${dim(problem.hint)}\n`;
  const present = workers.map(({ name, labels, busy, slots, draining }) => {
    const load = `${busy} of ${plural(slots, "slot")} busy${draining ? ", draining" : ""}`;
    return styled`  ${name} ${dim(`(${labels.join(", ")})`)} ${load}\n`;
  });
  const jobs = labels
    .filter(({ waiting, active }) => waiting + active > 0)
    .map(({ label, waiting, active, workers }) => {
      const stranded =
        waiting > 0 && workers === 0
          ? yellow(`; no worker has this label: skein worker --label ${label}`)
          : "";
      return styled`  ${label}: ${active} running, ${waiting} waiting${stranded}\n`;
    });
  return styled`${bold("Queue")} ${address}, ${plural(workers.length, "worker")}\n${joined([...present, ...jobs])}`;
}
