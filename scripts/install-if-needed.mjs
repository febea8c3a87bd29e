// Lets `npm start` and `npm test` work on a fresh clone, and after the lockfile has changed.
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";

const changed = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changed("node_modules/.package-lock.json") < changed("package-lock.json")) {
  // When npm installs skein from a git URL with --global, that flag reaches this npm too.
  execFileSync("npm", ["ci", "--ignore-scripts", "--include=dev", "--no-global", "--no-dry-run"], {
    stdio: ["ignore", 2, 2],
  });
}
