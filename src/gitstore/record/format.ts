import { UserError } from "../../model/base/errors.js";
import { fieldsOf } from "../../model/base/json.js";
import { alreadyRedacted, safe } from "../../model/secrets/redacted.js";
import { type RecordView, SETTINGS_FILE } from "./record-view.js";
import type { Change } from "./write-commit.js";

export const FORMAT = 2;
/** A record in this format is valid in the present one, so raising it changes only the number. */
const OLDER_FORMAT = 1;

/** The settings that a record's first commit brings. */
export const DEFAULT_SETTINGS = safe`format: ${FORMAT}\n`;

export const RAISE_SUBJECT = safe`Raise the record to format ${FORMAT}`;

/** The usual spelling, which is recognised without loading a YAML parser. */
const lineFor = (format: number) => new RegExp(`(?<=^format: )${format}(?=[ \\t]*$|[ \\t]+#)`, "m");

/** The desk takes the number in quotes too, so a record may hold it so. */
export const isKnownFormat = (format: unknown) =>
  [FORMAT, OLDER_FORMAT].some((known) => known === (typeof format === "string" ? Number(format) : format));

export function newerFormat(record: string, format: unknown): UserError {
  const message = `${record} has format ${format}, and this skein reads formats up to ${FORMAT}`;
  return new UserError("newer-format", message, "upgrade skein; nothing was changed");
}

export async function assertKnownFormat(record: string, settings: string): Promise<void> {
  if (lineFor(FORMAT).test(settings) || lineFor(OLDER_FORMAT).test(settings)) return;
  const { parseYamlFile } = await import("../../model/files/yaml-file.js");
  const { format } = fieldsOf(parseYamlFile(SETTINGS_FILE, settings).value);
  if (!isKnownFormat(format)) throw newerFormat(record, format);
}

/**
 * A definition as this version writes it: skein.yaml gets the present format's number, and no other byte changes.
 * Versions are compared and merged in this form, so that a raise is nobody's edit.
 */
export async function inPresentFormat(path: string, text: string): Promise<string> {
  if (path !== SETTINGS_FILE || lineFor(FORMAT).test(text)) return text;
  if (lineFor(OLDER_FORMAT).test(text)) return text.replace(lineFor(OLDER_FORMAT), `${FORMAT}`);
  const { replaceNumber } = await import("../../model/files/yaml-file.js");
  return replaceNumber(text, "format", OLDER_FORMAT, FORMAT);
}

/** The change that makes older versions refuse this record, if they do not yet. */
export async function raiseFormat(view: RecordView): Promise<Change | undefined> {
  const settings = await view.readText(SETTINGS_FILE);
  const raised = settings === undefined ? DEFAULT_SETTINGS : await inPresentFormat(SETTINGS_FILE, settings);
  if (raised === settings) return undefined;
  const files = new Map([[SETTINGS_FILE, alreadyRedacted(raised)]]);
  return { subject: RAISE_SUBJECT, files };
}
