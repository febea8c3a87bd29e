import { expect, test } from "vitest";
import { outputCheck } from "../../../src/model/workflow/output-schema.js";

test.each([
  [{ type: "string" }, "42", { value: "42" }],
  [{ type: "string" }, "Return {} or [1].", { value: "Return {} or [1]." }],
  [{ type: "integer" }, "42", { value: 42 }],
  [{ type: "null" }, "null", { value: null }],
  [{ type: "array" }, 'Here: [{"a": 1}]', { value: [{ a: 1 }] }],
  [{ type: "object" }, 'See [the docs]: {"a": [1]}', { value: { a: [1] } }],
  [{ type: "object" }, "Done.", { problem: "it is not JSON" }],
  [{ type: "object" }, "[1]", { problem: "output must be object" }],
  [{ enum: ["bug", "feature"] }, "bug\n", { value: "bug" }],
  [{ enum: ["bug", "feature"] }, "A bug.", { problem: "output must be equal to one of the allowed values" }],
  [{ required: ["a"] }, '{"b": 1}', { problem: "output must have required property 'a'" }],
  [{ properties: { a: {} } }, "Done.", { problem: "it is not JSON" }],
])("%j reads %j", (schema, answer, expected) => {
  expect(outputCheck(schema)(answer)).toEqual(expected);
});
