import { spawn } from "node:child_process";
import { once } from "node:events";
import { pathToFileURL } from "node:url";
import { UserError } from "../../model/user-error.js";

/** The browser is left to outlive skein. */
export async function openInBrowser(path: string): Promise<void> {
  const opener = process.platform === "darwin" ? "open" : "xdg-open";
  const { href } = pathToFileURL(path);
  const child = spawn(opener, [href], { detached: true, stdio: "ignore" });
  await once(child, "spawn").catch(() => {
    throw new UserError(
      "no-browser",
      `the report is written, but ${opener} could not be run`,
      `open ${href} in a browser`,
    );
  });
  child.unref();
}
