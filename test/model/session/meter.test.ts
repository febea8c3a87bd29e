import { expect, test } from "vitest";
import { estimateTokens } from "../../../src/model/session/context-size.js";
import { meterOf, priceUsage } from "../../../src/model/session/spending.js";
import { meterReadings } from "../../../src/render/text/quantities.js";
import { marker, reply, turn } from "../../support/entries.js";

const usage = (input, cached, output) => ({ input, cached, output, total: input + output });
const paid = (usage, price, extra) => turn("q", [reply("a", { usage: priceUsage(usage, price) })], extra);

test("the context size is the latest total, not a sum", () => {
  const meter = meterOf([
    paid(usage(900, 0, 100)),
    paid(usage(1900, 0, 100), undefined, { contextWindow: 8000 }),
  ]);
  expect(meterReadings(meter)).toEqual(["2k / 8k (25%)", "0% cached"]);
});

test("without usage the size is a marked estimate, and there is no cache rate", () => {
  expect(meterReadings(meterOf([turn("12345678", [reply("你好")])]))).toEqual(["~4 tokens estimated"]);
});

test("a compaction makes the old total stale", () => {
  expect(meterOf([paid(usage(9000, 0, 1)), marker("compaction", { text: "S" })]).context).toMatchObject({
    estimated: true,
    tokens: 18,
  });
});

test.each([
  ["abcd", 1],
  ["abcde", 2],
  ["日本語", 3],
  ["한글 ok", 3],
  ["a日b", 3],
  ["", 0],
])("%j is about %i tokens", (text, tokens) => {
  expect(estimateTokens(text)).toBe(tokens);
});

test("cached tokens cost the cached rate, or the full one when there is none", () => {
  expect(priceUsage(usage(1e6, 8e5, 1e5), { input: 1.5, cached: 0.15, output: 7.5 }).cost).toBe(1.17);
  expect(priceUsage(usage(1e6, 8e5, 1e5), { input: 1.5, output: 7.5 }).cost).toBe(2.25);
});

test("cost is summed over models, with an asterisk when one had no price", () => {
  const priced = [
    paid(usage(1e6, 0, 0), { input: 1, output: 1 }),
    paid(usage(1e6, 1e6, 0), { input: 2, output: 1 }, { model: "b/m" }),
  ];
  expect(meterReadings(meterOf(priced)).slice(1)).toEqual(["$3.00", "50% cached"]);
  expect(meterReadings(meterOf([...priced, paid(usage(5, 0, 5), undefined, { model: "c/m" })]))[1]).toBe(
    "$3.00*",
  );
});

test("the cache counts down only where its lifetime is known", () => {
  const ended = "2027-01-01T00:00:00.000Z";
  expect(meterOf([turn("q", undefined, { ended, cacheSeconds: 300 })]).cacheExpires).toBe(
    Date.parse(ended) + 300_000,
  );
  expect(meterOf([turn("q", undefined, { ended })]).cacheExpires).toBeUndefined();
});
