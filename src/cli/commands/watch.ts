import type { Command } from "commander";
import { watchDesk } from "../../runner/watch/watch-desk.js";
import { EXIT, type Io, printJson } from "../io.js";
import { buildSiteAside } from "../watch/build-site-aside.js";
import { chatCommands } from "../watch/chat-commands.js";
import { eventText } from "../watch/event-text.js";

interface Options {
  output?: string;
  report: boolean;
  json?: boolean;
}

export const example = `skein watch
printf 'Why does the login test fail?\\n/send\\n' > .skein/chat/login.md`;

export function define(command: Command, io: Io): void {
  command
    .option("-o, --output <folder>", "keep the HTML site current in this folder")
    .option("--no-report", "keep no HTML site")
    .option("--json", "print each event as a line of JSON")
    .action(async ({ output, report, json }: Options) => {
      await watchDesk(await io.project(), {
        signal: io.signal,
        commands: chatCommands(io),
        site: report ? buildSiteAside(io.cwd, output) : undefined,
        onEvent(event) {
          if (json) printJson(io, event);
          else io[event.kind === "problem" ? "err" : "out"](eventText(event));
        },
      });
      io.exitCode = EXIT.stopped;
    });
}
