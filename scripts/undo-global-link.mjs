// `npm install --global GIT_URL` prepares a temporary clone with --global still set, which links the
// clone into the global folder. npm then unpacks into that link and deletes the clone, leaving nothing.
import { lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const { _PACOTE_NO_PREPARE_: preparingGitClone, npm_config_global_prefix: prefix = "" } = process.env;
const installed = join(prefix, "lib/node_modules/skein");

if (
  preparingGitClone &&
  lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink() &&
  realpathSync(installed) === realpathSync(".")
) {
  unlinkSync(installed);
  mkdirSync(installed);
}
