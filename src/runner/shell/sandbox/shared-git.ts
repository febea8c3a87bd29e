import { existsSync } from "node:fs";
import { join } from "node:path";
import { digestOf } from "../../../gitstore/config/trust-store.js";
import type { Repository } from "../../../gitstore/git/repository.js";
import { createWhole, listIfPresent } from "../../../gitstore/system/files.js";
import type { Worktree } from "../../../gitstore/worktrees/worktree.js";
import { type Layer, ON_MAC } from "./layers.js";

// From a linked worktree the common git folder is read-only, so nothing in it can be made or replaced. But git locks
// packed-refs whenever it deletes a ref, as most commits do, and the lock is a new file there. Seatbelt can allow that
// one name. On Linux the sandbox's git is pointed at a folder of links to the real one, which takes the lock instead.

/** Linked even while they are missing: written among the links, they would be lost. */
const ALWAYS_LINKED = ["shallow", "lfs", "info", "modules"];
/** Git follows this many links to find where a lock belongs, and the system follows more to read the file. */
const LINKS_FOLLOWED = 5;

/** Git refuses to walk through a link to these, so `git prune` would overlook the reflogs. */
const MOUNTED = ["objects", "refs", "logs"];

const linksFolder = (commonDir: string) => `/dev/git-${digestOf(commonDir).slice(0, 8)}`;

/** What a commit in a linked worktree needs of the common git folder. */
export function sharedGitLayers(
  { commonDir }: Repository,
  { gitDir }: Worktree,
  { usesLfs }: { usesLfs: boolean },
): Layer[] {
  const writable = (name: string, make = false): Layer => ({
    path: join(commonDir, name),
    access: "write",
    make,
    mountedAt: MOUNTED.includes(name) ? join(linksFolder(commonDir), name) : undefined,
  });
  return [
    { path: commonDir, access: "read", what: "shared with the user's checkout" },
    { path: gitDir, access: "write" },
    ...["objects", "refs", "reftable", "rr-cache"].map((name) => writable(name)),
    writable("logs", !existsSync(join(commonDir, "reftable"))),
    writable("lfs", usesLfs),
    ...(ON_MAC ? [{ ...writable("packed-refs.lock"), fleeting: true }] : []),
  ];
}

/** Points a linked worktree's git at a folder of links. `folder` takes a file for that. */
export function linkedCommonFolder({ commonDir }: Repository, { gitDir }: Worktree, folder: string): Layer[] {
  if (ON_MAC || gitDir === commonDir) return [];
  const own = linksFolder(commonDir);
  const standIn = join(folder, `.commondir-${digestOf(own)}`);
  if (!existsSync(standIn)) createWhole(standIn, `${own}\n`);
  const names = new Set([...listIfPresent(commonDir), ...ALWAYS_LINKED]);
  const links = [...names]
    .filter((name) => !MOUNTED.includes(name) && !/^(packed-refs.*|commondir|.*\.lock)$/.test(name))
    .map((name): [string, string] => [join(own, name), join(commonDir, name)]);
  const hop = (count: number) => join(own, `packed-refs${count > 0 ? `-${count}` : ""}`);
  for (let count = 0; count < LINKS_FOLLOWED; count++) links.push([hop(count), hop(count + 1)]);
  links.push([hop(LINKS_FOLLOWED), join(commonDir, "packed-refs")]);
  // With this name taken, git cannot pack refs into a file that only the sandbox has, and then delete the real ones.
  links.push([`${hop(LINKS_FOLLOWED)}.new`, "/"]);
  const what = "part of git's hooks or configuration";
  return [{ path: join(gitDir, "commondir"), access: "read", what, standIn, links }];
}
