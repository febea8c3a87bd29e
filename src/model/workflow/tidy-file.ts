import { isRecord } from "../json.js";

/** Paths in the file, with `*` for a name and `/` between keys. */
const places = (list: string) => new RegExp(`^/(${list.replaceAll("*", "[^/]+").replaceAll(" ", "|")})$`);

const DATA = places("(policy nodes/*)/params nodes/*/(output foreach) inputs/*/default");
const NAMED = places("inputs slices nodes");
const ENV = places("(policy nodes/*)/env");
const COUNTS = places("policy/(concurrency retries) slices/*/order nodes/*/(retries parallel revise/max)");
const SWITCHES = places("inputs/*/required nodes/*/(disabled gate)");
const CHOICES = places(
  "state policy/thinking inputs/*/type nodes/*/(kind join thinking revise/(context exhausted))",
);
const WORDS = places(
  "(slices/*/)?worktree(/from /base)? (policy nodes/*)/(agents? model timeout budget needs slice from promptFile revise(/node)?)",
);

/**
 * The file as it was meant: `"2"` is a count, `yes` a switch, `Review` a kind, and a name has no spaces
 * around it. An empty value counts as left out, except where the key is itself a name or the value is data.
 */
export function tidy(value: unknown, path = ""): unknown {
  if (typeof value === "string") return asMeant(value, path);
  if (Array.isArray(value) && WORDS.test(path)) return value.flatMap((item) => tidy(item, path) ?? []);
  if (!isRecord(value) || DATA.test(path)) return value;
  const empty = NAMED.test(path) ? {} : ENV.test(path) ? "" : null;
  const entries = Object.entries(value).map(([key, item]) => [key, tidy(item ?? empty, `${path}/${key}`)]);
  return Object.fromEntries(entries.filter(([, item]) => item !== null));
}

function asMeant(text: string, path: string): unknown {
  const word = text.trim();
  if (WORDS.test(path)) return word || null;
  if (CHOICES.test(path)) return word.toLowerCase() || null;
  if (COUNTS.test(path)) return /^-?\d+(\.\d+)?$/.test(word) ? Number(word) : word || null;
  if (!SWITCHES.test(path)) return text;
  return /^(true|yes|on)$/i.test(word) || (/^(false|no|off)$/i.test(word) ? false : word || null);
}
