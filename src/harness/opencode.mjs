// mu's plugin for OpenCode. It only reports.
import { isTheAgent, tell, textOf, tool } from "./tell.mjs";

/** @typedef {import("./tell.mjs").Heard} Heard */

export async function Mu() {
  if (!isTheAgent()) return {};
  /** @type {Set<string>} Subagents' sessions, whose turns are not the agent's. */
  const children = new Set();
  /** @type {Map<string, Heard>} The dialogs that wait, oldest first. */
  const dialogs = new Map();
  /** @type {Heard} How the turn will have ended. */
  let ending = {};
  let isBusy = false;
  let reply = "";
  /** @type {string | undefined} That of the latest answer. */
  let model;

  /** @param {Heard} heard A dialog outranks whatever else is going on. */
  const report = (heard) => void tell("opencode", { ...heard, ...dialogs.values().next().value });

  /** @type {Record<string, (event: any) => void>} */
  const handlers = {
    "session.created": ({ info }) => void (info.parentID && children.add(info.id)),
    "message.updated": ({ info }) => void (info.role === "assistant" && (reply = info.id)),
    "message.part.updated": ({ part }) => void (part.type === "text" && part.messageID === reply && (ending.said = part.text)),
    "session.error": ({ error }) => {
      const detail = error?.data?.message ?? error?.name;
      ending = error?.name === "MessageAbortedError" ? { detail: "interrupted" } : { state: "error", detail };
      if (!isBusy) report({ state: "needs_input", ...ending });
    },
    "session.status": ({ status }) => {
      if (status.type === "retry") report({ state: "busy", detail: `retrying: ${status.message}` });
      if (isBusy === (status.type !== "idle")) return;
      isBusy = !isBusy;
      if (isBusy) ending = {};
      else dialogs.clear();
      report(isBusy ? { state: "busy" } : { state: "needs_input", ...ending });
    },
  };

  return {
    /** @param {{ sessionID: string }} input @param {{ parts: { type: string, text?: string }[] }} output */
    "chat.message": async ({ sessionID }, { parts }) => {
      if (!children.has(sessionID)) report({ state: "busy", prompt: textOf(parts), conversation: sessionID });
    },
    /** @param {{ tool: string }} input @param {{ args?: Record<string, unknown> }} output */
    "tool.execute.before": async (input, { args }) => {
      if (dialogs.size === 0) report({ state: "busy", detail: tool(input.tool, args) });
    },
    /** @param {{ event: { type: string, properties: any } }} input */
    event: async ({ event: { type, properties } }) => {
      // What a subagent uses counts too.
      if (type === "message.part.updated" && properties.part.type === "step-finish") {
        const { id, cost, tokens } = properties.part;
        const { input, output, reasoning, cache } = tokens;
        const counts = { input, output: output + reasoning, cacheRead: cache.read, cacheWrite: cache.write };
        void tell("opencode", { spent: { key: id, model, cost, tokens: counts } });
      }
      if (type === "message.updated") model = properties.info.modelID ?? model;
      if (type === "permission.asked" || type === "question.asked") {
        const answerable = type === "permission.asked";
        const detail = answerable ? tool(properties.permission, properties.metadata) : properties.questions?.[0]?.question;
        dialogs.set(properties.id, { state: "needs_permission", detail, answerable });
        if (dialogs.size === 1) report({});
      } else if (dialogs.delete(properties?.requestID)) {
        if (isBusy) report({ state: "busy" });
      } else if (!children.has(properties?.sessionID ?? properties?.info?.sessionID ?? properties?.part?.sessionID)) {
        handlers[type]?.(properties);
      }
    },
  };
}
