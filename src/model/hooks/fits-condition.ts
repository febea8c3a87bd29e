import { matches } from "./hook-settings.js";

/** Whether a call fits a hook's `if`, such as `Bash(git push*)` or `Edit(*.ts)`. In doubt it does. */
export function fitsCondition(
  condition: string,
  names: readonly string[],
  input: Record<string, unknown>,
): boolean {
  const [, tool, glob] = /^([\w-]+)(?:\((.*)\))?$/s.exec(condition.trim()) ?? [];
  if (!tool) return true;
  if (!matches(tool === "Edit" ? "Edit|Write" : tool, names)) return false;
  if (!glob) return true;
  const pattern = glob
    .replace(/^[.~]?\/+|\*\*\//g, (part) => (part === "**/" ? "*" : ""))
    .replace(/[\\^$.+?()[\]{}|]/g, "\\$&")
    .replace(/[: ]\*$/, "( .{0,})?")
    .replace(/\*+/g, ".*");
  if (typeof input.command === "string")
    return new RegExp(`(^|[\\s;&|(\`/])${pattern}\\s*($|[;&|)\`\\n])`).test(input.command);
  return typeof input.file_path !== "string" || new RegExp(`(^|/)${pattern}$`).test(input.file_path);
}
