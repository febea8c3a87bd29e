import { relative } from "node:path";
import { usageError } from "../../model/base/errors.js";
import { nameSome } from "../../model/base/text.js";
import { dim } from "../../render/text/styled.js";
import type { ForkSessionOptions } from "../../runner/operations/changes/fork.js";
import type { ReadOnlyForkOptions } from "../../runner/operations/sessions/ask.js";
import { wholeNumber } from "../io/arguments.js";
import { assertAllRestored } from "../io/change-sets.js";
import { addReviewOptions, composeReview, type ReviewOptions } from "../io/compose-review.js";
import { printResult } from "../io/io.js";
import { chosenEditor, openEditor } from "../io/open-programs.js";
import { sessionJson } from "../io/session-json.js";
import { defineCommand } from "./define-command.js";

const TAKEN_BACK = { undo: "Undid the last rewind", last: "Took back the last turn" };

export const commands = {
  "session edit": defineCommand({
    example: "skein session edit kxqm",
    json: "print the file's path as JSON, and open no editor",
    declare: (command) =>
      command.argument("<id>", "the session; at a terminal its chat file opens in $VISUAL or $EDITOR"),
    async run(io, prefix: string) {
      const { openForEditing } = await import("../../runner/watch/open-for-editing.js");
      const { session, path, watching } = await openForEditing(await io.project(), prefix);
      return {
        data: { session, path, watching },
        async view() {
          io.out(`${relative(io.cwd, path)}\n`);
          if (!watching)
            io.err(dim("No watcher is running; what you /send waits until `skein watch` starts.\n"));
          if (io.interactive && chosenEditor()) await openEditor(path);
        },
      };
    },
  }),

  "session annotate": defineCommand({
    example: `skein session annotate kqzx
skein session annotate kqzx --turn 2 --draft`,
    declare: (command) => addReviewOptions(command.argument("<id>", "the session")),
    async run(io, id: string, options: ReviewOptions & { json?: boolean }) {
      options.draft ||= !options.send && !options.discard && !io.interactive && !chosenEditor();
      const { draft, review } = await composeReview(io, id, options, `skein session annotate ${id}`);
      const { session, turn, path } = draft;
      if (!review)
        return {
          data: { session, turn, draft: options.discard ? null : path },
          view: options.draft ? `${path}\n` : undefined,
        };
      const { printTurn } = await import("../io/print-turn.js");
      return printTurn(io, review.message, { session, annotates: review.annotates }, options);
    },
  }),

  "session ask": defineCommand({
    offersModel: true,
    example: `skein session ask kxqz "Why is the limit 3?"
skein session ask kxqz --turn 2 "What else did you try?"`,
    declare: (command) =>
      command
        .argument("<id>", "the session, which may be merged or a colleague's")
        .argument("<question...>", "what to ask it; it can read this checkout, and change nothing")
        .option("--turn <number>", "ask the session as it was after this turn", wholeNumber)
        .option("--agent <name>", "the agent that answers (default: yours)")
        .option("--model <provider/model>", "the model that answers (default: yours)"),
    async run(
      io,
      id: string,
      words: string[],
      { json, ...options }: ReadOnlyForkOptions & { json?: boolean },
    ) {
      const { forkReadOnly } = await import("../../runner/operations/sessions/ask.js");
      const { printTurn } = await import("../io/print-turn.js");
      const question = words.join(" ");
      if (!question.trim())
        throw usageError("empty-message", "the question is empty", 'ask one, such as "Why?"');
      const fork = await forkReadOnly(await io.project(), id, { ...options, signal: io.signal });
      await printTurn(io, question, { session: fork.id, literal: true }, { json });
    },
  }),

  "session fork": defineCommand({
    example: `skein session fork kxqz --agent planner
skein session fork kxqz --at 2`,
    json: "print each fork as JSON, one a line",
    declare: (command) =>
      command
        .argument("<id...>", "the session to fork; several give a fork of each")
        .option(
          "--at <turn>",
          "carry the conversation up to this turn, and start from the files as they were then",
          wholeNumber,
        )
        .option("--agent <name>", "talk to this agent in the fork")
        .option("--title <text>", "the fork's title")
        .option("--same-worktree", "share the parent's worktree"),
    async run(io, ids: string[], { json, ...options }: ForkSessionOptions & { json?: boolean }) {
      const { forkSession } = await import("../../runner/operations/changes/fork.js");
      const { inspectSession } = await import("../../runner/operations/sessions/find.js");
      const project = await io.project();
      for (const parent of ids) {
        const { id, worktree } = await forkSession(project, parent, { ...options, signal: io.signal });
        await printResult(
          io,
          { json },
          {
            data: async () => sessionJson(await inspectSession(project, id)),
            view: `${id}\n`,
            note: dim(`Forked in the worktree ${worktree.name}. Continue with: skein chat -s ${id}\n`),
          },
        );
      }
    },
  }),

  "session rewind": defineCommand({
    example: `skein session rewind kxqz 2
skein session rewind kxqz --undo`,
    declare: (command) =>
      command
        .argument("<id>", "a session id or prefix")
        .argument("[turn]", "go back to the end of this turn; 0 is the beginning")
        .argument("[files...]", "put back only these files or folders")
        .option("--last", "take back the last turn that still counts")
        .option("--undo", "go back to just before the last rewind")
        .option("--no-files", "leave the files as they are"),
    async run(
      io,
      id: string,
      turn: string | undefined,
      more: string[],
      options: { last?: boolean; undo?: boolean; files: boolean },
    ) {
      const { rewindSession } = await import("../../runner/operations/changes/rewind.js");
      if (options.undo && options.last)
        throw usageError("bad-arguments", "--last and --undo go to different places", "pass one of them");
      const place = (options.undo && "undo") || (options.last && "last");
      if (!place && !/^\d+$/.test(turn ?? ""))
        throw usageError(
          "no-turn",
          "name the turn to go back to by its number, or pass --last or --undo",
          `see \`skein session show ${id}\``,
        );
      const { signal } = io;
      const paths = place && turn !== undefined ? [turn, ...more] : more;
      const result = await rewindSession(await io.project(), id, place || Number(turn), {
        paths,
        files: options.files,
        signal,
      });
      const done = place ? TAKEN_BACK[place] : `${result.session} is at turn ${turn}`;
      const partly = result.unrestored.length > 0 ? ", in part" : "";
      return {
        data: result,
        view: `${done}${partly}; ${result.files.length > 0 ? `put back ${nameSome(result.files)}` : "no file changed"}.\n`,
        after: () => assertAllRestored(result.unrestored),
      };
    },
  }),
};
