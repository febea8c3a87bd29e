const SECRET_NAME =
  /(^|_)(\w*SECRET|\w*TOKEN|\w*PASSWORD|PASSWD|PASS|PWD|PASSPHRASE|(API|ACCESS|PRIVATE)?KEY|CREDENTIALS?|AUTH|DSN|PAT)(_|$)/i;
const PUBLIC_NAME =
  /^(OLD)?PWD$|_(FILE|PATH|DIR|SOCK|URL|URI|HOST|NAME|ENV|TYPE|MODE|ID|HEADER|TTL|EXPIRY|DOMAIN|PROVIDER|ALGORITHM)$|PUBLIC|^GIT_CONFIG_KEY_/i;

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name) && !PUBLIC_NAME.test(name);
}

/** Masking `true`, `3000` or `postgres` wherever it appears would ruin a transcript and protect nothing. */
export function couldBeSecret(value: string): boolean {
  if (/^(~|\.{0,2})\/[\w./-]*$/.test(value) && !/[A-Z].*\d|\d.*[A-Z]/.test(value)) return false;
  if (/^\$[{(]?\w+[})]?$/.test(value)) return false;
  const plain = /^([a-z_-]+|[A-Z_-]+|[A-Z][a-z]+|\d+)$/.test(value);
  return value.length >= (plain ? 16 : 8);
}

export function secretValues(variables: Readonly<Record<string, string | undefined>>): string[] {
  return Object.entries(variables).flatMap(([name, value]) =>
    value && isSecretName(name) && couldBeSecret(value.trim()) ? [value.trim()] : [],
  );
}
