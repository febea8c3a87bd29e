import { formatFrontMatter } from "../format-yaml.js";
import { parseFrontMatter } from "../front-matter.js";
import { validate } from "../generated/chat.js";
import type { Mode, ReasoningLevel } from "../session/entry.js";
import { checkYamlFile } from "../yaml-file.js";

export interface ChatFileSettings {
  /** An id, or how to start the session. */
  session: string | { title?: string; worktree?: string; isolate?: boolean; from?: string };
  agent?: string;
  model?: string;
  mode?: Mode;
  reasoning?: ReasoningLevel;
}

export function parseChatHead(file: string, head: string): ChatFileSettings {
  const { yaml } = parseFrontMatter(file, head.trimStart());
  const { session, title, worktree, isolate, from, ...choices } = checkYamlFile(yaml, validate);
  const start = {
    title: title?.toString(),
    worktree: worktree === "new" || worktree === "current" ? undefined : worktree?.toString(),
    isolate: worktree === "new" || isolate,
    from: from?.toString(),
  };
  return { ...choices, session: session ?? start };
}

export function formatChatHead({ session, ...choices }: ChatFileSettings): string {
  const fields = typeof session === "string" ? { session } : { ...session, ...choices };
  return Object.values(fields).some(Boolean) ? formatFrontMatter(fields, "") : "";
}
