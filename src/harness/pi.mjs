// mu's extension for pi 1.x. It reports pi's state, and takes requests on a socket: one line of JSON
// each way on each connection, as harness/socket.rs describes.
import fs from "node:fs";
import net from "node:net";
import readline from "node:readline";
import { isTheAgent, tell, textOf, tool } from "./tell.mjs";

/**
 * @typedef {import("./tell.mjs").Heard} Heard
 * @typedef {{ answer: "done" | "queued" } | { answer: "later" | "no", why: string }} Answer
 * @typedef {{ pi?: any, context?: any, server?: net.Server, dialogs: number, renewed?: (started: boolean) => void }} Live
 */

/** @type {Live} pi loads its extensions anew for each session, and this outlasts them. */
const live = (/** @type {any} */ (globalThis)[Symbol.for("mu")] ??= { dialogs: 0 });
/** @type {Answer} */
const DONE = { answer: "done" };

/** @param {any} pi */
export default function (pi) {
  const socket = process.env.MU_PI_SOCKET;
  if (!socket || !isTheAgent()) return;
  const command = process.env.MU_PI_TOOLS;
  if (command) pi.registerMcpServer?.("mu", { command, args: ["mcp"], exposure: "direct" });
  /** @type {Heard} How the turn will have ended. */
  let ending = {};
  let running = "";

  /** @param {string} name @param {(event: any, context: any) => Heard | undefined} hear */
  const on = (name, hear) =>
    pi.on(name, (/** @type {any} */ event, /** @type {any} */ context) => {
      Object.assign(live, { pi, context });
      const heard = hear(event, context);
      if (heard) void tell("pi", heard);
    });

  on("session_start", (_, { sessionManager }) => {
    live.server ??= listen(socket);
    live.dialogs = 0;
    return { state: "needs_input", conversation: sessionManager.getSessionId(), journal: sessionManager.getSessionFile() };
  });
  on("agent_start", () => ((ending = {}), { state: "busy" }));
  on("tool_execution_start", ({ toolName, args }) => ((running = tool(toolName, args)), live.dialogs ? undefined : { state: "busy", detail: running }));
  on("ui_prompt_start", ({ kind, title }, context) => {
    live.dialogs += 1;
    return { state: "needs_permission", detail: (!context.isIdle() && running) || title, answerable: kind === "confirm" };
  });
  on("ui_prompt_end", (_, context) => {
    live.dialogs = Math.max(0, live.dialogs - 1);
    return live.dialogs ? undefined : { state: context.isIdle() ? "needs_input" : "busy" };
  });
  on("message_end", ({ message }) => {
    if (message.role === "user") return { state: "busy", prompt: textOf(message.content) };
    if (message.role !== "assistant") return undefined;
    ending = message.stopReason === "error" ? { state: "error", detail: message.errorMessage } : { said: textOf(message.content) };
    return undefined;
  });
  // agent_end also fires between retries.
  on("agent_settled", ({ aborted }, { ui }) => {
    running = "";
    if (!aborted) return { state: "needs_input", ...ending };
    // pi puts what it had queued into the editor, where mu's prompts would join a person's draft.
    const marked = /\[mu [0-9a-f]{16}\] .*? \[\/mu\]\n*/gs;
    const returned = ui.getEditorText().match(marked)?.join("");
    if (returned) ui.setEditorText(ui.getEditorText().replace(marked, ""));
    return { state: "needs_input", detail: "interrupted", returned };
  });
  pi.on("session_shutdown", (/** @type {{ reason: string }} */ { reason }) => {
    live.context = undefined;
    if (reason === "quit") live.server?.close();
  });
  // Only a command's handler can start a session.
  pi.registerCommand("mu-new", {
    description: "Start a new session for mu",
    handler: async (/** @type {string} */ _, /** @type {any} */ context) => {
      const { cancelled } = await context.newSession().catch(() => ({ cancelled: true }));
      live.renewed?.(!cancelled);
    },
  });
}

/** @param {string} socket */
function listen(socket) {
  fs.rmSync(socket, { force: true });
  const server = net.createServer((peer) => {
    peer.on("error", () => {});
    readline.createInterface({ input: peer }).once("line", (line) => {
      // After an exception nobody knows what was done, and hanging up says just that.
      serve(line).then((answer) => peer.end(`${JSON.stringify(answer)}\n`), () => peer.destroy());
    });
  });
  return server.on("error", () => {}).listen(socket).unref();
}

/** @param {string} line @returns {Promise<Answer>} */
async function serve(line) {
  const { op, text } = JSON.parse(line);
  if (!live.context) return { answer: "later", why: "pi is changing its session" };
  if (op === "abort") return (void live.context.abort(), DONE);
  if (op === "steer" && !live.context.isIdle()) return (live.pi.sendUserMessage(text, { deliverAs: "steer" }), { answer: "queued" });
  if (live.dialogs || !live.context.isIdle()) return { answer: "later", why: "pi is busy" };
  if (op === "compact") {
    return new Promise((settle) => {
      const onError = (/** @type {Error} */ error) => settle({ answer: "no", why: error.message });
      live.context.compact({ customInstructions: text || undefined, onComplete: () => settle(DONE), onError });
    });
  }
  if (op === "new" || op === "fresh") {
    const started = new Promise((settle) => (live.renewed = settle));
    live.pi.sendUserMessage("/mu-new", { expandPromptTemplates: true });
    if (!(await started)) return { answer: "no", why: "pi did not start a new session" };
  }
  // As a follow-up it is not lost if a turn has begun meanwhile.
  if (op !== "new") live.pi.sendUserMessage(text, { deliverAs: "followUp" });
  return DONE;
}
