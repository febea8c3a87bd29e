import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { eventually } from "../support/sandbox.js";
import { host, siteOf, soon, topOf, useBrowser } from "./browser.js";

const open = useBrowser();

const node = (page, id) => page.locator(`svg a[href="#node-${id}"]`);
const until = (file) => `until [ -e ${file} ]; do sleep 0.05; done`;

/** A page scrolls by whole pixels and is laid out in fractions, so each update may move it by up to half of one. */
const expectStill = async (page, selector, top) =>
  expect(Math.abs((await topOf(page, selector)) - top)).toBeLessThanOrEqual(3);

const FLOW = `worktree: current
nodes:
  first: { run: "seq 100; ${until("a")}; seq 101 200; ${until("b")}; seq 201 300; ${until("c")}" }
  second: { needs: [first], run: echo over }
  ship: { needs: [second], kind: approval }`;

test("under skein watch a run's page updates in place, and keeps what its reader is doing", async () => {
  const { box, folder, url } = await siteOf(() => {}, { files: { "flow.yaml": FLOW } });
  const watcher = box.start(["watch"]);
  const run = box.start(["run", "flow.yaml"]);
  const file = await eventually(() => {
    const [name] = readdirSync(`${folder}/runs`).filter((name) => name.endsWith(".html"));
    expect(box.read(`${folder}/runs/${name}`)).toMatch(/id="log-1".*\n100\n/s);
    return name;
  });
  const page = await open(url(`runs/${file}`), { permissions: ["clipboard-read", "clipboard-write"] });
  const log = page.locator("#log-1 pre");
  const left = () => log.evaluate((pre) => Math.round(pre.scrollHeight - pre.scrollTop - pre.clientHeight));
  const elapsed = () => node(page, "first").locator("[data-since]").textContent();
  const before = await elapsed();
  await soon(elapsed).not.toBe(before);
  expect(await page.locator(".head [data-since]").innerText()).toMatch(/^\d/);
  await node(page, "second").click();
  await log.focus();
  await log.evaluate((pre) => pre.scrollIntoView({ block: "end" }));
  const top = await topOf(page, "#timeline");

  box.write("a", "");
  await soon(() => log.textContent()).toContain("200");
  expect(await left()).toBe(0);
  await log.evaluate((pre) => pre.scrollTo(0, 300));
  box.write("b", "");
  await soon(() => log.textContent()).toContain("300");
  expect(await log.evaluate((pre) => [pre.scrollTop, pre === document.activeElement])).toEqual([300, true]);
  await expectStill(page, "#timeline", top);

  // The gate appears above the log.
  const logTop = await topOf(page, "#log-1");
  box.write("c", "");
  const command = page.locator("#gates .command").first();
  await command.waitFor();
  await run.done;
  await expectStill(page, "#log-1", logTop);
  expect(await page.locator(".node-panel:visible").innerText()).toMatch(/^second.*Succeeded/s);

  await command.getByRole("button", { name: "Copy" }).click();
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  expect(copied).toBe(`skein run approve ${file.slice(0, -5)} ship`);
  await page.locator("h1").selectText();
  await box.skein(...copied.split(" ").slice(1));
  await page.locator(".head .badge", { hasText: "Succeeded" }).waitFor();
  expect(await page.evaluate(() => String(getSelection()).trim())).toBe("flow");
  watcher.kill("SIGINT");
  await watcher.done;
});

test("on a host, a graph that grows is fitted again unless it was zoomed", async () => {
  const { box, folder } = await siteOf(() => {});
  const save = (count) => {
    const nodes = Array.from({ length: count }, (_, index) => `  n${index}: { run: x }`);
    box.write(".skein/workflows/flow.yaml", `nodes:\n${nodes.join("\n")}\n`);
    return box.skein("report");
  };
  await save(1);
  const page = await open(`${await host(folder)}workflows/flow.html`);
  const view = () => page.locator(".graph svg").evaluate((svg) => svg.viewBox.baseVal.width);
  await save(5);
  await node(page, "n4").waitFor();
  expect(await view()).toBeGreaterThan(5 * 216);
  await page.getByRole("button", { name: "Zoom in" }).click();
  const zoomed = await view();
  await save(6);
  await node(page, "n5").waitFor({ state: "attached" });
  expect(await view()).toBe(zoomed);
});
