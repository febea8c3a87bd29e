import { parseLooseFrontMatter } from "../loose-front-matter.js";
import { oneLine } from "../one-line.js";
import { usageError } from "../user-error.js";

/** A skill or a custom command: instructions that are loaded by name. */
export interface Skill {
  name: string;
  description: string;
  argumentHint?: string;
  body: string;
  forModel: boolean;
  forPerson: boolean;
}

const LONGEST_DESCRIPTION = 1024;

export function parseSkill(source: string, folderName: string, content: string): Skill {
  const { text, body } = parseLooseFrontMatter(source, content);
  const description = text("description");
  if (!description)
    throw usageError(
      "invalid-file",
      `${source} has no description`,
      "add `description:` to its front matter",
    );
  const name = text("name");
  return {
    name: name && /^[\w.:-]{1,64}$/.test(name) ? name : folderName,
    description: oneLine(`${description} ${text("when_to_use") ?? ""}`, LONGEST_DESCRIPTION),
    argumentHint: text("argument-hint"),
    body: body.trim(),
    forModel: !/^(true|yes|on)$/i.test(text("disable-model-invocation") ?? ""),
    forPerson: !/^(false|no|off)$/i.test(text("user-invocable") ?? ""),
  };
}

export function parseCommand(source: string, name: string, content: string): Skill {
  const { text, body } = parseLooseFrontMatter(source, content);
  return {
    name,
    description: oneLine(text("description") ?? body.replace(/^[\s#]+/, ""), 100),
    argumentHint: text("argument-hint"),
    body: body.trim(),
    forModel: false,
    forPerson: true,
  };
}
