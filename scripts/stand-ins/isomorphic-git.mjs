// isomorphic-git is written for browsers too. These give it Node's native zlib and SHA-1.
import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";

// Level 1 is git's own default for loose objects.
export const pako = { deflate: (bytes) => deflateSync(bytes, { level: 1 }) };

export const crypto = {
  subtle: { digest: async (_sha1, bytes) => createHash("sha1").update(bytes).digest() },
};

export const CompressionStream = undefined;
