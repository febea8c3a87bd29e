import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../support/sandbox.js";
import { team, textUnder } from "../support/team.js";

// Made up, and put together here so that no scanner takes this file for a leak.
const SECRETS = {
  environment: "e7Kq-tamarind-4471-vX",
  envFile: "d9Lw/quince+8826=",
  pasted: ["ghp", "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8"].join("_"),
  keyBody: "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7made1up2key3",
  urlPassword: "Tr0ub4dor-medlar-93",
  streamed: ["xoxb", "204817365012", "9918273645501", "Zk3mQ8vLp2Xw7Rt5Yb1Nc6Hd"].join("-"),
};
const KEY_BLOCK = [
  "-----BEGIN",
  `PRIVATE KEY-----\n${SECRETS.keyBody}\n${SECRETS.keyBody}\n-----END`,
  "PRIVATE KEY-----",
].join(" ");
const ORDINARY = [
  "const token = await fetchToken(process.env.API_KEY);",
  "9fceb02d0ae598e95dc970b74767f19372d61af8",
  "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
  "123e4567-e89b-12d3-a456-426614174000",
  "sha512-XI5MPzVNApjAyhQzphX8BkmKsKUxD4LdyK24iZeQGinBN9yTQT3bFlCBy",
  "postgres://postgres:postgres@localhost:3000/app",
];

test.each([
  ["a local path", false],
  ["HTTP", true],
])(
  "over %s, no planted secret reaches the remote or a report, and ordinary text is unchanged",
  async (_name, http) => {
    const replies = [
      call("bash", {
        command: 'echo "$DEPLOY_TOKEN"; cat .env key.pem notes.txt; cp .env copy.txt; cp key.pem copy.pem',
      }),
      {
        reasoning: `it is ${SECRETS.environment}`,
        text: `Use ${SECRETS.streamed} or ${SECRETS.envFile}\n${KEY_BLOCK}\n`,
        pieceSize: 5,
        delayMs: 1,
      },
    ];
    const { box, remote, clones } = await team({ replies, http, env: { DEPLOY_TOKEN: SECRETS.environment } });
    const [a, b] = clones;
    a.write(".env", `SESSION_SECRET=${SECRETS.envFile}\nPORT=3000\n`);
    a.write("key.pem", `${KEY_BLOCK}\n`);
    a.write("notes.txt", `${ORDINARY.join("\n")}\n`);
    const id = await a.say(
      `${SECRETS.pasted} is the key for https://app:${SECRETS.urlPassword}@db.example.com/`,
    );
    await a.ok("chat", "-s", id, `!!echo ${SECRETS.pasted}; cat .env`);
    await a.sync(id, "--code");
    await b.sync();
    const site = join(box.base, "site");
    expect((await b.skein("report", "-o", site)).status).toBe(0);
    expect((await a.skein("report", id, "-o", join(site, "one.html"))).status).toBe(0);

    for (const text of [remote.allObjects(), textUnder(site)]) {
      expect(text).toContain("db.example.com");
      // A secret that was masked only in part would leave its start or its end.
      for (const [name, secret] of Object.entries(SECRETS))
        expect(
          [secret.slice(0, 12), secret.slice(-12)].filter((part) => text.includes(part)),
          name,
        ).toEqual([]);
    }
    expect(remote.allObjects()).toContain(ORDINARY.join("\n"));
  },
);
