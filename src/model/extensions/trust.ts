import { countEach } from "../base/collections.js";
import { UserError } from "../base/errors.js";
import { plural } from "../base/text.js";

export type TrustKind =
  | "hook"
  | "server"
  | "allow rule"
  | "set-up command"
  | "skill"
  | "agent"
  | "command"
  | "workflow file"
  | "unsigned values"
  | "fetched file";

/** Something of a project's that stays inert until the person has seen it. */
export interface TrustItem {
  kind: TrustKind;
  /** The file that defines it. */
  source: string;
  /** What would run, or its name. */
  detail: string;
  /** The whole text of a fetched file or a workflow file. */
  content?: string;
  /** What trust is given to, for the kinds that ask again when they change. */
  digest?: string;
}

export function trustBanner(items: readonly Pick<TrustItem, "kind">[]): string {
  const counts = countEach(items.map(({ kind }) => kind));
  const listed = Array.from(counts, ([kind, count]) => plural(count, kind)).join(", ");
  return `this project has ${listed} that you have not trusted, so ${items.length === 1 ? "it is" : "they are"} off`;
}

export function untrusted(message: string): UserError {
  return new UserError("untrusted", message, "run `skein trust` to read it and decide");
}
