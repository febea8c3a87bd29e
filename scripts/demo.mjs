// `npm start`: skein's main job in a scratch repository, with no key.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { dir } from "tmp-promise";
import { demoReply } from "../fixtures/demo/replies.mjs";
import { startScriptedServer } from "../fixtures/scripted-server/server.mjs";

const { path: scratch } = await dir({ prefix: "skein-demo", keep: true });
const cwd = join(scratch, "cart");
const server = await startScriptedServer(demoReply);
const folders = Object.fromEntries(
  ["CONFIG", "DATA", "STATE", "CACHE"].map((kind) => [`XDG_${kind}_HOME`, join(scratch, kind.toLowerCase())]),
);
const env = { ...process.env, ...folders, HOME: scratch, GIT_PAGER: "cat" };

const programs = { skein: [process.execPath, resolve("dist/skein.js")], git: ["git"] };

async function show(program, ...args) {
  console.log(`\n$ ${[program, ...args.map((word) => (word.includes(" ") ? `'${word}'` : word))].join(" ")}`);
  const [command, ...first] = programs[program];
  const [status] = await once(
    spawn(command, [...first, ...args], { cwd, env, stdio: ["ignore", "inherit", "inherit"] }),
    "close",
  );
  if (status !== 0) throw new Error(`${program} exited with ${status}`);
}

function failingTests() {
  return ["total", "discount", "format"].filter(
    (name) => spawnSync(process.execPath, [`test/${name}.mjs`], { cwd }).status !== 0,
  );
}

try {
  cpSync("fixtures/demo/project", cwd, { recursive: true });
  mkdirSync(join(folders.XDG_CONFIG_HOME, "skein"), { recursive: true });
  writeFileSync(
    join(folders.XDG_CONFIG_HOME, "skein/config.yaml"),
    `model: demo/scripted\nproviders:\n  demo:\n    baseUrl: ${server.url}\n`,
  );
  writeFileSync(join(scratch, ".gitconfig"), "[user]\nname = skein demo\nemail = demo@example.com\n");
  for (const args of [
    ["init", "--initial-branch=main"],
    ["add", "."],
    ["commit", "--message=Add a cart"],
  ])
    spawnSync("git", args, { cwd, env });

  console.log(
    "The model's replies in this demo are scripted, so it needs no key. The tools, the tests and git are real.",
  );
  console.log(`A shopping cart is in ${cwd}. Failing tests: ${failingTests().join(", ")}.`);
  await show("skein", "chat", "Make `node test/total.mjs` pass.");
  await show("skein", "run", "fix-cart.yaml");
  const left = failingTests();
  console.log(`\nFailing tests: ${left.join(", ") || "none"}.`);
  await show("git", "log", "--oneline", "skein/state");
  await show("skein", "report");
  console.log(
    "\nOpen that file in a browser. The README shows the same with a real model in your own repository.",
  );
  process.exitCode = left.length;
} finally {
  await server.close();
}
