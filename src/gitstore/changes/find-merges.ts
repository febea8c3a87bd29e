import type { Merged } from "../../model/generated/session.js";
import { git } from "../git.js";
import type { Project } from "../project.js";
import { type Registration, register } from "../worktrees/registry.js";

/** Which of these branches have reached their base, here or on a remote. Tips that were seen before cost nothing. */
export async function findMerges(
  project: Project,
  candidates: readonly Registration[],
): Promise<Map<Registration, Merged>> {
  // A merge into another skein branch is a step inside one piece of work, which may go on.
  const open = candidates.filter(
    ({ ref, place, superseded }) => place && !superseded && !ref.base?.startsWith("skein/"),
  );
  const found = new Map<Registration, Merged>();
  if (open.length === 0) return found;
  const patterns = new Set(
    open.flatMap(({ ref }) => [`refs/heads/${ref.base}`, `refs/remotes/*/${ref.base}`]),
  );
  const listed = await git(project.repo.root, [
    "for-each-ref",
    "--format=%(refname) %(objectname)",
    "refs/heads/skein/",
    ...patterns,
  ]);
  const tips = new Map(listed.split("\n").map((line) => line.split(" ") as [string, string]));
  const branchOf = (name: string) => name.replace(/^refs\/(heads|remotes\/[^/]+)\//, "");
  for (const registration of open) {
    const { ref, checked, start } = registration;
    const tip = tips.get(`refs/heads/${ref.branch}`);
    if (!tip || tip === start) continue;
    const bases = [
      ...new Set([...tips].filter(([name]) => branchOf(name) === ref.base).map(([, commit]) => commit)),
    ];
    const unseen = bases.filter((base) => checked?.tip !== tip || !checked.bases.includes(base));
    if (unseen.length === 0) continue;
    const { detectMerge } = await import("./detect-merge.js");
    const detected = await detectMerge(project.repo, registration, tip, unseen);
    if (!detected) register(project.repo, ref, { checked: { tip, bases } });
    else if (await isDesignMerged(project, registration)) {
      const { edited, ...merged } = detected;
      if (edited) register(project.repo, ref, { edited });
      found.set(registration, merged);
    }
  }
  return found;
}

async function isDesignMerged(project: Project, { design, ref }: Registration): Promise<boolean> {
  return !design || (await import("./design-branch.js")).hasDesignLanded(project, ref.id);
}
