import { createHash } from "node:crypto";

/** Numbers, ids and prose that the same seed always repeats. */
export function seeded(seed) {
  let [pool, at, blocks] = [Buffer.alloc(0), 0, 0];
  const below = (limit) => {
    if (at === pool.length)
      [pool, at] = [createHash("shake256", { outputLength: 4096 }).update(`${seed} ${blocks++}`).digest(), 0];
    at += 4;
    return pool.readUInt32LE(at - 4) % limit;
  };
  const letters = (length, alphabet) =>
    Array.from({ length }, () => alphabet[below(alphabet.length)]).join("");
  const vocabulary = Array.from({ length: 5000 }, () => letters(2 + below(8), "aaeeiioubcdfghklmnprstvw"));
  const words = (count) =>
    Array.from({ length: count }, () => vocabulary[below(1 + below(vocabulary.length))]).join(" ");
  return { below, words, id: () => letters(12, "klmnopqrstuvwxyz") };
}
