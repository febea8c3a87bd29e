import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { ONCE } from "../bench.mjs";
import { contenders } from "../peers.mjs";

export default async function turns(bench) {
  const { measure, model, random } = bench;
  const floor = bench.place();
  await measure("`--help`", "`node -e 0`", () => floor.run([process.execPath, "-e", "0"]));
  const steps = (count) => Array.from({ length: count }, () => `echo ${random.words(4)}`);
  for (const { name, send, resume, html, open } of contenders(bench)) {
    const { place, run } = open();
    const turn = (args, count) => model.turn(steps(count), () => run(...args, random.words(8)));
    await measure("`--help`", name, () => run("--help"));
    let preamble = 0;
    model.onRequest = ({ tools, ...request }) => {
      if (tools?.length) preamble = JSON.stringify({ tools, ...request }).length;
    };
    await turn(send, 0);
    model.onRequest = () => {};
    bench.record("First request, kB", name, preamble / 1000);
    await measure("One text turn, saved", name, () => turn(send, 0));
    await measure("Turn of 50 shell steps", name, () => turn(send, 50), { warmUp: name === "skein" });
    await measure("Turn of 500 shell steps", name, () => turn(send, 500), ONCE);
    await measure("One more turn on those 1,000 messages", name, () => turn(resume, 0));
    const exporting = await html?.(place);
    if (exporting) await measure("HTML of that session", name, () => run(...exporting));
  }
  const kilobytes = execFileSync("du", ["-sk", "dist", "schemas", "docs"], {
    cwd: resolve(import.meta.dirname, "../.."),
    encoding: "utf8",
  });
  bench.record(
    "Bundle, schemas and docs, MiB",
    "skein",
    kilobytes.match(/^\d+/gm).reduce((sum, size) => sum + size / 1024, 0),
  );
}
