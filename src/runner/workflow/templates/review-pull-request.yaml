# Fetch the branch first, for example: git fetch origin pull/12/head:pr-12
title: Review a pull request
state: draft
spec: Review the branch ${{ inputs.branch }} before it is merged into ${{ inputs.base }}.
worktree: { from: "${{ inputs.branch }}", base: "${{ inputs.base }}" }

inputs:
  branch: { description: The branch to review }
  base: { description: The branch that it is meant for, default: main }

policy: { timeout: 20m, retries: 1 }

nodes:
  # One reviewer for each line, all at once. Each gets the diff against the base.
  review:
    kind: review
    gate: false
    foreach:
      - correctness, edge cases and error handling
      - security, and trust in outside input
      - whether the tests would catch a fault in this change
      - needless complexity, and code that repeats what the repository already has
    prompt: "Review the changes for this alone: ${{ item }}."
  summary:
    needs: [review]
    agent: reviewer
    prompt: >-
      Check each finding against the code. Drop those that are wrong or repeated, and write the rest
      as one review comment in Markdown, worst first, each with its file and line.
