import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { comparablePath, readTextIfPresent } from "../../../gitstore/system/files.js";
import { isWithin, type Layer, layerAt, pinnedFolders, type SandboxLayout, stack, statOf } from "./layers.js";

/** They hold most of the host's sockets, and other programs' files, so the sandbox has its own. */
const PRIVATE_FOLDERS = ["/tmp", "/run", "/var/tmp"];

/**
 * An abstract socket, such as an X server's, has no file to hide and comes with the network. Landlock closes those of
 * the host since Linux 6.12; it takes two system calls that neither bubblewrap nor Node can make.
 */
const WITHOUT_ABSTRACT_SOCKETS = [
  "/usr/bin/perl",
  "-e",
  'my $scope = pack "QQQ", 0, 0, 1; my $rules = syscall 444, $scope, 24, 0; syscall 446, $rules, 0 if $rules >= 0; exec @ARGV',
];

/** The words that go before a program to run it in the sandbox. */
export function bubblewrapCommand({ layers, scratch, hosts }: SandboxLayout): string[] {
  const pins = pinnedFolders(layers).map((path): Layer => ({ path, access: "write" }));
  const present = stack([...pins, ...layers]).filter(
    ({ path }) => statOf(path) && !/^\/(dev\/null|proc(\/|$))/.test(path),
  );
  const moved = layers.filter(({ mountedAt }) => mountedAt);
  const placeOf = (path: string) => {
    const top = moved.find((layer) => isWithin(layer.path, path));
    return top ? top.mountedAt + path.slice(top.path.length) : path;
  };
  const sealed: string[] = [];
  const mounts = present.flatMap(({ path, access, standIn }, index) => {
    if (access === "write")
      return [path.startsWith("/dev/") ? "--dev-bind-try" : "--bind-try", path, placeOf(path)];
    if (access === "read") return ["--ro-bind-try", standIn ?? path, placeOf(path)];
    // Devices cannot be opened on such a mount, so this gives "Permission denied".
    if (!statOf(path)?.isDirectory()) return ["--ro-bind", standIn ?? "/dev/null", path];
    sealed.push("--remount-ro", path);
    const leadsOn = present.slice(index + 1).some((layer) => isWithin(path, layer.path));
    return ["--perms", (access === "empty" && "0555") || (leadsOn ? "0111" : "0000"), "--tmpfs", path];
  });
  const own = PRIVATE_FOLDERS.filter((path) => statOf(path)?.isDirectory());
  return [
    ...["bwrap", "--unshare-all", ...(hosts ? [] : ["--share-net"])],
    ...["--die-with-parent", "--new-session", "--cap-drop", "ALL", "--info-fd", "3"],
    ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    ...own.flatMap((path) => (path === "/tmp" ? ["--bind", scratch, path] : ["--tmpfs", path])),
    ...layers.flatMap(({ links = [] }) => links.flatMap(([path, target]) => ["--symlink", target, path])),
    ...mounts,
    ...sealed,
    "--",
    ...(!hosts && existsSync("/usr/bin/perl") ? WITHOUT_ABSTRACT_SOCKETS : []),
  ];
}

/** Whether the sandbox has something of its own at this path, in place of the host's. */
export function isPrivate(layers: readonly Layer[], path: string): boolean {
  return !layerAt(layers, path) && PRIVATE_FOLDERS.some((folder) => isWithin(folder, path));
}

/** A socket can be used through a read-only mount, so each that the sandbox would show is hidden. */
export function socketLayers(layers: readonly Layer[]): Layer[] {
  const bound = (readTextIfPresent("/proc/net/unix") ?? "").match(/(?<= )\/.*$/gm) ?? [];
  return [...new Set(bound)]
    .map(comparablePath)
    .filter((path) => {
      const layer = layerAt(layers, path);
      // The agent's own lie where it can write, and the user may have granted one by name.
      const shown = layer
        ? layer.access === "read" && layer.path !== path
        : !isPrivate(layers, dirname(path));
      return shown && statOf(path)?.isSocket();
    })
    .sort()
    .map((path) => ({ path, access: "hidden", what: "a socket of the host" }));
}
