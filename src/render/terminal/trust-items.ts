import type { TrustItem } from "../../model/trust-item.js";
import { bold, dim, joined, type Styled, styled } from "./styled.js";

/** Everything in full, since the person is about to let it run. */
export function trustItems(items: readonly TrustItem[]): Styled {
  // An escape sequence is shown as a symbol rather than dropped: it is part of what would run.
  const indented = (text: string) => text.trimEnd().replaceAll("\u001b", "\u241b").replace(/^/gm, "    ");
  return joined(
    items.map(
      ({ kind, source, detail, content }) =>
        styled`${bold(kind)} ${dim(source)}\n${indented(content ?? detail)}\n`,
    ),
  );
}
