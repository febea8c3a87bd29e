import { resolve } from "node:path";
import { usageError } from "../../model/base/errors.js";
import { writeReport, writeSite } from "../../runner/operations/reports/write-report.js";
import { defineCommand } from "./define-command.js";

interface ReportFlags {
  output?: string;
  open?: boolean;
  json?: boolean;
  watched?: boolean;
}

export const commands = {
  report: defineCommand({
    example: `skein report --open
skein report kqzx -o review.html`,
    json: "print where it was written as JSON",
    declare: (command) =>
      command
        .argument("[id]", "a session or run, to write as one self-contained file; without it, the whole site")
        .option("-o, --output <path>", "the site's folder, or the file (- for standard output)")
        .option("--open", "open the report in a browser")
        .addOption(command.createOption("--watched").hideHelp()),
    async run(io, id: string | undefined, { output, open, json, watched }: ReportFlags) {
      if (output === "-" && (id === undefined || open || json)) {
        throw usageError(
          "no-file",
          "-o - prints one session or run, and nothing else",
          "run `skein report ID -o -`",
        );
      }
      if (id === undefined && /\.html?$/i.test(output ?? "")) {
        throw usageError(
          "no-id",
          `the whole site is a folder, and ${output} names a file`,
          "add a session's or run's id, or name a folder",
        );
      }
      if (output === "-" && id !== undefined) {
        const { renderReport } = await import("../../runner/operations/reports/render-report.js");
        return io.raw((await renderReport(await io.project(), id)).html);
      }
      const path = output ? resolve(io.cwd, output) + (output.endsWith("/") ? "/" : "") : undefined;
      const project = await io.project();
      const result =
        id === undefined ? await writeSite(project, path, watched) : await writeReport(project, id, path);
      return {
        data: result,
        view: `${result.page}\n`,
        async after() {
          if (!open) return;
          const { openInBrowser } = await import("../io/open-programs.js");
          await openInBrowser(result.page);
        },
      };
    },
  }),
};
