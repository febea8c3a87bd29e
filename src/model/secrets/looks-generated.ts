/** Each letter, then those that often follow it: 96% of the pairs in the words of Python's and Node's libraries. */
const USUAL_PAIRS =
  "abcdgiklmnprstuvwy baeilorsu cacehiklorstu dadeilorsu eabcdefgilmnopqrstvwxy faefilortu gaehilnorsu haeiort iabcdefglmnoprstvxz jeos keis ladeilostuy mabeimopsu nacdefgiklnostuv oabcdfgiklmnoprstuvw paeiloprstuy qu racdefgiklmnoprstuvy sacehiklopstuy tacdehiloprstuy uabcdefgilmnprst vaeio waehinor xceipt ynpst ze".split(
    " ",
  );

/** Tells a generated key from words, and from a name such as `base64Token`. */
export function looksGenerated(value: string): boolean {
  const runs = value.match(/[A-Z]?[a-z]+|[A-Z]+|\d+/g) ?? [];
  const length = runs.join("").length;
  if (length < 12 || !/[a-z]/i.test(value)) return false;
  return alternatesOften(value, length, runs.length) || (value.length >= 16 && isUnspeakable(value));
}

/** Letters, capitals and digits take turns far more often in a key than in a name. */
function alternatesOften(value: string, length: number, runs: number): boolean {
  if (!/\d/.test(value)) return /^[a-z_-]{16,}$/i.test(value) && length < 2.8 * runs;
  if (/^([a-f\d]{16,}|[A-F\d]{16,})$/.test(value)) return true;
  // With one letter case, only digits break the runs.
  if (/^([a-z\d]{16,}|[A-Z\d]{16,}|[a-f\d-]{20,})$/.test(value)) return runs >= 4;
  // The longer the value, the less likely that it is a name.
  return length < (length < 24 ? 3 : 4) * runs;
}

/** A key that happens to have long runs of letters still pairs them as no word does. */
function isUnspeakable(value: string): boolean {
  const pairs = Array.from(value.matchAll(/(?=([A-Za-z][a-z]|[A-Z]{2}))/g), ([, pair = ""]) =>
    pair.toLowerCase(),
  );
  const odd = pairs.filter((pair) => !USUAL_PAIRS[pair.charCodeAt(0) - 97]?.includes(pair.charAt(1), 1));
  return new Set(odd).size >= 4 && odd.length >= pairs.length / 4;
}
