import { type Layer, pinnedFolders, type SandboxLayout } from "./layers.js";

/** What programs ask of the system to look up users, resolve names, check certificates, log and watch files. */
const SERVICES = `
  system.opendirectoryd.libinfo system.opendirectoryd.membership bsd.dirhelper system.logger logd
  system.notification_center PowerManagement.control FSEvents trustd.agent SecurityServer ocspd networkd
  SystemConfiguration.configd SystemConfiguration.DNSConfiguration`;

const ALWAYS = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read user-preference-read ipc-posix-sem ipc-posix-shm pseudo-tty file-read*)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow system-socket)
(allow mach-lookup ${SERVICES.trim().replace(/(\S+)\s*/g, '(global-name "com.apple.$1")')})
(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|u?random|dtracehelper|ptmx|tty|fd/[0-9]+)$"))
(allow file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))`;

const OPEN_NETWORK = `(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))`;

/** Seatbelt gives a sandbox no loopback of its own, so this is the Mac's. */
const LOOPBACK_ONLY = `(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))`;

/** The words that go before a program to run it in the sandbox. `pipes` is the folder of its workers' named pipes. */
export function seatbeltCommand({ layers, hosts }: SandboxLayout, pipes: string): string[] {
  // Paths are parameters, so that none can be read as part of the profile.
  const paths: string[] = [];
  const param = (path: string) => `(param "P${paths.push(path) - 1}")`;
  // Of the rules that fit, the last decides.
  const profile = [
    ALWAYS,
    hosts ? LOOPBACK_ONLY : OPEN_NETWORK,
    ...layers.map((layer) => rulesFor(layer, `(subpath ${param(layer.path)})`)),
    ...[
      ...pinnedFolders(layers),
      ...layers.filter(({ access, fleeting }) => access === "write" && !fleeting).map(({ path }) => path),
    ].map((path) => `(deny file-write-unlink (literal ${param(path)}))`),
    `(allow file-write-data (require-all (subpath ${param(pipes)}) (regex #"/[0-9]+/[12]$")))`,
  ];
  return [
    "/usr/bin/sandbox-exec",
    "-p",
    profile.join("\n"),
    ...paths.map((path, index) => `-DP${index}=${path}`),
    "--",
  ];
}

function rulesFor({ access }: Layer, place: string): string {
  const closed = `(deny file-write* network-bind network-outbound ${place})`;
  switch (access) {
    case "write":
      return `(allow file-read* file-read-data file-write* network* network-bind network-outbound ${place})`;
    case "read":
      return `(allow file-read* file-read-data ${place}) ${closed}`;
    case "hidden":
      return `(deny file-read-data ${place}) ${closed}`;
    case "empty":
      return `(deny file-read-data (require-all ${place} (vnode-type REGULAR-FILE))) ${closed}`;
  }
}
