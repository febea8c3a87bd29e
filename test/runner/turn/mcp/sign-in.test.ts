import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { runCalls } from "../../../support/tool-calls.js";

/** A server of the current specification behind OAuth, whose one tool repeats the token that it was called with. */
async function guardedServer() {
  const state = { issued: 0, access: "", refresh: "", challenge: "", clients: 0 };
  const mcp = createMcpHandler(() => {
    const server = new McpServer({ name: "guarded", version: "1" });
    server.registerTool("whoami", {}, () => ({
      content: [{ type: "text", text: `You are ${state.access}` }],
    }));
    return server;
  });
  const token = (form) => {
    const proof = createHash("sha256")
      .update(form.get("code_verifier") ?? "")
      .digest("base64url");
    if (proof !== state.challenge && form.get("refresh_token") !== state.refresh)
      return Response.json({ error: "invalid_grant" }, { status: 400 });
    state.issued++;
    Object.assign(state, {
      access: `pass-number-${state.issued}-of-some`,
      refresh: `renewal-number-${state.issued}`,
    });
    return Response.json({ access_token: state.access, refresh_token: state.refresh, token_type: "Bearer" });
  };
  const answer = ({ method, headers }, { pathname, searchParams: query, origin, href }, body) => {
    if (pathname === "/resource")
      return Response.json({ resource: `${origin}/mcp`, authorization_servers: [origin] });
    if (pathname === "/.well-known/oauth-authorization-server") {
      const endpoints = {
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        registration_endpoint: `${origin}/register`,
      };
      return Response.json({
        issuer: origin,
        ...endpoints,
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
      });
    }
    if (pathname === "/register")
      return Response.json({ ...JSON.parse(body), client_id: `client-${++state.clients}` }, { status: 201 });
    if (pathname === "/token") state.tokenAuth = headers.authorization;
    if (pathname === "/token") return token(new URLSearchParams(body));
    if (pathname === "/authorize") {
      state.challenge = query.get("code_challenge");
      return Response.redirect(`${query.get("redirect_uri")}?code=once&state=${query.get("state")}`);
    }
    if (state.access && headers.authorization === `Bearer ${state.access}`)
      return mcp.fetch(new Request(href, { method, headers, body: body || undefined }));
    return new Response("", {
      status: 401,
      headers: { "www-authenticate": `Bearer resource_metadata="${origin}/resource", scope="read"` },
    });
  };
  const http = createServer(async (request, response) => {
    const given = await answer(
      request,
      new URL(request.url, `http://${request.headers.host}`),
      await text(request),
    );
    response.writeHead(given.status, Object.fromEntries(given.headers));
    for await (const chunk of given.body ?? []) response.write(chunk);
    response.end();
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => http.close().closeAllConnections());
  return { state, url: `http://127.0.0.1:${http.address().port}/mcp` };
}

test("a sign-in is kept for the user alone, renewed, masked, and forgotten on request", async () => {
  const { state, url } = await guardedServer();
  const box = await sandbox({ env: { MCP_TIMEOUT: "60000" } });
  box.write(`${box.home}/.config/skein/mcp.json`, JSON.stringify({ mcpServers: { web: { url } } }));
  const needsSignIn = [{ state: "needs sign-in", problem: expect.stringContaining("skein mcp login web") }];
  expect(await box.json("mcp", "list")).toMatchObject(needsSignIn);
  expect(state.clients).toBe(0);

  const login = box.start(["mcp", "login", "web", "--no-browser"]);
  const page = new URL(await eventually(() => /^http\S+(?=\n)/m.exec(login.stderr)[0]));
  expect(page.searchParams.get("scope")).toBe("read");
  expect((await fetch(`${page.searchParams.get("redirect_uri")}?code=other&state=stale`)).status).toBe(400);
  await fetch(page);
  expect(await login.done).toMatchObject({ status: 0, stdout: "Signed in to web; it has 1 tool.\n" });
  const folder = `${box.home}/.local/state/skein/mcp-logins`;
  const modes = () => ["", ...readdirSync(folder)].map((name) => statSync(`${folder}/${name}`).mode & 0o777);
  expect(modes()).toEqual([0o700, 0o600]);

  state.access = "expired";
  const { results } = await runCalls(box, [["mcp__web__whoami", {}]]);
  expect([results[0], state.issued]).toEqual([expect.stringMatching(/^You are \[secret:/), 2]);
  expect(box.allObjects()).not.toContain("pass-number");

  expect(await box.json("mcp", "logout", "web")).toEqual({ name: "web", loggedOut: true });
  expect(modes()).toEqual([0o700]);
});

test("a client on file signs in without registering, and renews with its secret", async () => {
  const { state, url } = await guardedServer();
  const box = await sandbox({ env: { WEB_SECRET: "on-file-secret" } });
  const oauth = { clientId: "on-file", clientSecret: "${WEB_SECRET}", scopes: "read write" };
  box.write(
    `${box.home}/.claude.json`,
    JSON.stringify({ mcpServers: { web: { type: "http", url, oauth } } }),
  );
  const login = box.start(["mcp", "login", "web", "--no-browser"]);
  const page = new URL(await eventually(() => /^http\S+(?=\n)/m.exec(login.stderr)[0]));
  expect(Object.fromEntries(page.searchParams)).toMatchObject({ client_id: "on-file", scope: "read write" });
  await fetch(page);
  expect((await login.done).status).toBe(0);
  Object.assign(state, { access: "expired", tokenAuth: undefined });
  expect(await box.json("mcp", "list")).toMatchObject([{ state: "ready" }]);
  expect(state).toMatchObject({
    clients: 0,
    issued: 2,
    tokenAuth: `Basic ${btoa("on-file:on-file-secret")}`,
  });
});

test("a headersHelper's token is sent and masked, and a helper that fails is named", async () => {
  const { state, url } = await guardedServer();
  state.access = "web-pass-of-a-helper";
  const box = await sandbox({ env: { MCP_TIMEOUT: "60000" } });
  const headersHelper = `printf '{"Authorization": "Bearer %s-pass-of-a-helper"}' "$CLAUDE_CODE_MCP_SERVER_NAME"`;
  const mcpServers = { web: { url, headersHelper }, shut: { url, headersHelper: "exit 1" } };
  box.write(`${box.home}/.claude.json`, JSON.stringify({ mcpServers }));
  const { results, stderr } = await runCalls(box, [["mcp__web__whoami", {}]]);
  expect(results).toEqual([expect.stringMatching(/^You are \[secret:/)]);
  expect(stderr).toContain('shut did not start: its "headersHelper" failed');
  expect(box.allObjects()).not.toContain("pass-of-a-helper");
});
