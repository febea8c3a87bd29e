import { isAlias, isMap, isNode, isScalar, isSeq, type Scalar, type YAMLMap } from "yaml";

/** A document may grow to this many characters as its aliases are expanded. */
const EXPANDED_LIMIT = 50_000_000;
/** What each value counts for besides its text. */
const VALUE_WEIGHT = 25;

export interface ValueOptions {
  /** Where a number stays as it was typed if reading it would change it, as with 1.10 or 007. Keys always do. */
  numberText?(path: readonly string[]): boolean;
}

type Fail = (node: unknown, message: string, hint: string) => never;

/**
 * The plain value of a parsed document, in linear time. The library's own conversion searches the
 * document once for each key and alias, and refuses the hundredth honest use of an anchor.
 */
export function yamlValue(root: unknown, options: ValueOptions, fail: Fail): unknown {
  /** Null while the anchor's own value is being read. */
  const anchors = new Map<string, { value: unknown; size: number } | null>();
  const path: string[] = [];
  let size = 0;

  function read(node: unknown, isKey = false): unknown {
    if (isAlias(node)) {
      const target = anchors.get(node.source);
      if (target === null)
        fail(node, `*${node.source} is used inside its own anchor`, "an alias cannot contain itself");
      if (!target)
        fail(
          node,
          `no anchor &${node.source} comes before this alias`,
          "define it above, or quote a value that starts with *",
        );
      size += target.size;
      if (size > EXPANDED_LIMIT)
        fail(node, `aliases expand this file past ${EXPANDED_LIMIT} characters`, "nest fewer aliases");
      return target.value;
    }
    // It would be read as a tag, and `! grep x` would mean its opposite.
    if (isNode(node) && node.tag?.startsWith("!"))
      fail(node, "YAML would drop the ! that starts this value", "put the whole value in quotes");
    const anchor = isNode(node) ? node.anchor : undefined;
    const before = size;
    if (anchor) anchors.set(anchor, null);
    size += VALUE_WEIGHT;
    let value: unknown = null;
    if (isScalar(node)) value = readScalar(node, isKey);
    else if (isMap(node)) value = readMap(node);
    else if (isSeq(node)) value = node.items.map((item, index) => readAt(String(index), item));
    if (anchor) anchors.set(anchor, { value, size: size - before });
    return value;
  }

  function readAt(step: string, node: unknown): unknown {
    path.push(step);
    const value = read(node);
    path.pop();
    return value;
  }

  function readScalar({ value, source = "" }: Scalar, isKey: boolean): unknown {
    size += source.length;
    const changed = typeof value === "number" && String(value) !== source;
    return isKey || (changed && options.numberText?.(path)) ? source : value;
  }

  function readMap({ items }: YAMLMap): object {
    const own = new Map<string, unknown>();
    const merged = new Map<string, unknown>();
    for (const { key, value } of items) {
      const name = read(key, true);
      if (typeof name === "object")
        fail(key, "a key must be plain text", "quote a value that starts with { or [");
      if (name === "<<" && isScalar(key) && key.type === "PLAIN") {
        for (const source of [read(value)].flat()) {
          if (typeof source !== "object" || source === null)
            fail(key, "<< can only merge mappings", "give it an alias of a mapping");
          for (const [name, item] of Object.entries(source)) if (!merged.has(name)) merged.set(name, item);
        }
      } else if (own.has(String(name)))
        fail(key, `duplicate key "${name}"`, "keys must be unique: remove or rename one");
      else own.set(String(name), readAt(String(name), value));
    }
    return Object.fromEntries(merged.size > 0 ? [...merged, ...own] : own);
  }

  return read(root);
}
