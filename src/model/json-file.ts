import { codeOf, messageOf, usageError } from "./user-error.js";
import type { Validator } from "./validation.js";
import { checkYamlFile, parseYamlFile, type YamlFile } from "./yaml-file.js";

/** The checked value of a JSON file that a person wrote. */
export function parseJsonFile<T>(file: string, text: string, validate: Validator<T>): T {
  // JSON is YAML, whose parser knows where things are and forgives a trailing comma.
  const asYaml = () =>
    parseYamlFile(
      file,
      text.replace(/^\s*\/\/.*/gm, (line) => line.replace("//", " #")),
    );
  let parsed: YamlFile;
  try {
    parsed = { value: JSON.parse(text), locate: (path) => asYaml().locate(path) };
  } catch {
    try {
      parsed = asYaml();
    } catch (error) {
      if (codeOf(error) !== "invalid-yaml") throw error;
      throw usageError("invalid-file", messageOf(error), "fix the JSON there");
    }
  }
  return checkYamlFile(parsed, validate);
}
