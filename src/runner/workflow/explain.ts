import { configFolder, dataFolder } from "../../gitstore/user-folders.js";
import type { Redacted } from "../../model/secrets/redacted.js";
import { messageOf, UserError } from "../../model/user-error.js";
import type { ActiveRun } from "./active-run.js";

/** An error and its hint as the record keeps them: with no secret, and no folder of this machine. */
export function explain({ owned, redactor }: ActiveRun, error: unknown): Redacted {
  const text = error instanceof UserError ? `${error.message}; ${error.hint}` : messageOf(error);
  return redactor.redact(
    text
      .replaceAll(configFolder(), "$XDG_CONFIG_HOME/skein")
      .replaceAll(dataFolder(), "$XDG_DATA_HOME/skein")
      .replaceAll(`${owned.project.repo.root}/`, ""),
  );
}
