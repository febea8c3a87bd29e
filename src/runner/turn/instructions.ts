import { statSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import {
  claudeFolder,
  claudeSettings,
  isManaged,
  MANAGED_FOLDER,
} from "../../gitstore/config/claude-settings.js";
import { ruleFiles } from "../../gitstore/config/extension-files.js";
import { shortPath } from "../../gitstore/config/extension-text.js";
import { isEnvFile } from "../../gitstore/config/secrets.js";
import { isProjectTrusted } from "../../gitstore/config/trust-store.js";
import { warnOnce } from "../../gitstore/record/project.js";
import { configFolder, expandHome, readTextIfPresent, realPath } from "../../gitstore/system/files.js";
import { capText } from "../../model/base/limits.js";
import { importsIn } from "../../model/extensions/agent.js";
import { parseArguments } from "../../model/session/describe-call.js";
import { type ActiveTurn, addNoteOnce } from "./active-turn.js";

const FILE_LIMIT = 64_000;
const MOST_IMPORTS = 30;
const NAMES = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"];

/** Text for the model by its file's real path, since one file is often a link to another or imported twice. */
type Sections = Map<string, string>;

interface InstructionFile {
  path: string;
  /** The checkout that it belongs to; undefined for the user's own. */
  top?: string;
  /** For a rules file, the folder that its `paths` start from. */
  base?: string;
}

/** The user's own files, then those of each folder from the worktree's top down to the working folder. */
export async function standingInstructions(turn: ActiveTurn): Promise<string[]> {
  return [...(await sectionsFor(turn, turn.cwd)).values()];
}

/** Adds to the context, once, the instructions and rules that hold for the files which these calls touched. */
export async function noteNearerInstructions(
  turn: ActiveTurn,
  calls: readonly { input: string }[],
): Promise<void> {
  const paths = calls
    .map(({ input }) => parseArguments(input)?.file_path)
    .filter((path) => typeof path === "string")
    .map((path) => resolve(turn.cwd, path));
  if (paths.length === 0) return;
  const standing = await sectionsFor(turn, turn.cwd);
  for (const folder of new Set(paths.map((path) => dirname(path)))) {
    const touched = paths.filter((path) => dirname(path) === folder);
    for (const [file, text] of await sectionsFor(turn, folder, touched))
      if (!standing.has(file)) addNoteOnce(turn, "instructions", text);
  }
}

async function sectionsFor(
  turn: ActiveTurn,
  folder: string,
  touched: readonly string[] = [],
): Promise<Sections> {
  const { project, worktree } = turn;
  const sections: Sections = new Map();
  const files = filesDownTo(turn, folder);
  if (files.length === 0) return sections;
  const { managed, user, project: inProject } = claudeSettings(project);
  const excludedBy = (all: (typeof user)[]) =>
    all.flatMap(({ claudeMdExcludes }) => claudeMdExcludes ?? []).map(String);
  const excluded = excludedBy([managed, user, ...inProject]);
  const rules =
    excluded.length > 0 || files.some(({ base }) => base) ? await import("./rules.js") : undefined;
  for (const file of files) {
    const { path, top, base } = file;
    // A project cannot take the user's own instructions away, nor anyone the administrator's.
    if (!isManaged(path) && rules?.fitsAny(path, top ? excluded : excludedBy([managed, user]))) continue;
    if (top && !isProjectFile(top, realPath(path)) && !isProjectTrusted(project)) {
      warnOnce(
        project,
        `${relative(top, path)} links to a file outside the project, so it is left out until \`skein trust --yes\``,
      );
      continue;
    }
    const text = readTextIfPresent(path) ?? "";
    const rule = base ? rules?.parseRule(shortPath(worktree.path, path), text) : undefined;
    const holds =
      !rule?.paths.length || touched.some((one) => rules?.fitsAny(relative(base ?? "", one), rule.paths));
    if (holds) addWithImports(turn, sections, file, rule?.body ?? text);
  }
  return sections;
}

function filesDownTo({ project, worktree }: ActiveTurn, folder: string): InstructionFile[] {
  const own = [join(configFolder(), "AGENTS.md"), join(claudeFolder(), "CLAUDE.md")].find(isFile);
  const ownRules = ruleFiles(join(claudeFolder(), "rules")).filter(isFile);
  const files: InstructionFile[] = [
    ...[join(MANAGED_FOLDER, "CLAUDE.md")].filter(isFile).map((path) => ({ path })),
    ...(own ? [{ path: own }] : []),
    ...ownRules.map((path) => ({ path, base: worktree.path })),
  ];
  const names = relative(worktree.path, folder).split(sep).filter(Boolean);
  // What a dependency says is not the user's word.
  if (names[0] === ".." || names.includes("node_modules")) return files;
  // A new worktree lacks the files that git ignores, so those come from the checkout that skein was started in.
  const tops = [...new Set([worktree.path, project.repo.root])];
  for (let depth = 0; depth <= names.length; depth++) {
    const within = (top: string, name = "") => join(top, ...names.slice(0, depth), name);
    const base = within(worktree.path);
    const shared = NAMES.map((name) => join(base, name)).find(isFile);
    if (shared) files.push({ path: shared, top: worktree.path });
    const rules = tops.map((top) =>
      ruleFiles(within(top, ".claude/rules"))
        .filter(isFile)
        .map((path) => ({ path, top, base })),
    );
    files.push(...(rules.find((found) => found.length > 0) ?? []));
    const local = tops
      .map((top) => ({ path: within(top, "CLAUDE.local.md"), top }))
      .find(({ path }) => isFile(path));
    if (local) files.push(local);
  }
  return files;
}

/** These files need no trust, so they must not be able to send the user's private files to a provider. */
const isProjectFile = (top: string, real: string) =>
  !/^\.\.\/|(^|\/)\.(git|skein)\//i.test(relative(realPath(top), real)) && !isEnvFile(real);

function addWithImports(
  { project, worktree }: ActiveTurn,
  sections: Sections,
  { path: first, top }: InstructionFile,
  firstText: string,
): void {
  const queue = [first];
  let added = 0;
  for (const path of queue) {
    const real = realPath(path);
    if (sections.has(real)) continue;
    const name = shortPath(top ?? worktree.path, path);
    if (path !== first && top && !isProjectFile(top, real)) {
      warnOnce(project, `the import of ${name} is left out: it is private or outside the project`);
      continue;
    }
    if (added > MOST_IMPORTS) {
      warnOnce(
        project,
        `the imports from ${name} on are left out: a file may bring in ${MOST_IMPORTS} others`,
      );
      break;
    }
    const text = capText((path === first ? firstText : readTextIfPresent(real))?.trim() ?? "", FILE_LIMIT);
    if (text.includes("\0")) {
      warnOnce(project, `${name} is not UTF-8 text, so it is left out of the instructions`);
      continue;
    }
    sections.set(real, `# Instructions from ${name}\n\n${text}`);
    added++;
    const named = importsIn(text).map((target) => resolve(dirname(real), expandHome(target)));
    queue.push(...named.filter(isFile));
  }
}

function isFile(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  } catch {
    // What follows an @ may be no path at all.
    return false;
  }
}
