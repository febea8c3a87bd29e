// The library's declarations, for the packed package.
import { execFileSync } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";

execFileSync("node_modules/.bin/tsc", ["--project", "tsconfig.types.json"], { stdio: ["ignore", 2, 2] });
cpSync("src/model/generated", "dist/types/model/generated", {
  recursive: true,
  filter: (path) => !path.endsWith(".js"),
});
writeFileSync("dist/types/package.json", '{ "type": "module" }\n');
