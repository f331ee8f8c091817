// Shared by the adapters that run inside their CLI: passes events to `mu hook`, in order, without
// ever making the CLI wait or fail.
import { spawn } from "node:child_process";

/**
 * The fields of harness::Heard.
 * @typedef {object} Heard
 * @property {"busy" | "needs_input" | "needs_permission" | "error"} [state]
 * @property {string} [detail]
 * @property {boolean} [answerable]
 * @property {string} [prompt]
 * @property {string} [returned]
 * @property {string} [said]
 * @property {string} [conversation]
 * @property {string} [journal]
 * @property {{ key: string, model?: string, cost?: number, tokens: Record<string, number> }} [spent]
 */

let told = Promise.resolve();

/**
 * mu reads no half of a surrogate pair.
 * @param {string} _key
 * @param {unknown} value
 */
const wellFormed = (_key, value) => (typeof value === "string" ? value.toWellFormed() : value);

/**
 * @param {string} cli
 * @param {Heard} heard
 */
export function tell(cli, heard) {
  const run = () =>
    /** @type {Promise<void>} */ (
      new Promise((done) => {
        const hook = spawn(process.env.MU_BIN ?? "mu", ["hook", cli], { stdio: ["pipe", "ignore", "ignore"] });
        hook.on("error", () => done()).on("close", () => done());
        hook.stdin.on("error", () => {}).end(JSON.stringify(heard, wellFormed));
      })
    );
  told = told.then(run).catch(() => {});
  return told;
}

/**
 * As in "bash cargo test".
 * @param {string} name
 * @param {Record<string, unknown> | undefined} input
 */
export function tool(name, input) {
  const keys = ["command", "filePath", "filepath", "path", "url", "pattern"];
  return `${name} ${keys.map((key) => input?.[key]).find((value) => typeof value === "string") ?? ""}`;
}

/**
 * The text among the parts of a message.
 * @param {string | { type: string, text?: string }[] | undefined} parts
 */
export function textOf(parts) {
  return typeof parts === "string" ? parts : (parts ?? []).flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

/** Whether this is the agent's own CLI, and not another that the agent has started. */
export function isTheAgent() {
  const own = `${process.env.MU_AGENT_RUN}`;
  if (!process.env.MU_REPORTER?.startsWith(own)) process.env.MU_REPORTER = `${own} ${process.pid}`;
  return process.env.MU_REPORTER === `${own} ${process.pid}`;
}
