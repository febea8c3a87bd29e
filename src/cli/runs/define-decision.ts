import type { Command } from "commander";
import type { Attempt, Verdict } from "../../model/run/run.js";
import { decideGate, isOwnedHere } from "../../runner/workflow/steer-run.js";
import { EXIT, type Io, printWarning } from "../io.js";
import { type FollowOptions, followRun, withFollowOptions } from "./follow-run.js";

/** By this command, or by another that came to the same verdict a moment sooner. */
const isDecidedSince =
  (time: string, gate: string | undefined) =>
  ({ node, end }: Attempt) =>
    end?.decision !== undefined && end.at >= time && node === (gate ?? node);

/** `run approve` and `run reject` differ only in their verdict. */
export function defineDecision(command: Command, io: Io, verdict: Verdict): void {
  command
    .argument("<run>", "a run's id, or the start of it")
    .argument("[node]", "the gate; may be left out when only one is open")
    .option("-m, --comment <text>", "recorded with the decision; a revision gets it as its findings");
  withFollowOptions(command).action(
    async (id: string, node: string | undefined, options: FollowOptions & { comment?: string }) => {
      const project = await io.project();
      const began = new Date().toISOString();
      const run = await followRun(io, options, (controls) =>
        decideGate(project, id, node, { verdict, comment: options.comment }, controls),
      );
      if (!isOwnedHere(project, run)) {
        io.err(
          `Recorded as ${verdict}. Another clone owns this run: \`skein sync\` sends it the decision.\n`,
        );
        io.exitCode = EXIT.done;
      } else if (!run.state.attempts.some(isDecidedSince(began, node))) {
        printWarning(io, "the files changed after the gate asked, so it is not approved and asks again");
        io.exitCode = EXIT.waiting;
      }
    },
  );
}
