import { usageError } from "../../model/base/errors.js";
import { parseProjectSettings } from "../../model/extensions/project-settings.js";
import type { ProjectSettings } from "../../model/generated/project.js";
import { alreadyRedacted, type Redacted } from "../../model/secrets/redacted.js";
import { DESK, isDefinitionPath } from "../config/desk-folder.js";
import { DEFAULT_SETTINGS, FORMAT, inPresentFormat, isKnownFormat } from "../record/format.js";
import type { Project } from "../record/project.js";
import { SETTINGS_FILE } from "../record/record-view.js";
import type { RecordFileChange } from "../record/write-commit.js";
import { assertTakenIn, type Desk, syncDesk } from "./sync-desk.js";

/** Commits skein's own edits to definitions, by path in the record (null deletes), and shows them on the desk. */
export async function writeDefinitions(
  project: Project,
  subject: string,
  files: ReadonlyMap<string, string | null>,
): Promise<Desk> {
  assertTakenIn(await syncDesk(project), ...files.keys());
  const changes = new Map<string, RecordFileChange>();
  for (const [path, text] of files) {
    if (!isDefinitionPath(path)) {
      const hint = "use letters, digits, - and _ in its name";
      throw usageError("invalid-name", `${path} cannot be the path of a definition`, hint);
    }
    changes.set(path, text === null ? null : await checkDefinition(project, path, text));
  }
  const redactor = await project.redactor();
  await project.record.commit(() => ({ subject: redactor.redact(subject), files: changes }));
  return syncDesk(project);
}

/**
 * The text for the record; throws if that may not hold it. A workflow or agent with mistakes in it is a draft
 * worth keeping; broken settings would lock every command out of the record.
 */
export async function checkDefinition(project: Project, path: string, typed: string): Promise<Redacted> {
  const text = path === SETTINGS_FILE ? withFormat(typed) : typed;
  const file = `${DESK}/${path}`;
  const at = (offset: number) => `${file}:${text.slice(0, offset).split("\n").length}`;
  if (text.trim() === "") {
    const hint = "write something in it, or delete it to get back the version in the record";
    throw usageError("empty-definition", `${file} is empty`, hint);
  }
  const marker = text.search(/^<{7} /m);
  if (marker >= 0 && /^>{7} /m.test(text)) {
    throw usageError(
      "definition-conflict",
      `${at(marker)}: this was edited in two places, and both versions are here`,
      "keep the lines you want, remove the <<<<<<<, ======= and >>>>>>> lines, and save",
    );
  }
  const listed = path === SETTINGS_FILE ? (checkSettings(file, text).notSecrets?.values ?? []) : [];
  const secrets = [...(await project.redactor()).secretsIn(text).values()];
  const secret = secrets.find((found) => !listed.some((value) => value.includes(found)));
  if (secret !== undefined) {
    throw usageError(
      "secret-in-definition",
      `${at(text.indexOf(secret))}: this holds a secret, so the file was not committed`,
      `put the secret in an environment variable and use that; if it is none, list it under \`notSecrets\` in ${DESK}/${SETTINGS_FILE}`,
    );
  }
  return alreadyRedacted(await inPresentFormat(path, text));
}

/** The format is skein's business, so a person who writes the file afresh need not know it. It goes last to keep the lines' numbers. */
function withFormat(settings: string): string {
  const isLacking = settings.trim() !== "" && !/^\s*["']?format\b|^\{/m.test(settings);
  return isLacking ? `${settings.replace(/\n?$/, "\n")}${DEFAULT_SETTINGS}` : settings;
}

function checkSettings(file: string, text: string): ProjectSettings {
  const { settings, locate } = parseProjectSettings(file, text);
  if (isKnownFormat(settings.format)) return settings;
  const message = `${locate(["format"])}: format says how the record is stored, which an edit cannot change`;
  throw usageError("invalid-file", message, `put back \`format: ${FORMAT}\``);
}
