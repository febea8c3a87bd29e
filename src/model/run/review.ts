export interface Review {
  verdict: "pass" | "fail";
  summary?: string;
  findings: (string | { message: string; file?: string | null; line?: number | null })[];
}

export const REVIEW_SCHEMA = {
  type: "object",
  required: ["verdict", "findings"],
  properties: {
    verdict: { enum: ["pass", "fail"] },
    summary: { type: "string" },
    findings: {
      type: "array",
      items: {
        type: ["object", "string"],
        required: ["message"],
        properties: {
          file: { type: ["string", "null"] },
          line: { type: ["integer", "null"] },
          message: { type: "string" },
        },
      },
    },
  },
  // A no without a reason gives a revision nothing to act on. The correction must ask for one, never for a yes.
  if: { properties: { verdict: { const: "pass" } } },
  else: { properties: { findings: { minItems: 1 } } },
};

export const REVIEW_FORMAT = `You cannot change files. When you are done, answer with only JSON of this form:
{"verdict": "pass" or "fail", "summary": "one sentence", "findings": [{"file": "path", "line": 1, "message": "what is wrong, and the fix"}]}
Say "fail" only if something must change, and then give at least one finding.`;

export function findingsText({ summary, findings }: Review): string {
  const lines = findings.map((finding) => {
    if (typeof finding === "string") return `- ${finding}`;
    const { file, line, message } = finding;
    return `- ${file ? `${file}${line ? `:${line}` : ""}: ` : ""}${message}`;
  });
  return [summary, ...lines].filter(Boolean).join("\n");
}
