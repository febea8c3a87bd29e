import { didYouMean } from "./did-you-mean.js";

interface SchemaError {
  keyword: string;
  instancePath: string;
  message?: string;
  params: Record<string, unknown>;
  data?: unknown;
  parentSchema?: { properties?: Record<string, unknown>; description?: string };
}

/** A validator that ajv compiled from schemas/. */
export interface Validator<T> {
  (value: unknown): value is T;
  errors?: SchemaError[] | null;
}

export interface SchemaProblem {
  path: string[];
  message: string;
  hint?: string;
}

/** What the validator's last call objected to, in a person's words, one problem a place. */
export function schemaProblems(validator: Validator<unknown>): SchemaProblem[] {
  const byPlace = new Map<string, SchemaProblem>();
  for (const error of validator.errors ?? []) {
    const problem = describe(error);
    const place = problem.path.join("/");
    if (error.keyword !== "if" && !byPlace.has(place)) byPlace.set(place, problem);
  }
  return [...byPlace.values()];
}

function describe(error: SchemaError): SchemaProblem {
  const path = error.instancePath
    .split("/")
    .slice(1)
    .map((part) => part.replaceAll("~1", "/").replaceAll("~0", "~"));
  const subject = path.length > 0 ? path.join(".") : "the file";
  if (error.keyword === "additionalProperties") {
    const key = String(error.params.additionalProperty);
    const known = Object.keys(error.parentSchema?.properties ?? {});
    const hint = didYouMean(key, known) ?? `the keys here are ${known.join(", ")}`;
    return { path: [...path, key], message: `unknown key "${key}"`, hint };
  }
  if (error.keyword === "enum" && Array.isArray(error.params.allowedValues)) {
    const allowed = error.params.allowedValues.map(String);
    const message = `${subject} must be one of ${allowed.join(", ")}`;
    return { path, message, hint: didYouMean(String(error.data), allowed) };
  }
  return { path, message: `${subject} ${error.message}`, hint: error.parentSchema?.description };
}
