import { test } from "vitest";
import { playScenario } from "../support/sync-scenario.js";

// Between them these seeds fork a session, merge a definition and purge, with kills in each.
test.each([
  { seed: 10, http: false },
  { seed: 5, http: true },
])(
  "three clones converge on what was shared, through random work, syncs and kills ($seed)",
  (options) => playScenario({ ...options, length: 16 }),
  300_000,
);
