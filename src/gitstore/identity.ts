import { hostname, userInfo } from "node:os";

export interface Identity {
  name: string;
  email: string;
}

/** Who git would credit, or the login name where git has not been told. `settings` are from `git config -z`. */
export function identityFrom(settings: readonly string[]): Identity {
  const config = new Map(settings.map((item) => item.split("\n", 2) as [string, string]));
  const clean = (text: string | undefined) => text?.replace(/[<>\n]/g, "").trim();
  const { GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL } = process.env;
  return {
    name: clean(GIT_AUTHOR_NAME) || clean(config.get("user.name")) || loginName(),
    email: clean(GIT_AUTHOR_EMAIL) || clean(config.get("user.email")) || `${loginName()}@${hostname()}`,
  };
}

export function identityEnvironment({ name, email }: Identity): Record<string, string> {
  return {
    GIT_AUTHOR_NAME: name,
    GIT_AUTHOR_EMAIL: email,
    GIT_COMMITTER_NAME: name,
    GIT_COMMITTER_EMAIL: email,
  };
}

function loginName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no entry in the password file.
    return "skein";
  }
}
