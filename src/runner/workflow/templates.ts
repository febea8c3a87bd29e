import feature from "../modes/feature.yaml?text";
import refactor from "../modes/refactor.yaml?text";
import fixTests from "./templates/fix-failing-tests.yaml?text";
import implement from "./templates/implement-review-revise.yaml?text";
import parallel from "./templates/parallel-changes.yaml?text";
import reviewBranch from "./templates/review-pull-request.yaml?text";
import starter from "./templates/starter.yaml?text";
import taskLoop from "./templates/task-loop.yaml?text";

export const TEMPLATES: ReadonlyMap<string, string> = new Map([
  ["starter", starter],
  ["implement-review-revise", implement],
  ["fix-failing-tests", fixTests],
  ["parallel-changes", parallel],
  ["review-pull-request", reviewBranch],
  ["task-loop", taskLoop],
  ["feature", feature],
  ["refactor", refactor],
]);
