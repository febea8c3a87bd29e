import { once } from "node:events";
import { text } from "node:stream/consumers";
import { spawnGuarded } from "../../gitstore/system/lifeline.js";
import { UserError } from "../../model/base/errors.js";

/** Brings an HTML site up to date, as `buildSite` does, and names its index. */
export type SiteBuilder = (signal?: AbortSignal) => Promise<{ page: string }>;

/** Runs `skein report` as a low-priority process, because one long session's page would hold up every chat. */
export function buildSiteAside(skeinScript: string, cwd: string, folder: string | undefined): SiteBuilder {
  const args = [skeinScript, "report", "--json", "--watched", ...(folder ? [`--output=${folder}`] : [])];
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
