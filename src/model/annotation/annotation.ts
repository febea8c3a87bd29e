export const TAGS = ["Question", "Edit", "Note", "Remove"] as const;
export type Tag = (typeof TAGS)[number];

export interface Annotation {
  tag: Tag;
  /** Lines of the reply, counted from 1. Absent for a comment on the whole reply. */
  lines?: { first: number; last: number };
  comment: string;
}

export const linesOfReply = (reply: string) => reply.trimEnd().split(/\r\n?|\n/);
