import { readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { ifPresent, listIfPresent, readTextIfPresent } from "../../gitstore/files.js";
import { type Source, textOf } from "../../model/import/source-line.js";
import { parseJsonObject } from "../../model/json.js";

const home = (variable: string, fallback: string) => process.env[variable] || join(homedir(), fallback);

/** Where each tool keeps its sessions. */
export function transcriptFolder(source: Source): string {
  switch (source) {
    case "claude":
      return join(home("CLAUDE_CONFIG_DIR", ".claude"), "projects");
    case "codex":
      return home("CODEX_HOME", ".codex");
    case "pi":
      return join(home("PI_CODING_AGENT_DIR", ".pi/agent"), "sessions");
  }
}

/** The transcripts that may have been made in these checkouts; only their content tells for certain. */
export function findTranscripts(source: Source, checkouts: readonly string[]): string[] {
  const top = transcriptFolder(source);
  // Claude Code and pi name a folder for the path, each with its own punctuation, and cut long names short.
  const letters = (path: string) => path.replace(/[^a-z\d]/gi, "").slice(0, 80);
  const folders =
    source === "codex"
      ? ["sessions", "archived_sessions"]
      : listIfPresent(top).filter((name) =>
          checkouts.some((path) => letters(name).startsWith(letters(path))),
        );
  return folders
    .flatMap((folder) => {
      const names = ifPresent(() =>
        readdirSync(join(top, folder), { recursive: source === "codex", encoding: "utf8" }),
      );
      return (names ?? []).filter((name) => name.endsWith(".jsonl")).map((name) => join(top, folder, name));
    })
    .sort();
}

export interface SubagentFile {
  file: string;
  name: string;
  title: string;
  /** The id of the tool call that started it. */
  call: string;
}

/** Claude Code keeps a session's subagents in a folder that is named as its transcript is. */
export function findSubagents(transcript: string): SubagentFile[] {
  if (!transcript.endsWith(".jsonl")) return [];
  const folder = join(transcript.slice(0, -".jsonl".length), "subagents");
  return listIfPresent(folder)
    .filter((name) => name.endsWith(".jsonl"))
    .map((name) => {
      const about = parseJsonObject(
        readTextIfPresent(join(folder, name.replace(/jsonl$/, "meta.json"))) ?? "",
      );
      return {
        file: join(folder, name),
        name,
        title: textOf(about?.description),
        call: textOf(about?.toolUseId),
      };
    });
}
