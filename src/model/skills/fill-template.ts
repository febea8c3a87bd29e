/** Text as it is, or a command whose output takes its place. */
export type TemplatePart = string | { command: string; words: string[] };

const PLACEHOLDER = /\$ARGUMENTS\[(\d+)\]|\$ARGUMENTS\b|\$(\d)(?![\d.,]*\d)/g;

/**
 * Fills `$ARGUMENTS`, `$ARGUMENTS[0]` and `$1` into a command's text. Inside !`…` nothing is pasted: the
 * shell gets `words` as its own `$1` and so on, so that what was typed stays text.
 */
export function fillTemplate(template: string, typed: string): TemplatePart[] {
  const words = (typed.match(/"[^"]*"|'[^']*'|\S+/g) ?? []).map((word) =>
    word.replace(/^(["'])(.*)\1$/s, "$2"),
  );
  // Claude Code has counted from both 1 and 0, and files of each kind are in use.
  const first = /\$0(?![\d.,]*\d)/.test(template) ? 0 : 1;
  const position = (index?: string, digit?: string) => (index ? Number(index) : Number(digit) - first);
  const parts = template.split(/(?<!\S)!`([^`\n]+)`/).map((part, at): TemplatePart => {
    const isCommand = at % 2 === 1;
    const filled = part.replace(PLACEHOLDER, (whole, index?: string, digit?: string) => {
      if (!index && !digit) return isCommand ? whole : typed;
      if (!isCommand) return words[position(index, digit)] ?? whole;
      return index || first === 0 ? `\${${position(index, digit) + 1}}` : whole;
    });
    return isCommand ? { command: filled, words } : filled;
  });
  return typed && template.search(PLACEHOLDER) < 0 ? [...parts, `\n\nARGUMENTS: ${typed}`] : parts;
}
