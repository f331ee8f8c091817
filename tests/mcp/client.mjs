// Every tool of `mu mcp`, through the official client. Run it with tests/mcp/run.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import test from "node:test";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

async function connect(t, args = ["-w", "auth"]) {
  const home = fs.mkdtempDisposableSync(path.join(os.tmpdir(), "mu-mcp-"));
  const env = { HOME: home.path, TMUX_TMPDIR: home.path, MU_STATE_DIR: path.join(home.path, "state") };
  const client = new Client({ name: "test", version: "0" });
  await client.connect(new StdioClientTransport({ command: process.env.MU, args: ["mcp", ...args], env, cwd: home.path }));
  t.after(() => client.close().then(home.remove));
  const called = new Set();
  const text = async (name, args = {}, isError = false) => {
    const result = await client.callTool({ name, arguments: args });
    assert.equal(result.isError, isError, JSON.stringify(result));
    called.add(name);
    return result.content[0].text;
  };
  return { client, called, text, json: async (name, args) => JSON.parse(await text(name, args)) };
}

test("every listed tool does its job", async (t) => {
  const { client, called, text, json } = await connect(t);
  const odd = "--help $(touch x) \\n 'q' 日本\n-";
  await json("add", { title: "--design", id: "design", impact: 80, effortDays: 0.5, note: odd });
  assert.deepEqual((await json("add", { title: "Build it", blockedBy: ["design"] })).blockers, ["design"]);
  assert.deepEqual((await json("next", { limit: 5 })).items.map((task) => task.title), ["--design"]);
  assert.equal((await json("claim")).taskName, "design");
  await json("note", { id: "design", text: "-" });
  assert.deepEqual((await json("show", { id: "design" })).notes.map((note) => note.content), [odd, "-"]);
  assert.deepEqual((await json("close", { id: "design", evidence: "It passes" })).unblocked, ["build_it"]);
  assert.equal((await json("claim", { id: "build_it" })).status, "IN_PROGRESS");
  const { id } = await json("send", { to: "human", text: odd, subject: "-s", artifact: "a b" });
  await json("send", { to: "human", text: "Again", reply: id });
  assert.match(await text("state"), /wrote to you[^]*build_it/);
  assert.deepEqual((await json("thread", { id })).items.map((message) => message.text), [odd, "Again"]);
  assert.deepEqual((await json("ack", { id })).acked, [id]);
  assert.equal((await json("inbox", { unacked: true })).count, 1);
  assert.equal((await json("ack", { all: true })).acked.length, 1);
  assert.deepEqual(new Set((await client.listTools()).tools.map((tool) => tool.name)), called);
});

test("bad arguments give a tool error, and the server goes on", async (t) => {
  const { client, text, json } = await connect(t);
  await json("add", { title: "Design" });
  for (const [name, args, cause] of [
    ["show", {}, /id is missing/],
    ["show", { id: 7 }, /id: 7 is not of the type string/],
    ["show", { id: "--help" }, /TaskNotFoundError/],
    ["show", { id: "a\0b" }, /nul/i],
    ["add", { title: "x", impact: 101 }, /impact/],
    ["add", { title: "x", blockedBy: [1] }, /blockedBy/],
    ["note", { id: "design", text: "x".repeat(2 ** 20 + 1) }, /1 MiB/],
    ["close", { id: "design", as: "wontfix" }, /why/],
    ["send", { to: "nobody", text: "x" }, /RecipientNotFoundError.*human/],
    ["ack", { id: 1, verify: "true" }, /no argument "verify"/],
    ["ack", {}, /either id or all/],
    ["state", { workstream: "nonesuch" }, /nonesuch/],
  ]) {
    assert.match(await text(name, args, true), cause);
  }
  await assert.rejects(client.callTool({ name: "nonesuch" }), /no tool/);
  assert.equal((await json("next")).count, 1);
});

test("calls made at once each get their own task", async (t) => {
  const { json } = await connect(t, []);
  const many = (call) => Promise.all(Array.from({ length: 16 }, (_, number) => call(number)));
  await many((number) => json("add", { title: `Task ${number}`, workstream: "auth" }));
  const claims = await many(() => json("claim", { workstream: "auth" }));
  assert.equal(new Set(claims.map((claim) => claim.taskName)).size, 16);
});
