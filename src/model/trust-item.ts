import { countEach } from "./group-by.js";
import { plural } from "./plural.js";
import { UserError } from "./user-error.js";

export type TrustKind = "hook" | "server" | "set-up command" | "skill" | "agent" | "command" | "fetched file";

/** Something of a project's that stays inert until the person has seen it. */
export interface TrustItem {
  kind: TrustKind;
  /** The file that defines it. */
  source: string;
  /** What would run, or its name. */
  detail: string;
  /** The whole text of a fetched file. */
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
