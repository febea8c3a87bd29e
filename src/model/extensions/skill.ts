import { parseJson } from "../base/json.js";
import { asTerminalShows } from "../base/terminal-text.js";
import { oneLine } from "../base/text.js";
import { parseLooseFrontMatter } from "../files/front-matter.js";

/** A skill or a custom command: instructions that are loaded by name. */
export interface Skill {
  name: string;
  description: string;
  argumentHint?: string;
  /** Names for the first, second and later words of what is typed. */
  argumentNames?: string[];
  body: string;
  forModel: boolean;
  forPerson: boolean;
  /** As written. They hold from the skill's first use to the end of the session. */
  hooks?: unknown;
  /** As written. They are refused for the rest of the turn that uses the skill. */
  deniedTools?: string[];
  /** Set if a subagent runs it: it asks for one, or for another model. */
  fork?: { agent?: string; model?: string };
  /** A `model` that is not PROVIDER/MODEL. */
  nickname?: string;
}

const LONGEST_DESCRIPTION = 1536;

export function parseSkill(source: string, folderName: string, content: string): Skill {
  const { text, flag, value, list, body } = parseLooseFrontMatter(source, content);
  const name = text("name");
  const description = text("description") ?? body.replace(/^[\s#]+/, "");
  const hint = text("argument-hint");
  const paths = list("paths")?.join(", ");
  const written = text("model");
  const model = written?.includes("/") ? written : undefined;
  const forks = text("context")?.toLowerCase() === "fork";
  const about = [description, text("when_to_use"), paths && `Only for files that fit ${paths}.`];
  return {
    name: name && /^[\w.:-]{1,64}$/.test(name) ? name : folderName,
    description: oneLine(asTerminalShows(about.join(" ")), LONGEST_DESCRIPTION),
    argumentHint: hint && asTerminalShows(hint),
    argumentNames: list("arguments")?.filter((word) => /^[a-z_]\w*$/i.test(word)),
    body: body.trim(),
    forModel: !flag("disable-model-invocation"),
    forPerson: flag("user-invocable") ?? true,
    hooks: value("hooks"),
    deniedTools: list("disallowed-tools"),
    fork: forks || model ? { agent: forks ? text("agent") : undefined, model } : undefined,
    nickname: model || written === "inherit" ? undefined : written,
  };
}

export function parseCommand(source: string, name: string, content: string): Skill {
  const skill = parseSkill(source, name, content);
  return { ...skill, name, description: oneLine(skill.description, 100), forModel: false, forPerson: true };
}

/** Whether using it puts gates in force. */
export const hasGates = ({ hooks, deniedTools, fork }: Pick<Skill, "hooks" | "deniedTools" | "fork">) =>
  hooks !== undefined || deniedTools !== undefined || fork !== undefined;

/** Starts the text of a skill that has gates, so that the record itself says where they are in force. */
export const gateLine = (name: string) => `The rules of ${name} are now in force.\n`;

export const gatedSkillIn = (text: string) =>
  /^The rules of (.+) are now in force\.\n/.exec(text)?.[1] ?? forkRequestIn(text)?.name;

/** The message for a typed skill that a subagent runs. Its text is for that subagent alone. */
export const forkRequest = (name: string, typed: string) =>
  `A subagent runs /${name}${typed && ` ${JSON.stringify(typed)}`}`;

export function forkRequestIn(message: string): { name: string; typed: string } | undefined {
  const [, name, quoted = '""'] = /^A subagent runs \/(\S+)(?: ("[^\n]*"))?(?:\n|$)/.exec(message) ?? [];
  return name ? { name, typed: String(parseJson(quoted) ?? quoted) } : undefined;
}
