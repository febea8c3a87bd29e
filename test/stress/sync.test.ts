import { test } from "vitest";
import { playScenario } from "../support/sync-scenario.js";

const first = Number(process.env.SEED ?? 100);

test.each(Array.from({ length: Number(process.env.SEEDS ?? 10) }, (_, index) => first + index))(
  "three clones converge through a long random history (seed %i)",
  (seed) => playScenario({ seed, length: 60, http: seed % 2 === 1 }),
);
