import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { UserError } from "../../model/base/errors.js";
import { bold, dim, styled } from "../../render/text/styled.js";
import { type ChatSettings, nextSpeaker } from "../../runner/chat/chat-session.js";
import { errorText, type Io } from "./io.js";

/** A server can have dozens, and the rest of the offer must stay on the screen. */
const MODELS_SHOWN = 12;

/** Where no model is set up for this chat, offers one. */
export async function offerModel(io: Io, settings: ChatSettings): Promise<void> {
  // Any other failure comes up again when the message is sent.
  await offerAfter(io, await nextSpeaker(await io.project(), settings).catch((error: unknown) => error));
}

/** If the failure is that no model is set up, offers what this machine has. True once a choice is saved. */
export async function offerAfter(io: Io, failure: unknown): Promise<boolean> {
  if (!(failure instanceof UserError && failure.code === "no-model")) return false;
  const { agentsLackingAdapters, defaultModel, findModels, keyProviders, saveDefaultModel, saveProviderKey } =
    await import("../../runner/operations/models.js");
  const { signal } = io;
  const found = (await findModels({ signal })).map(({ ref }) => ref);
  const isAgent = (ref: string) => ref.endsWith("/default");
  const ready = [...found.filter((ref) => !isAgent(ref)).slice(0, MODELS_SHOWN), ...found.filter(isAgent)];
  const names = [...ready, ...keyProviders()];
  const noteOn = (name: string) =>
    !ready.includes(name) ? "enter a key" : isAgent(name) ? "installed, with its own login" : "running now";
  const width = Math.max(...names.map((name) => name.length));
  io.err("No model is set up yet. You can use:\n\n");
  for (const [index, name] of names.entries())
    io.err(styled`  ${bold(String(index + 1).padStart(2))}  ${name.padEnd(width)}  ${dim(noteOn(name))}\n`);
  for (const way of agentsLackingAdapters()) io.err(`\n${way}.\n`);

  for (;;) {
    const typed = (await io.ask("\nWhich one? (its number, or Enter for none) ", signal))?.trim();
    if (!typed) break;
    const name = names[Number(typed) - 1] ?? names.find((known) => known === typed);
    if (!name) {
      io.err(`Type a number from 1 to ${names.length}.\n`);
      continue;
    }
    const key = ready.includes(name)
      ? undefined
      : await askHidden(io, `Paste your key for ${name} (it is not shown): `);
    if (key === "") continue;
    try {
      const file = key ? await saveProviderKey(name, key, signal) : saveDefaultModel(name);
      io.err(dim(`${defaultModel()} is now your default, in ${file}\n\n`));
      return true;
    } catch (error) {
      if (!(error instanceof UserError && error.code === "provider-key")) throw error;
      io.err(
        styled`${errorText(new UserError(error.code, error.message, "nothing was saved; choose again"))}\n`,
      );
    }
  }
  if (signal.aborted) throw new UserError("stopped", "no model was chosen", "run it again to choose one");
  return false;
}

/** Empty if the person gives up. */
async function askHidden(io: Io, question: string): Promise<string> {
  const nowhere = new Writable({ write: (_text, _encoding, done) => done() });
  const lines = createInterface({ input: process.stdin, output: nowhere, terminal: true, signal: io.signal });
  io.err(question);
  const typed = await new Promise<string>((resolve) =>
    lines.once("line", resolve).once("close", () => resolve("")),
  );
  lines.close();
  io.err("\n");
  return typed.trim();
}
