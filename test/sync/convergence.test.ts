import { test } from "vitest";
import { playScenario } from "../support/sync-scenario.js";

test.each([
  { seed: 1, http: false },
  { seed: 2, http: true },
])(
  "three clones converge on what was shared, through random work, syncs and kills ($seed)",
  (options) => playScenario({ ...options, length: 16 }),
  300_000,
);
