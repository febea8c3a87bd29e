import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { entry, header, reply, step, turn, writeSession } from "../support/report-records.js";
import { soon, useBrowser, useSite } from "./browser.js";

const open = useBrowser();

const lines = (word) => Array.from({ length: 200 }, (_, at) => `<b>${word}</b> & 😀 line ${at}`).join("\n");
const OUTPUTS = [
  `\n${lines("alpha")}`,
  lines("beta"),
  lines("beta"),
  "short",
  lines("e\u0301"),
  lines("gamma"),
];

const site = useSite((project) => {
  const steps = OUTPUTS.map((output) => step("read", { file_path: "a.txt" }, output));
  const coloured = step("bash", { command: "make" }, `\u001b[31m${lines("red")}\u001b[0m`);
  return writeSession(project, header("Long outputs"), [
    turn("first", [...steps.slice(0, 5), reply("Done.")]),
    entry("shell", { command: "ls", status: "completed", output: "a.txt" }),
    turn("second", [steps[5], coloured, reply("Done.")]),
  ]);
});
const SHOWN = [...OUTPUTS, lines("red")];
const outputsOf = (page) => page.locator(".step-body > pre.output").allTextContents();

test("the default site holds a long output once, and its page shows all of it", async () => {
  expect(readFileSync(`${site.folder}/sessions/${site.ids}.html`, "utf8")).not.toMatch(
    /(beta|red).* line 199/,
  );
  const page = await open(site.url(`sessions/${site.ids}.html`));
  await soon(() => outputsOf(page)).toEqual(SHOWN);
});

test("a search lands on words at the end of a long output", async () => {
  const page = await open(site.url(`index.html?text=${encodeURIComponent('"gamma</b> & 😀 line 199"')}`));
  await page.locator(".excerpt").click();
  await page.locator("#turn-2-step-1 mark").waitFor();
  await soon(() => page.locator("mark").evaluate((mark) => mark.getBoundingClientRect().top)).toBeLessThan(
    720,
  );
});

test("a folder or file that is written to be sent reads whole without scripts", async () => {
  const { page: index } = await site.box.json("report", "-o", "../site");
  for (const url of [
    new URL(`sessions/${site.ids}.html`, pathToFileURL(index)).href,
    await site.fileOf(site.ids),
  ])
    expect(await outputsOf(await open(url, { javaScriptEnabled: false }))).toEqual(SHOWN);
});
