/** The first line that has text, without control characters, shortened to fit a title or subject. */
export function oneLine<Text extends string>(text: Text, width = 60): Text {
  if (text.length <= width && /^[!-~]+( [!-~]+)*$/.test(text)) return text;
  const line = /\S[^\n]*/.exec(text)?.[0] ?? "";
  const characters = [
    ...line
      .slice(0, 4 * width)
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim(),
  ];
  const fitted =
    characters.length > width
      ? `${characters
          .slice(0, width - 1)
          .join("")
          .trimEnd()}…`
      : characters.join("");
  return fitted as Text;
}
