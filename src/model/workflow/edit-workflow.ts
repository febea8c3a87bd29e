import { isDeepStrictEqual } from "node:util";
import {
  type Document,
  isMap,
  isNode,
  isScalar,
  parseDocument,
  type ScalarTag,
  type Tags,
  type YAMLMap,
} from "yaml";
import { usageError } from "../base/errors.js";
import { isRecord } from "../base/json.js";

/** Sets a top-level key to one word, and changes no other byte where the file's style allows. */
export function setWord(text: string, key: "state" | "worktree", word: string): string {
  const { contents } = parse(text);
  if (!isMap(contents) || contents.flow || !/^[a-z][\w.-]*$/i.test(word))
    return setFields(text, { [key]: word });
  const written = contents.get(key, true);
  if (isScalar(written) && written.range && written.value !== null)
    return text.slice(0, written.range[0]) + word + text.slice(written.range[1]);
  if (contents.has(key)) return setFields(text, { [key]: word });
  // Above the first key, and so below the schema line.
  const start = contents.range?.[0] ?? 0;
  const indent = /[ ]*$/.exec(text.slice(0, start))?.[0] ?? "";
  return `${text.slice(0, start)}${key}: ${word}${text.includes("\r\n") ? "\r\n" : "\n"}${indent}${text.slice(start)}`;
}

/** Replaces top-level values. Whatever stays the same inside them keeps its comments. */
export function setFields(text: string, fields: Readonly<Record<string, unknown>>): string {
  const document = parse(text);
  if (!isMap(document.contents)) document.contents = document.createNode({});
  for (const [key, value] of Object.entries(fields))
    reconcile(document, document.contents as YAMLMap, key, value);
  try {
    return document.toString({ lineWidth: 0 });
  } catch {
    throw usageError(
      "invalid-edit",
      "the edit would remove a YAML anchor that is still used",
      "edit the file by hand",
    );
  }
}

/** A workflow may mean a number as text: written out afresh, the commit 1234e56 would become 1.234e+59. */
const numbersAsTyped = (tags: Tags): Tags =>
  tags.map((tag) => {
    if (typeof tag === "string" || tag.collection || !/:(int|float)$/.test(tag.tag)) return tag;
    const { stringify } = tag;
    return stringify
      ? ({
          ...tag,
          stringify: (node, ...rest) => node.source ?? stringify(node, ...rest),
        } satisfies ScalarTag)
      : tag;
  });

function parse(text: string): Document {
  const document = parseDocument(text, { merge: true, uniqueKeys: false, customTags: numbersAsTyped });
  const [error] = document.errors;
  if (error)
    throw usageError(
      "invalid-yaml",
      `the workflow is not valid YAML: ${error.message}`,
      "correct it by hand first",
    );
  return document;
}

function reconcile(document: Document, map: YAMLMap, key: string, value: unknown): void {
  const nameOf = (pair: { key: unknown }) => String(isScalar(pair.key) ? pair.key.value : pair.key);
  const pair = map.items.find((item) => nameOf(item) === key);
  if (!pair) {
    map.add(document.createPair(key, value));
    return;
  }
  const old = pair.value;
  if (isMap(old) && isRecord(value) && old.items.length > 0) {
    old.items = old.items.filter((item) => Object.hasOwn(value, nameOf(item)));
    for (const [name, inner] of Object.entries(value)) reconcile(document, old, name, inner);
  } else if (!isNode(old)) pair.value = document.createNode(value);
  else if (!isDeepStrictEqual(old.toJS(document), value))
    pair.value = Object.assign(document.createNode(value), {
      comment: old.comment,
      commentBefore: old.commentBefore,
    });
}
