/** Sizes in characters unless named otherwise. */
export const RUN_LIMITS = {
  /** Of one attempt, in the record. */
  log: 400_000,
  recordedOutput: 64_000,
  /** A longer log gets a file of its own. */
  inlineLog: 2000,
  /** Of one attempt, as it happens; after this only its end is added. */
  liveLog: 4_000_000,
  /** What a dependent can be given. */
  output: 32_000_000,
  findings: 20_000,
  /** Of each need, in an agent's prompt. */
  promptOutput: 20_000,
  reviewDiff: 150_000,
  /** Linux refuses to start a program with a longer variable. */
  variableBytes: 128_000,
  artifacts: 500,
  artifactBytes: 5_000_000,
  allArtifactBytes: 50_000_000,
} as const;
