import type { Image } from "./session/entry.js";

/** Providers take 5 MB of base64 for one image. */
export const IMAGE_BYTES = 3_750_000;
const SIGNATURES = { png: /^\x89PNG/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8/, webp: /^RIFF.{4}WEBP/s };

export const hasImageName = (path: string) => /\.(png|jpe?g|gif|webp)$/i.test(path);

/** Undefined unless the bytes start as a kind of image that providers take. */
export function imageOf(bytes: Buffer): Image | undefined {
  const start = bytes.toString("latin1", 0, 12);
  const type = Object.entries(SIGNATURES).find(([, signature]) => signature.test(start))?.[0];
  return type ? { mediaType: `image/${type}`, base64: bytes.toString("base64") } : undefined;
}
