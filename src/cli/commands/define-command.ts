import { type Command, Option } from "commander";
import { type Io, printResult, type Result } from "../io/io.js";

export type CommandDefinition = (command: Command, io: Io) => void;

// biome-ignore lint/suspicious/noConfusingVoidType: a command that printed as it went returns nothing
type Outcome = Result | void;

interface CommandSpec<Args extends unknown[]> {
  /** Shown under the command's help. */
  example: string;
  /** The help of `--json`, which every command has unless this is false. */
  json?: string | false;
  /** It takes `--detach`, and then runs in another process, where it must call `letGo`. */
  detaches?: true;
  /** It takes `--events`, which implies `--json`. */
  streams?: true;
  /** It finds out that no model is set up before it does anything, so it can offer one and start again. */
  offersModel?: true;
  /** Adds the arguments and options. */
  declare?(command: Command): unknown;
  /** Gets each argument, then the options. Heavy code that its neighbours do not need is imported here. */
  run(io: Io, ...args: Args): Outcome | Promise<Outcome>;
}

export function defineCommand<Args extends unknown[]>(spec: CommandSpec<Args>): CommandDefinition {
  const { example, json = "print the result as JSON" } = spec;
  return (command, io) => {
    spec.declare?.(command);
    if (json) command.option("--json", json);
    if (spec.detaches) command.option("--detach", "return once the work has begun, and leave it running");
    if (spec.streams)
      command.addOption(
        new Option("--events", "print a line of JSON for each thing that happens")
          .implies({ json: true })
          .conflicts("detach"),
      );
    command.addHelpText("after", `\nExample:\n${example.replace(/^/gm, "  ")}`).action(async (...args) => {
      if (command.opts().detach) {
        const { isDetached, startDetached } = await import("../io/detach.js");
        if (!isDetached()) return startDetached(io, programOf(command).args);
      }
      const run = async () => spec.run(io, ...(args as Args));
      const result = await run().catch(async (error) => {
        const mayOffer = spec.offersModel && io.interactive && !command.opts().json;
        if (mayOffer && (await (await import("../io/offer-model.js")).offerAfter(io, error))) return run();
        throw error;
      });
      if (result) await printResult(io, command.opts(), result);
    });
  };
}

const programOf = (command: Command): Command => (command.parent ? programOf(command.parent) : command);
