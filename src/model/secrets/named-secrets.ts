import type { Span } from "./find-secrets.js";
import { looksGenerated } from "./looks-generated.js";
import { couldBeSecret, isSecretName, upperSnakeCase } from "./secret-variables.js";

// Starting from a telltale part of the name and looking back for the whole is much faster than trying every word.
const NAME =
  /(?:secret|token|pass|pwd|key|credential|auth|dsn|pat)[\w-]{0,40}(?![\w-])(?<=(?<![\w-])([\w-]{3,80}))/;
/** As in `NAME=`, `name: `, `"name": "`, `name => '` and `--name `, with JSON's escapes if it was quoted again. */
const SEPARATOR =
  /(?:\\?["']?[ \t]{0,40}(?::=|=>|[:=])|(?<=--[\w-]{3,78}) )[ \t]{0,40}(?:\\?["'`])?(?:(?:basic|token) )?/;
const LABEL = new RegExp(`${NAME.source}(${SEPARATOR.source})`, "gi");
/** In code and data these far more often name a map's key, a test's result or a page than a secret. */
const VAGUE_NAME = /^_*(KEY|PASS|PAT)$|(PAGE|NEXT|CONTINUATION)_TOKEN$/;
const SETTING_VALUE = /[\w+/=.~@#%^*!-]*/y;
const VARIABLE_VALUE = /[\w+/=.:~@#%^*!?&$-]*/y;
const QUOTED_VALUE = /[^\s"'`\\]*/y;
/** A variable, a template, a string being joined, or text that is masked already. */
const INTERPOLATED = /^\$|\$[{(]|^\+.*[()]|\[secret:/;
const REFERENCE = /^[a-z_]\w*(\.[a-z_]\w*)+$/i;

/** Values that follow a secret's name, as in `env`, YAML, JSON, code, headers, options and query strings. */
export function namedSecrets(text: string): Span[] {
  const spans: Span[] = [];
  let read = 0;
  for (const { index, 0: label, 1: name = "", 2: separator = "" } of text.matchAll(LABEL)) {
    if (index < read || !isSecretName(name)) continue;
    const isVariable = /^[A-Z][A-Z\d_]+=["']?$/.test(name + separator);
    if (!isVariable && VAGUE_NAME.test(upperSnakeCase(name))) continue;
    const pattern = /["'`]$/.test(separator) ? QUOTED_VALUE : isVariable ? VARIABLE_VALUE : SETTING_VALUE;
    const start = index + label.length;
    pattern.lastIndex = start;
    const value = pattern.exec(text)?.[0] ?? "";
    read = start + value.length;
    const isCode = /[([]/.test(text.charAt(read)) || INTERPOLATED.test(value) || isReference(value);
    if (!isCode && (looksGenerated(value) || (isVariable && looksChosen(value))) && couldBeSecret(value))
      spans.push({ start, end: read });
  }
  return spans;
}

/** Such as `config.s3.key`. A token with dots in it has a long generated part. */
const isReference = (value: string) =>
  REFERENCE.test(value) && !value.split(/[._]/).some((part) => part.length >= 16 && looksGenerated(part));

/** A password that a person made up. Only `NAME=value` is sure enough a sign to mask one. */
const looksChosen = (value: string) => value.length >= 12 && /[a-z]/i.test(value) && /\d\D*\d/.test(value);
