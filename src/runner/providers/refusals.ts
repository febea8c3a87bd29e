// Images, signatures and optional fields go with every request, so a provider that refuses one would end the
// session for good. This works out the least that can be left out instead.
import { createHash } from "node:crypto";
import { fieldsOf } from "../../model/base/json.js";
import { plural } from "../../model/base/text.js";
import type { Image, Reply } from "../../model/session/entry.js";
import type { ProviderError } from "./failures.js";
import type { WireMessage } from "./history.js";
import type { Fields } from "./presets.js";

/** Some parts of a request to do without. */
export interface Omission {
  /** Each is `KIND:DIGEST`, the same in every process. */
  parts: string[];
  /** In words, to follow "without". */
  what: string;
}

const digest = (text: string) => createHash("sha256").update(text).digest("hex").slice(0, 12);
const names = new WeakMap<object, string>();

function nameOf(kind: string, part: object): string {
  const name = names.get(part) ?? `${kind}:${digest(JSON.stringify(part))}`;
  names.set(part, name);
  return name;
}

export const imagePart = (image: Image) => nameOf("image", image);
export const signaturePart = (reply: Reply) => nameOf("signature", reply.replay ?? {});
/** Earlier reasoning that goes back as plain text. */
export const REASONING_PART = "reasoning:all";

/** With its value, since a model that lacks one level of reasoning may have another. */
const fieldPart = (path: string, value: unknown) => `${path}:${digest(JSON.stringify(value) ?? "")}`;

/** These can go without the field that holds them. */
const INNER_FIELDS = ["summary", "block_binding", "display"];

export function withoutFields(fields: Fields, refused: ReadonlySet<string>, prefix = ""): Fields {
  if (refused.size === 0) return fields;
  const kept = Object.entries(fields).flatMap(([name, value]) => {
    const hasInner = INNER_FIELDS.some((inner) => inner in fieldsOf(value));
    const rest = hasInner ? withoutFields(fieldsOf(value), refused, `${name}.`) : value;
    return refused.has(fieldPart(prefix + name, rest)) ? [] : [[name, rest]];
  });
  return Object.fromEntries(kept);
}

/** What to try leaving out, least first. `fields` are those that skein added and the request can do without. */
export function omissionsFor(
  { body, fault }: ProviderError,
  messages: readonly WireMessage[],
  fields: Fields,
): Omission[] {
  const reasoned = messages.some(
    (message) => message.role === "assistant" && message.own && message.reply.reasoning,
  );
  const images = /image|multi-?modal|vision/i.test(body) ? imageOmissions(messages) : [];
  const others = [
    ...(/signature|encrypted.content|thinking\W{0,2}block/i.test(body) ? signatureOmissions(messages) : []),
    ...(reasoned && /reasoning_content|messages.*\breasoning\b/.test(body)
      ? [{ parts: [REASONING_PART], what: "earlier reasoning" }]
      : []),
    ...fieldOmissions(body, fields),
  ];
  // llama.cpp refuses an image with a 500. For anything else, that status says nothing about the request.
  const all = fault === "transient" ? images : [...images, ...others];
  const distinct = new Map(all.map((omission) => [omission.parts.join(), omission]));
  return [...distinct.values()].filter(({ parts }) => parts.length > 0);
}

/** Each try uploads the history again, so only this many images are suspected one by one. */
const SUSPECTS = 8;
/** Of the images that are new in a request, every combination is suspected if there are no more than this. */
const COMBINED = 5;

function imageOmissions(messages: readonly WireMessage[]): Omission[] {
  const imagesIn = (some: readonly WireMessage[]) => [
    ...new Set(
      some.flatMap((message) => (message.role === "assistant" ? [] : message.images.map(imagePart))),
    ),
  ];
  const answered = messages.findLastIndex(({ role }) => role === "assistant") + 1;
  const [all, fresh] = [imagesIn(messages), imagesIn(messages.slice(answered))];
  const singles = all.slice(-SUSPECTS).map((part) => [part]);
  const combinations: string[][] = fresh.length > COMBINED ? [fresh] : [[]];
  if (fresh.length <= COMBINED)
    for (const part of fresh) combinations.push(...combinations.map((rest) => [...rest, part]));
  const groups = [...combinations, all.filter((part) => !fresh.includes(part))].sort(
    (a, b) => a.length - b.length,
  );
  return [...singles.reverse(), ...groups, all].map((parts) => ({
    parts,
    what: plural(parts.length, "image"),
  }));
}

function signatureOmissions(messages: readonly WireMessage[]): Omission[] {
  const all = messages.flatMap((message) =>
    message.role === "assistant" && message.replay ? signaturePart(message.reply) : [],
  );
  return [all.slice(0, -1), all].map((parts) => ({
    parts,
    what: `the signed reasoning of ${plural(parts.length, "earlier step")}`,
  }));
}

function fieldOmissions(body: string, fields: Fields): Omission[] {
  // A gateway that lacks a beta names its header, and not the field that needs it.
  const words = new Set(body.replace(/anthropic-beta|beta flag/i, "block_binding").split(/\W+/));
  const sent = Object.entries(fields).filter(([, value]) => value !== undefined);
  const inner = sent.flatMap(([outer, value]) =>
    INNER_FIELDS.filter((name) => name in fieldsOf(value) && words.has(name)).map(
      (name) => [`${outer}.${name}`, fieldsOf(value)[name]] as const,
    ),
  );
  const named = sent.filter(([name, value]) =>
    [name, ...Object.keys(fieldsOf(value))].some((word) => word !== "type" && words.has(word)),
  );
  // A complaint about reasoning seldom names every field that asks for it.
  const related = /reasoning|thinking|effort/i.test(body)
    ? sent.filter(([name]) => /reason|think|include|output_config|kwargs/.test(name))
    : [];
  return [...inner.map((field) => [field]), ...named.map((field) => [field]), named, related].map((some) => ({
    parts: some.map(([path, value]) => fieldPart(path, value)),
    what: some.map(([path]) => `\`${path}\``).join(" and "),
  }));
}
