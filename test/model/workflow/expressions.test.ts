import { expect, test } from "vitest";
import { evaluate, holds } from "../../../src/model/workflow/expressions.js";

const outputs = {
  json: '{"list":[{"n":1},{"n":2}],"Key":"K","key":"k"}',
  text: "plain",
  no: "false",
  skipped: null,
};
const scope = {
  input: () => "${{ run.id }}",
  node: (id) => outputs[id],
  params: { tags: ["a", "b"] },
  run: { id: "r" },
};

test.each([
  ["${{ nodes.json.output.list.*.n }}", [1, 2]],
  ["tags: ${{ params.tags }}", 'tags: ["a","b"]'],
  ["${{ format('{0}!', params.tags) }}", '["a","b"]!'],
  ["${{ join(params.tags, '+') }} ${{ contains(params.tags, 'b') }}", "a+b true"],
  ["${{ nodes.json.output.key }}${{ fromJSON(nodes.json.output).Key }}", "kK"],
  ["${{ nodes.skipped.output.field || 'none' }}", "none"],
  ["${{ nodes.json.output.list[1].n > 1 }}", true],
  ["${{ '${{' }} x ${{ '}}' }}", "${{ x }}"],
  ["${{ 'it''s Ann''s' }}", "it's Ann's"],
  ["${{ inputs.any }}", "${{ run.id }}"],
])("%s", (template, value) => {
  expect(evaluate(template, scope)).toEqual(value);
});

test.each([
  ["nodes.json.output.lsit", 'has no field "lsit"'],
  ["nodes.json.output.list[5]", 'has no field "5"'],
  ["nodes.json.output.list.*.m", 'has no field "m"'],
  ["fromJSON(nodes.json.output).constructor", 'has no field "constructor"'],
  ["nodes.text.output.field", "it is not a JSON object"],
])("%s is an error, not an empty string", (expression, message) => {
  expect(() => evaluate(`\${{ ${expression} }}`, scope)).toThrow(message);
});

test("a field that the schema names may be left out, and a misspelt one still may not", () => {
  const schemaOf = () => ({ properties: { note: {}, list: { items: { properties: { file: {} } } } } });
  const read = (path) => evaluate(`\${{ nodes.json.output.${path} }}`, { ...scope, schemaOf });

  expect(["note", "list.*.file", "list[0].file"].map(read)).toEqual([null, [null, null], null]);
  expect(() => read("list.*.flie")).toThrow('has no field "flie"');
  expect(() => read("list[5]")).toThrow('has no field "5"');
});

test("a command that prints false makes a condition false", () => {
  const conditions = [
    "nodes.no.output",
    "!nodes.no.output",
    "nodes.no.output && true",
    "nodes.no.output == 'false'",
    "nodes.no.output == false",
  ];

  expect(conditions.map((condition) => holds(`\${{ ${condition} }}`, scope))).toEqual([
    false,
    true,
    false,
    true,
    true,
  ]);
});
