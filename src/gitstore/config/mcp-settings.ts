import { resolve } from "node:path";
import { UserError, usageError } from "../../model/base/errors.js";
import { fieldsOf, isRecord } from "../../model/base/json.js";
import { serverBan } from "../../model/extensions/allow-lists.js";
import {
  describeServer,
  fillVariables,
  type McpServer,
  parseServers,
} from "../../model/extensions/mcp-servers.js";
import type { TrustItem } from "../../model/extensions/trust.js";
import { parseJsonText, type YamlFile } from "../../model/files/yaml-file.js";
import type { Project } from "../record/project.js";
import { comparablePath } from "../system/files.js";
import {
  allowList,
  claudeSettings,
  isManaged,
  isPluginOnly,
  managedSettings,
  settingValues,
} from "./claude-settings.js";
import { claudeStateFile, placesOf } from "./extension-files.js";
import { readExtensionFile, shortPath } from "./extension-text.js";
import { enabledPlugins, type Plugin, partsOf } from "./plugins.js";
import { scriptOf, scriptsOfLine } from "./project-scripts.js";
import { digestOf, isTrusted } from "./trust-store.js";

/** A server as some file defines it, with its variables not yet expanded. */
export interface ConfiguredServer {
  server: McpServer;
  source: string;
  /** What hooks are told of where it comes from. */
  scope: "local" | "project" | "user" | "plugin" | "managed";
  /** A plugin's variables. */
  env?: Record<string, string>;
  /** Its keys that have no effect here. */
  unread: string[];
  disabled: boolean;
  /** Why Claude Code's settings forbid it, which disables it. */
  ban?: string;
  /** Set while it waits for trust. */
  inert?: TrustItem;
}

interface ServerFile extends Pick<ConfiguredServer, "source" | "scope"> {
  servers: YamlFile;
  plugin?: Plugin;
}

/** For each name, the first server that may be started, and any before it that may not. */
export function readMcpServers(project: Project): { servers: ConfiguredServer[]; problems: string[] } {
  const problems: string[] = [];
  const { files, turnedOff } = serverFiles(project, problems);
  const servers: ConfiguredServer[] = [];
  for (const { source, scope, plugin, servers: written } of files) {
    for (const entry of parseServers(source, written)) {
      if (entry instanceof UserError) {
        problems.push(`${entry.message}; that server is left out (${entry.hint})`);
        continue;
      }
      const name = plugin ? `plugin:${plugin.name}:${entry.server.name}` : entry.server.name;
      if (servers.some(({ server, disabled, inert }) => server.name === name && !disabled && !inert))
        continue;
      const ban = banOf(project, { ...entry.server, name }, scope, plugin?.env);
      const disabled = entry.disabled || turnedOff(name, scope) || ban !== undefined;
      const found = {
        ...entry,
        server: { ...entry.server, name },
        source,
        scope,
        env: plugin?.env,
        disabled,
        ban,
      };
      servers.push(
        !disabled && (scope === "project" || plugin?.ofProject) ? underTrust(project, found) : found,
      );
    }
  }
  return { servers, problems };
}

function banOf(project: Project, server: McpServer, scope: ConfiguredServer["scope"], env = {}) {
  if (scope !== "managed" && placesOf(project, "servers").some(({ path }) => isManaged(path)))
    return "your organisation allows only the servers of managed-mcp.json";
  if (scope !== "managed" && scope !== "plugin" && isPluginOnly(project, "mcp"))
    return "your organisation allows only the servers of plugins";
  const { allowManagedMcpServersOnly, allowedMcpServers } = managedSettings(project);
  const ofManaged = Array.isArray(allowedMcpServers) ? allowedMcpServers : undefined;
  const lists = {
    allowed: allowManagedMcpServersOnly ? ofManaged : allowList(project, "allowedMcpServers"),
    denied: settingValues(project, "deniedMcpServers").flat(),
  };
  const variables = { ...process.env, ...env, CLAUDE_PROJECT_DIR: project.repo.root };
  // A server that lacks a variable fails by itself.
  return serverBan(server, lists, (text) => fillVariables(text, variables, () => ""));
}

function underTrust(project: Project, found: ConfiguredServer): ConfiguredServer {
  const { root } = project.repo;
  const { server, source } = found;
  const { command = "", args, headersHelper = "", cwd = "" } = server;
  const inRoot = (word: string) => word.replace(/^\$\{CLAUDE_PROJECT_DIR[^}]*\}/, ".");
  const script = scriptOf(root, [command, ...args].map(inRoot), [resolve(root, inRoot(cwd))]);
  const digest = digestOf(
    server,
    script?.text,
    ...scriptsOfLine(root, headersHelper).map(({ text }) => text),
  );
  if (!isTrusted(project, digest))
    return { ...found, inert: { kind: "server", source, detail: describeServer(server), digest } };
  const pinned = (word: string) => (word === script?.word ? script.path : word);
  return { ...found, server: { ...server, command: pinned(command), args: args.map(pinned) } };
}

/** In the order in which they win. */
function serverFiles(project: Project, problems: string[]) {
  const { root } = project.repo;
  const files: ServerFile[] = [];
  const { user, project: inProject } = claudeSettings(project);
  let own: Record<string, unknown> = {};
  const read = (path: string, use: (source: string, file: YamlFile) => void) => {
    const source = shortPath(root, path);
    try {
      use(source, parseJsonText(source, readExtensionFile({ path, source }, Number.POSITIVE_INFINITY)));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      problems.push(`${error.message}; its servers are left out (${error.hint})`);
    }
  };
  for (const { path, ofProject } of placesOf(project, "servers"))
    read(path, (source, file) => {
      const { mcpServers, projects } = fieldsOf(file.value);
      const isClaudes = path === claudeStateFile();
      if (!isRecord(mcpServers) && !isClaudes)
        throw usageError("invalid-file", `${source} has no "mcpServers"`, SHAPE);
      const scope = isManaged(path) ? "managed" : "user";
      files.push({ source, scope: ofProject ? "project" : scope, servers: { ...file, value: mcpServers } });
      if (!isClaudes) return;
      own = fieldsOf(fieldsOf(projects)[root] ?? fieldsOf(projects)[comparablePath(root)]);
      files.unshift({ source, scope: "local", servers: { value: own.mcpServers, locate: () => source } });
    });
  const source = "the editor's servers";
  files.push({ source, scope: "user", servers: { value: project.mcpServers, locate: () => source } });
  for (const plugin of enabledPlugins(project).plugins.filter(({ gatesOnly }) => !gatesOnly)) {
    const { paths, inline } = partsOf(plugin, "mcpServers");
    const add = (source: string, { value }: Pick<YamlFile, "value">) => {
      const servers = { value: fieldsOf(value).mcpServers ?? value, locate: () => source };
      files.push({ source, scope: "plugin", plugin, servers });
    };
    for (const path of paths) read(path, add);
    for (const value of inline) add(`the plugin ${plugin.name}`, { value });
  }
  const rejected = [own, user, ...inProject].flatMap(({ disabledMcpjsonServers }) => disabledMcpjsonServers);
  const turnedOff = (name: string, scope: ConfiguredServer["scope"]) =>
    [own.disabledMcpServers].flat().includes(name) || (scope === "project" && rejected.includes(name));
  return { files, turnedOff };
}

const SHAPE = 'write it as {"mcpServers": {"NAME": {"command": "PROGRAM", "args": []}}}';
