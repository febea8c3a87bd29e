import { parseJson } from "../../model/json.js";
import { parseArguments } from "../../model/session/describe-call.js";
import type { ToolDefinition } from "./tool.js";

/** Throws a message that the model can act on. Numbers, booleans and lists in quotes mean what they look like. */
export function checkArguments({ name, parameters }: ToolDefinition, json: string): Record<string, unknown> {
  const input = parseArguments(json);
  if (!input) throw new Error(`The arguments of ${name} are not a JSON object.`);
  for (const [key, { type }] of Object.entries(parameters.properties ?? {})) {
    const value = input[key];
    const numeric = type === "number" || type === "integer";
    if (value === undefined || value === null) {
      if (parameters.required?.includes(key) && (value === undefined || type === "string"))
        throw new Error(`${name} needs the argument ${key}.`);
      if (typeof type === "string" && type !== "null") delete input[key];
    } else if (numeric && typeof value === "string" && /^-?[\d.]+$/.test(value)) input[key] = Number(value);
    else if (type === "boolean" && (value === "true" || value === "false")) input[key] = value === "true";
    else if ((type === "array" || type === "object") && typeof value === "string")
      input[key] = parseJson(value) ?? value;
    else if (
      numeric ? typeof value !== "number" : (type === "string" || type === "boolean") && typeof value !== type
    ) {
      throw new Error(`The argument ${key} of ${name} must be a ${type}.`);
    }
  }
  return input;
}
