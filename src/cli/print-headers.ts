import type { SessionHeader } from "../model/session/entry.js";
import { type Io, printJson } from "./io.js";

/** The result of a command that relabels sessions. */
export function printHeaders(io: Io, headers: readonly SessionHeader[], json: boolean | undefined): void {
  if (json)
    printJson(
      io,
      headers.map(({ id, title, status, tags }) => ({ id, title, status, tags })),
    );
  else
    for (const { id, title, status, tags } of headers)
      io.out(`${id}  ${status}  ${title}${tags.map((tag) => ` #${tag}`).join("")}\n`);
}
