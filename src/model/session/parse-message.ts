import { capText } from "../capped-text.js";
import { LIMITS } from "../limits.js";
import { usageError } from "../user-error.js";

export type Composed =
  { kind: "prompt"; text: string; capped: boolean } | { kind: "shell"; command: string; private: boolean };

/** The `!` or `!!` that makes a message a shell command. `![` opens a Markdown image. */
export const shellSignOf = (message: string) => /^\s*(!!?)(?!\[[^\s[])/.exec(message)?.[1];

/** What a person's message asks for. `\!` opens a message that starts with `!`. */
export function parseMessage(message: string): Composed {
  const bangs = shellSignOf(message);
  const command = message.trimStart().slice(bangs?.length);
  if (!(bangs ? command : message).trim()) {
    throw usageError(
      "empty-message",
      bangs ? `there is no command after ${bangs}` : "the message is empty",
      "type something to send",
    );
  }
  if (bangs) return { kind: "shell", command: command.trim(), private: bangs === "!!" };
  return {
    kind: "prompt",
    text: capText(message.replace(/^\\!/, "!"), LIMITS.message),
    capped: message.length > LIMITS.message,
  };
}
