import { oneLine, plural } from "../../model/base/text.js";
import { table } from "../../render/terminal/table.js";
import { dim, styled, yellow } from "../../render/text/styled.js";
import { listMcpServers, loginToMcpServer, logoutOfMcpServer } from "../../runner/operations/mcp.js";
import { EXIT } from "../io/io.js";
import { openInBrowser } from "../io/open-programs.js";
import { defineCommand } from "./define-command.js";

export const commands = {
  "mcp list": defineCommand({
    example: "skein mcp list",
    async run(io) {
      const servers = await listMcpServers(await io.project(), { signal: io.signal });
      const rows = servers.map(({ name, state, type, tools, source }) => [
        oneLine(name, 64),
        state === "ready" ? state : yellow(state),
        type,
        state === "ready" ? String(tools.length) : "",
        source,
      ]);
      const notes = servers.flatMap(({ name, state, problem, prompts, unread }) =>
        [
          problem,
          ...prompts,
          state === "untrusted" && "run `skein trust` to read it and decide",
          unread.length > 0 && `skein does not read ${unread.join(", ")}`,
        ].flatMap((note) => (note ? `${name}: ${note}\n` : [])),
      );
      return {
        data: servers,
        view: rows.length > 0 ? table(["NAME", "STATE", "TYPE", "TOOLS", "SOURCE"], rows) : "",
        note:
          rows.length > 0
            ? notes.join("")
            : "No MCP servers. Add one to .mcp.json or ~/.config/skein/mcp.json.\n",
      };
    },
  }),

  "mcp login": defineCommand({
    example: "skein mcp login linear",
    declare: (command) =>
      command
        .argument("<server>", "the server")
        .option("--scope <scopes>", "ask for these, separated by spaces")
        .option("--no-browser", "only print the address of the sign-in page"),
    async run(io, name: string, { scope, browser }: { scope?: string; browser: boolean }) {
      const server = await loginToMcpServer(await io.project(), name, {
        scope,
        signal: io.signal,
        visit(address) {
          io.err(
            styled`Sign in to ${name} at\n${address}\n${dim("Waiting for the browser; Ctrl-C stops.")}\n`,
          );
          // The address is on the screen, so a machine without a browser is no failure.
          if (browser) openInBrowser(new URL(address)).catch(() => {});
        },
      });
      if (server.problem) io.exitCode = EXIT.failed;
      const outcome = server.problem
        ? `, but it does not work: ${server.problem}`
        : `; it has ${plural(server.tools.length, "tool")}`;
      return { data: server, view: `Signed in to ${name}${outcome}.\n` };
    },
  }),

  "mcp logout": defineCommand({
    example: "skein mcp logout linear",
    declare: (command) => command.argument("<server>", "the server"),
    async run(io, name: string) {
      const result = logoutOfMcpServer(await io.project(), name);
      return {
        data: result,
        view: result.loggedOut ? `Signed out of ${name}.\n` : `You were not signed in to ${name}.\n`,
      };
    },
  }),
};
