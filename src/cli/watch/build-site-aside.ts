import { once } from "node:events";
import { text } from "node:stream/consumers";
import { UserError } from "../../model/user-error.js";
import { spawnGuarded } from "../../runner/shell/spawn-guarded.js";
import type { SiteBuilder } from "../../runner/watch/watch-desk.js";

/** Runs `skein report` in a process of its own and at low priority, because one long session's page would hold up every chat. */
export function buildSiteAside(cwd: string, folder: string | undefined): SiteBuilder {
  const args = [process.argv[1] ?? "", "report", "--json", ...(folder ? [`--output=${folder}`] : [])];
  return async (signal) => {
    const { child, stop } = spawnGuarded("nice", [process.execPath, ...args], { cwd, env: process.env });
    signal?.addEventListener("abort", stop);
    const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    const [output, errors, [status]] = await ended.finally(() => signal?.removeEventListener("abort", stop));
    if (status === 0) return JSON.parse(output);
    const reason = /^error: (.*)/m.exec(errors)?.[1] ?? errors.trim();
    throw new UserError(
      "report-failed",
      `the site was not updated: ${reason}`,
      "run `skein report` to see more",
    );
  };
}
