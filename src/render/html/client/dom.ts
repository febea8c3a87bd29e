export const all = <Found extends Element = HTMLElement>(selector: string, within: ParentNode = document) => [
  ...within.querySelectorAll<Found>(selector),
];

/** The element that a link's fragment, or the page's own, names. */
export const targetOf = (hash: string) => document.getElementById(hash.slice(1));

export const isTyping = () => document.activeElement?.matches("input, select, textarea") === true;

export const isShortcut = (event: KeyboardEvent) =>
  !event.ctrlKey && !event.metaKey && !event.altKey && !isTyping();

/** A browser may refuse storage to a local file; nothing depends on it. */
export function withStorage<Result>(use: () => Result): Result | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}
