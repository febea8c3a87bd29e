import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { claudeFolder } from "../../../gitstore/config/claude-settings.js";
import { mainCheckout, type Repository } from "../../../gitstore/git/repository.js";
import { comparablePath, expandHome } from "../../../gitstore/system/files.js";
import type { Worktree } from "../../../gitstore/worktrees/worktree.js";
import { homeAsTilde } from "../../../model/extensions/permission-rules.js";
import { agentsFolder, outputFolder, scratchFolder } from "../agent-folders.js";
import {
  cacheLayers,
  loginLayers,
  npmSettingsWithoutLogins,
  privateCaches,
  skeinLayers,
} from "./home-layers.js";
import { isWithin, type Layer, layerAt, makeIfPossible, type SandboxLayout, stack } from "./layers.js";
import {
  type GitSettings,
  gitOverrides,
  nestedGuards,
  projectGuards,
  readGitSettings,
  workLayers,
} from "./project-layers.js";
import { linkedCommonFolder } from "./shared-git.js";
import { withStandIns } from "./stand-ins.js";

interface Checkout {
  repo: Repository;
  worktree: Worktree;
}

export interface LayoutRequest extends Checkout {
  /** The worktree of a separate design repository, which the agent works in too. */
  design?: Checkout;
  /** When the work began, in milliseconds. What is older is not the agent's own. */
  since: number;
  strict: boolean;
  /** Only the temporary folder can be written. */
  readOnly: boolean;
  /** What the user's settings add. */
  read: readonly string[];
  write: readonly string[];
  hosts: readonly string[];
  /** What deny rules take away, whatever else gives it. */
  denied: readonly Layer[];
}

/** Works out what an agent in this worktree may read, write and reach. */
export async function layOut(request: LayoutRequest): Promise<SandboxLayout> {
  const { repo, worktree, design, strict, readOnly, hosts } = request;
  const git = await readGitSettings(worktree.path);
  const [scratch, output] = [scratchFolder(worktree.path), outputFolder(worktree.path)];
  const checkouts = [
    { repo, worktree, git },
    ...(design ? [{ ...design, git: await readGitSettings(design.worktree.path) }] : []),
  ];
  const guards = checkouts.flatMap(({ repo, worktree, git }) => [
    ...projectGuards(repo, worktree, git),
    ...(readOnly ? [] : linkedCommonFolder(repo, worktree, output)),
  ]);
  if (!readOnly) guards.push(...nestedGuards(worktree, request.since));
  const sharesCaches = !strict && !readOnly;
  const denied = await withStandIns(real(request.denied), worktree.path, output);
  const own: Layer[] = [
    { path: agentsFolder(), access: "empty", what: "skein's own" },
    { path: output, access: "read", what: "skein's own" },
    { path: scratch, access: "write" },
  ];
  const linked = guards.filter(({ path }) => comparablePath(path) !== path);
  const direct = stack([
    ...grants(request, checkouts, sharesCaches),
    ...real(skeinLayers()),
    ...guards.filter((guard) => !linked.includes(guard)),
    ...own,
  ]);
  // A link in the repository may lead anywhere, and guarding its target must not show what is hidden.
  const targets = real(linked).filter(
    ({ path, access }) => access !== "read" || layerAt(direct, path)?.access === "write",
  );
  const layers = withDenials(stack([...direct, ...targets]), denied);

  const hidesNpmSettings = layerAt(layers, comparablePath(join(homedir(), ".npmrc")))?.access === "hidden";
  const env = {
    ...(!sharesCaches &&
      privateCaches(makeIfPossible(join(scratch, ".caches")), !strict || hosts.length > 0)),
    ...(hidesNpmSettings && npmSettingsWithoutLogins(output)),
    ...gitOverrides(git, worktree.path, denied, output),
  };
  return {
    layers,
    scratch,
    hosts: strict ? hosts : undefined,
    env,
    holders: join(repo.localDir, "sandboxes"),
  };
}

const real = (layers: readonly Layer[]) =>
  layers.map((layer) => ({ ...layer, path: comparablePath(layer.path) }));
const hides = (layer: Layer | undefined) => layer?.access === "hidden" || layer?.access === "empty";

/** The level and the user's settings, before anything is guarded. */
function grants(
  { repo, worktree, readOnly, read, write }: LayoutRequest,
  checkouts: readonly (Checkout & { git: GitSettings })[],
  sharesCaches: boolean,
): Layer[] {
  const listed = (paths: readonly string[], access: Layer["access"]) =>
    paths.map((path) => ({
      path: resolve(worktree.path, expandHome(`${homeAsTilde(path).replace(/\/\*\*?$/, "")}/`)),
      access,
      make: access === "write",
    }));
  const work = [
    ...checkouts.flatMap(({ repo, worktree, git }) => workLayers(repo, worktree, git)),
    ...listed(write, "write"),
  ];
  const caches = sharesCaches ? cacheLayers() : [];
  // A folder inside a writable one needs no layer, and could be swapped for a link.
  const isInner = ({ path }: Layer) =>
    [worktree, ...caches].some((outer) => path.startsWith(`${outer.path}/`));
  const opened = stack(
    real([
      ...loginLayers(),
      ...caches.filter((cache) => !isInner(cache)),
      ...work.map((layer): Layer => (readOnly ? { path: layer.path, access: "read" } : layer)),
    ]),
  );
  return [
    ...real(listed(neededPaths(repo), "read")).filter(({ path }) => !layerAt(opened, path)),
    ...opened,
    // `read` opens what is hidden, and never closes what can be written.
    ...real(listed(read, "read")).filter(({ path }) => layerAt(opened, path)?.access !== "write"),
  ];
}

/** A denial holds all the way down, and never opens anything. */
function withDenials(layers: readonly Layer[], denied: readonly Layer[]): Layer[] {
  const isOverruled = (layer: Layer) =>
    !hides(layer) &&
    denied.some((denial) => isWithin(denial.path, layer.path) && (hides(denial) || layer.access === "write"));
  return stack([
    ...layers.filter((layer) => !isOverruled(layer)),
    ...denied.filter((denial) => hides(denial) || !hides(layerAt(layers, denial.path))),
  ]);
}

/** These can be read anywhere else without saying so, but /tmp and /run are the sandbox's own. */
function neededPaths(repo: Repository): string[] {
  const programs = (process.env.PATH ?? "").split(delimiter).filter((folder) => folder.startsWith("/"));
  // A program's libraries usually lie beside its folder.
  const installed = [...programs, dirname(process.execPath)].map((folder) =>
    folder.replace(/(?<=^\/[^/]+\/.+)\/s?bin\/?$/, ""),
  );
  const system = ["/etc/resolv.conf", "/run/current-system", "/run/opengl-driver"];
  return [
    homedir(),
    claudeFolder(),
    repo.root,
    mainCheckout(repo) ?? repo.root,
    ...installed,
    ...system,
  ].filter((path) => /^\/(tmp|run|var\/tmp)\/./.test(comparablePath(path)));
}
