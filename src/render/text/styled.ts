/** Terminal text whose only escape sequences are the styles that skein put there. */
export class Styled {
  readonly ansi: string;

  constructor(ansi: string) {
    this.ansi = ansi;
  }
}

export type Printable = Styled | string | number;

/** Drops colour codes, and shows other control characters as symbols rather than letting them act. */
export function printable(text: string): string {
  if (!/[^\t\n -~\u00a0-\u2029]/.test(text)) return text;
  return withControlsShown(text.replace(/[^\P{Cc}\t\n\r]\[[\d;]*m|\r(?=\n|$)/gu, ""));
}

/** For what a person is asked to let run. Nothing is dropped: to a shell, the `;` in a colour code ends a command. */
export function withControlsShown(text: string): string {
  return text.replace(/[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, (control) =>
    control < " " ? String.fromCharCode(0x2400 + control.charCodeAt(0)) : "\ufffd",
  );
}

export function toAnsi(part: Printable): string {
  return part instanceof Styled ? part.ansi : printable(String(part));
}

const STYLE_CODE = new RegExp(`${String.fromCharCode(27)}\\[[\\d;]*m`, "g");

export function toPlain(part: Printable): string {
  return printable(part instanceof Styled ? part.ansi.replace(STYLE_CODE, "") : String(part));
}

export function styled(words: TemplateStringsArray, ...parts: Printable[]): Styled {
  return new Styled(words.reduce((text, word, index) => text + toAnsi(parts[index - 1] ?? "") + word));
}

export function joined(parts: readonly Printable[], separator = ""): Styled {
  return new Styled(parts.map(toAnsi).join(separator));
}

/** Each part that is present, on a line of its own. */
export const lines = (parts: readonly (Printable | false | null | undefined)[]) =>
  joined(parts.flatMap((part) => (part ? styled`${part}\n` : [])));

export const indented = (text: string) => text.trimEnd().replace(/^/gm, "    ");

const style = (on: number, off: number) => (part: Printable) =>
  new Styled(`\u001b[${on}m${toAnsi(part)}\u001b[${off}m`);

export const bold = style(1, 22);
export const dim = style(2, 22);
export const italic = style(3, 23);
export const underline = style(4, 24);
export const red = style(31, 39);
export const green = style(32, 39);
export const yellow = style(33, 39);
export const blue = style(34, 39);
export const magenta = style(35, 39);
export const cyan = style(36, 39);
