/** The lines of a text as a diff shows them, each after this sign. */
export function signedLines(sign: "+" | "-", text: string): string[] {
  const lines = text ? text.replace(/\n$/, "").split("\n") : [];
  return lines.map((line) => sign + line);
}
