import { isRecord } from "../json.js";

/** Paths in the file, with `*` for a name and `/` between keys. */
const places = (list: string) => new RegExp(`^/(${list.replaceAll("*", "[^/]+").replaceAll(" ", "|")})$`);

const DATA = places("(policy nodes/*)/params nodes/*/(output foreach) inputs/*/default");
const NAMED = places("inputs slices nodes");
const ENV = places("(policy nodes/*)/env");
const WORDS = places(
  "(slices/*/)?worktree(/from /base)? (policy nodes/*)/(agents? model timeout budget retries thinking needs slice from promptFile revise(/node)?)",
);

/**
 * Takes the spaces from around a name. An empty value counts as left out, except where the key is
 * itself a name or the value is data.
 */
export function tidy(value: unknown, path = ""): unknown {
  if (typeof value === "string") return WORDS.test(path) ? value.trim() || null : value;
  if (Array.isArray(value) && WORDS.test(path)) return value.flatMap((item) => tidy(item, path) ?? []);
  if (!isRecord(value) || DATA.test(path)) return value;
  const empty = NAMED.test(path) ? {} : ENV.test(path) ? "" : null;
  const entries = Object.entries(value).map(([key, item]) => [key, tidy(item ?? empty, `${path}/${key}`)]);
  return Object.fromEntries(entries.filter(([, item]) => item !== null));
}
