import { oneLine, plural } from "../base/text.js";
import { answerOf, type Entry, type Turn } from "../session/entry.js";

export interface TouchedFile {
  path: string;
  added?: boolean;
  deleted?: boolean;
}

const WIDTH = 72;

const VERBS =
  `add adjust allow apply avoid bump cache change clarify clean convert correct create define delete deprecate
  disable document drop enable expand export expose extend extract fix format guard handle implement improve inline
  introduce keep make merge migrate modify move optimize pin port prevent reduce refactor reformat reject remove rename
  reorder repair replace resolve restore restructure retry return revert reword rework rewrite set simplify sort speed
  split stop support switch tighten trim update upgrade use validate wire wrap write build teach raise`.split(
    /\s+/,
  );

const IRREGULAR = {
  built: "build",
  kept: "keep",
  made: "make",
  rewrote: "rewrite",
  sped: "speed",
  taught: "teach",
  wrote: "write",
};

const pastFormsOf = (verb: string) => [
  verb.replace(/e?$/, "ed"),
  verb.replace(/y$/, "ied"),
  `${verb}${verb.at(-1)}ed`,
];

/** The imperative of each verb of change, by any of its forms. */
const IMPERATIVES = new Map([
  ...VERBS.flatMap((verb) => [verb, ...pastFormsOf(verb)].map((form) => [form, verb] as const)),
  ...Object.entries(IRREGULAR),
]);

const PLEASANTRY =
  /^(?:(?:all )?done|ok(?:ay)?|yes|sure|great|perfect|thanks|summary|now|then|also|and|please|(?:can|could|would) you|let's|I(?:['’]ve| have)?|successfully)\b[\s,.:;!—–-]*/i;

/** What follows the verb names nothing without the conversation. */
const VAGUE =
  /^(?:(?:it|that|this|them|those|these|both|all|sure)\b|(?:the |your )?(?:requested )?(?:plan|changes?|issue|bug|fix|problem)(?: (?:as|you) .*)?$)/i;
const CONVENTIONAL = /^(?:feat|fix|docs|style|refactor|perf|test|build|ci|chore)(?:\([^)]*\))?!?: \S/;
/** Such as "`parse` now accepts tabs". */
const NEW_BEHAVIOUR = /^\S.* (?:now|no longer) \S/;
const NOT_A_RESULT = /\b(?:tests?|checks?|suite|build|you|I|we|everything|should|pass(?:es)?)\b/i;

function firstSentence(text: string): string {
  const lines = text.slice(0, 2000).split("\n");
  for (const line of lines.filter((line) => line.trim()).slice(0, 3)) {
    let words = line.replace(/^\s*(?:#+|[-*•]|\d+\.)\s+|\*\*/g, "").trim();
    while (PLEASANTRY.test(words)) words = words.replace(PLEASANTRY, "");
    if (words) return words.replace(/(?<!\b(?:e\.g|i\.e|vs))[.!?](?:\s.*)?$|:$/s, "");
  }
  return "";
}

/** Cut at a clause if it must be cut. */
function fitted(sentence: string): string {
  if (sentence.length <= WIDTH) return oneLine(sentence, WIDTH);
  const clause = /^.{25,72}(?=[,;:] | [—–(]| (?:so|because|and|which|when|by|instead) )/.exec(sentence)?.[0];
  return oneLine(clause?.replace(/[,;:]$/, "") ?? sentence, WIDTH);
}

/** The text's first sentence as a subject, if it names a change and can be understood alone. */
export function changeNamedIn(text: string): string | undefined {
  const sentence = firstSentence(text);
  if (CONVENTIONAL.test(sentence)) return fitted(sentence);
  const [, word = "", rest = ""] = /^(\w+) (.+)/.exec(sentence) ?? [];
  const verb = IMPERATIVES.get(word.toLowerCase());
  if (!verb || VAGUE.test(rest) || /^(?:no|nothing)\b/i.test(rest)) return undefined;
  const imperative = (_all: string, and: string, form: string) => and + (IMPERATIVES.get(form) ?? form);
  const object = rest.replace(/(\band )(\w+)(?= (?:an?|the|its|tests?)\b)/g, imperative);
  return fitted(`${verb.charAt(0).toUpperCase()}${verb.slice(1)} ${object}`);
}

const ENGLISH = /\b(?:the|and|is|are|it|this|that|with|I|you|of|not|now)\b/;
/** In backticks, or written as only code is. */
const CODE_NAME = /(?<=`)[\w./-]{2,}(?=(?:\(\))?`)|\b(?:\w[\w/-]*[._][a-z][\w.]*|[a-z]+[A-Z]\w*)\b/g;

/** In a language whose verbs are not known: an early statement that names a file or some code of the turn's change. */
function changeMentionedIn(text: string, { files = [], patch }: Turn): string | undefined {
  const sentences = text
    .slice(0, 2000)
    .replace(/^\s*(?:#+|[-*•]|\d+\.) +|\*\*|```.*/gms, "")
    .split(/(?<=[.!?])\s+|(?<=[。！？])|\n/)
    .map((sentence) => sentence.trim())
    .filter(Boolean)
    .slice(0, 3);
  if (sentences.some((sentence) => ENGLISH.test(sentence))) return undefined;
  const isChanged = (name: string) => patch?.includes(name) || files.some((path) => path.includes(name));
  const found = sentences.find(
    (sentence) =>
      !/[?？]$/.test(sentence) &&
      !NOT_A_RESULT.test(sentence) &&
      /\p{L}{2}/u.test(sentence.replace(CODE_NAME, "")) &&
      sentence.match(CODE_NAME)?.some(isChanged),
  );
  return found && fitted(found.replace(/[.!:。！：]$/, ""));
}

/** What a turn says that it changed or, failing that, what `request` asked of it. */
export function changeOfTurn(
  turn: Turn,
  tidy: (text: string) => string,
  request: string = turn.user,
): string | undefined {
  if (turn.status !== "completed") return undefined;
  const [answer, asked] = [tidy(answerOf(turn)), tidy(request)];
  const said = firstSentence(answer);
  const isBehaviour = NEW_BEHAVIOUR.test(said) && !NOT_A_RESULT.test(said) && !VAGUE.test(said);
  return (
    changeNamedIn(answer) ??
    (isBehaviour ? fitted(said) : changeNamedIn(asked)) ??
    changeMentionedIn(answer, turn) ??
    changeMentionedIn(asked, turn)
  );
}

function nameFiles(files: readonly TouchedFile[]): string {
  const paths = files.slice(0, 4).map(({ path }) => oneLine(path, 200));
  const named = [paths, paths.map((path) => path.replace(/.*\//s, ""))]
    .map((names) => names.join(", ").replace(/, (?=[^,]*$)/, " and "))
    .find((text) => text.length <= 50);
  if (named && files.length <= 3) return named;
  const folders = files[0]?.path.split("/").slice(0, -1) ?? [];
  while (folders.length > 0 && !files.every(({ path }) => path.startsWith(`${folders.join("/")}/`)))
    folders.pop();
  return `${plural(files.length, "file")}${folders.length > 0 ? ` in ${oneLine(folders.join("/"), 40)}` : ""}`;
}

/** For work of which nothing but the files is known. */
export function changeOfFiles(files: readonly TouchedFile[]): string {
  if (files.length === 0) return "Conclude the merge";
  if (files.every(({ added }) => added)) return `Add ${nameFiles(files)}`;
  return `${files.every(({ deleted }) => deleted) ? "Remove" : "Update"} ${nameFiles(files)}`;
}

/** The subject of the commit that holds what an entry did to these files. `tidy` gets each text before it is cut. */
export function subjectOfWork(
  entry: Entry,
  files: readonly TouchedFile[],
  tidy: (text: string) => string,
): string {
  if (entry.kind === "rewind") return `Restore another version of ${nameFiles(files)}`;
  if (entry.kind !== "turn") return changeOfFiles(files);
  const unfinished = entry.status === "completed" ? "" : " (unfinished)";
  return changeOfTurn(entry, tidy) ?? changeOfFiles(files) + unfinished;
}
