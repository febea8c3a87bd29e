import { expect, test } from "vitest";
import { fitsAddress, serverBan } from "../../../src/model/extensions/allow-lists.js";

test.each([
  ["https://Mcp.Example.com/*", "https://mcp.example.com./api", true],
  ["https://mcp.example.com", "https://mcp.example.com/any/path", true],
  ["*://*.example.com/*", "http://a.example.com/", true],
  ["http://localhost:*/*", "http://localhost:9000/mcp", true],
  ["https://*.example.com/*", "https://other.invalid/a.example.com/", false],
  ["https://mcp.example.com/*", "https://mcp.example.com@other.invalid/", false],
  ["https://mcp.example.com/a", "https://mcp.example.com/A", false],
])("%s fits %s: %s", (pattern, address, fits) => expect(fitsAddress(pattern, address)).toBe(fits));

test.each([
  [undefined, [], false],
  [[], [], true],
  [[{ serverName: "db" }], [], false],
  [[{ serverName: "db" }, { serverCommand: ["npx", "other"] }], [], true],
  [[{ serverCommand: ["npx", "db"] }], [], false],
  [[{ serverName: "db" }], [{ serverCommand: ["npx", "db"] }], true],
])("with %j allowed and %j denied, a server is banned: %s", (allowed, denied, isBanned) => {
  const server = { name: "db", type: "stdio", command: "npx", args: ["db"] };
  expect(serverBan(server, { allowed, denied }, String) !== undefined).toBe(isBanned);
});
