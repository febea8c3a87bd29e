import { Ajv } from "ajv";
import { parseJson } from "./values.js";

export type OutputCheck = (answer: string) => { value: unknown } | { problem: string };

const ajv = new Ajv({
  allErrors: true,
  allowUnionTypes: true,
  strictTypes: false,
  strictTuples: false,
  validateFormats: false,
  // Checking against the meta-schema costs 20 ms, and strict mode already refuses unknown keywords.
  validateSchema: false,
  meta: false,
  addUsedSchema: false,
});

/** Throws if the schema is not one. */
export function outputCheck(schema: object): OutputCheck {
  const validate = ajv.compile(schema);
  return (answer) => {
    const value = jsonIn(answer);
    if (validate(value === undefined ? answer.trim() : value))
      return { value: value === undefined ? answer.trim() : value };
    if (value === undefined) return { problem: "it is not JSON" };
    return { problem: ajv.errorsText(validate.errors?.slice(0, 10), { dataVar: "output", separator: "; " }) };
  };
}

/** Models like to put a sentence before their JSON, or a fence around it. */
function jsonIn(answer: string): unknown {
  const fenced = answer.split(/^\s*```\w*[ \t]*$/m).filter((_part, index) => index % 2 === 1);
  const braced = answer.slice(answer.indexOf("{"), answer.lastIndexOf("}") + 1);
  return [answer, ...fenced.reverse(), braced].map(parseJson).find((value) => value !== undefined);
}
