import { UserError, usageError } from "../../model/base/errors.js";
import type { Departure, SyncReport } from "../../model/sync/reports.js";
import { departureView, syncView } from "../../render/terminal/sync-view.js";
import { dim, styled, yellow } from "../../render/text/styled.js";
import { DESK, type SyncOptions, syncRecord } from "../../runner/operations/sync/sync-record.js";
import { isNews } from "../../runner/turn/notice-once.js";
import { confirmed, EXIT, type Io, printWarning, reportError } from "../io/io.js";
import { defineCommand } from "./define-command.js";

interface SyncFlags extends Omit<SyncOptions, "ids" | "confirm"> {
  yes?: boolean;
  json?: boolean;
}

export const commands = {
  sync: defineCommand({
    example: `skein sync --remote origin --pull
skein sync kxqz --code
skein sync`,
    declare: (command) =>
      command
        .argument("[ids...]", "sessions or runs to share from now on, with their children")
        .option("--all", "share every session, run and definition that exists now")
        .option("--definitions", "also send the agents, workflows and settings that nothing shared has used")
        .option("--remote <name>", "the git remote to use, from now on")
        .option("--pull", "only read")
        .option("--code", "also send the skein branches of what is shared")
        .option("--dry-run", "show what would come and go")
        .option("-y, --yes", "share without being asked"),
    async run(io, ids: string[], options: SyncFlags) {
      if (options.all && ids.length > 0)
        throw usageError(
          "conflicting-options",
          "--all shares everything, and ids were given too",
          "use one or the other",
        );
      let shown = false;
      const confirm = async (departure: Departure) => {
        shown = !(options.json && options.yes);
        if (shown) (options.json ? io.err : io.out)(departureView(departure));
        return options.yes || confirmed(io, "Share this, and whatever is added to it later?");
      };
      const project = await io.project();
      const report = await syncRecord(project, { ...options, ids, confirm });
      for (const warning of report.warnings) printWarning(io, warning);
      const kept = report.kept.filter(
        (path) => options.json || options.dryRun || isNews(project, `sync kept ${path}`),
      );
      return {
        data: report,
        view: syncView({ ...report, kept }, shown),
        after: () => reportUnfinished(io, report, options),
      };
    },
  }),
};

/** Says what was left undone, and sets the exit code. */
function reportUnfinished(io: Io, report: SyncReport, options: SyncFlags): void {
  for (const path of report.conflicts) {
    const state = options.dryRun ? "will hold" : "holds";
    io.err(
      styled`${yellow("conflict:")} ${DESK}/${path} was edited here and elsewhere, and ${state} both versions\n`,
    );
  }
  if (report.conflicts.length > 0 && !options.dryRun) {
    io.err(styled`${dim("hint:")} keep the lines you want, remove the markers, and sync again\n`);
    io.exitCode = EXIT.waiting;
  }
  for (const { message, hint } of report.held) reportError(io, new UserError("not-sent", message, hint));
  if (report.status !== "declined") return;
  if (!io.interactive)
    throw usageError(
      "not-confirmed",
      "sharing needs your consent, and there is no terminal to ask in",
      "add --yes",
    );
  io.exitCode = EXIT.failed;
}
