// Written by `git stdd init --opencode`. It passes OpenCode's events to `git stdd agent-hook opencode`.

import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";

/**
 * The parts of OpenCode's interface that are used here.
 * @typedef {{ type: string, text?: string, [key: string]: unknown }} Part
 * @typedef {{ id: string, agent?: string, model?: object }} Message
 * @typedef {{ tool: string, sessionID: string, callID: string }} Call
 * @typedef {{ type: string, properties: { sessionID: string, info?: { id: string, parentID?: string } } }} Event
 * @typedef {(request: object) => Promise<unknown>} Request
 * @typedef {{ session: { promptAsync: Request }, tui: { showToast: Request } }} Client
 *
 * @typedef {{ remark?: string, notice?: string, refusal?: string }} Answer
 * @typedef {{ parent?: string, hasStarted?: boolean, prompt?: Message, lastText?: string }} Session
 */

const COMMAND = "@COMMAND@";
const UNGUARDED =
  "git-stdd was not found or is too old, so this agent is unguarded: " +
  "install git-stdd (see its README), then run `git stdd init` in this clone";
const MOST_REFUSALS = 3;
const TOOLS = new Set(["read", "grep", "glob", "list", "write", "edit", "multiedit", "apply_patch", "patch", "bash"]);

/**
 * Returns git-stdd's answer, or nothing if it gave none.
 * @param {string} cwd
 * @param {object} payload
 * @returns {Promise<Answer | undefined>}
 */
function run(cwd, payload) {
  return new Promise((resolve) => {
    const child = execFile("/bin/sh", ["-c", COMMAND], { cwd, timeout: 600_000 }, (_error, stdout) => {
      try {
        resolve(JSON.parse(stdout));
      } catch {
        resolve(undefined);
      }
    });
    // Without the program, nothing reads this.
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload));
  });
}

/** @param {{ client: Client, directory: string }} opencode */
export const GitStdd = async ({ client, directory }) => {
  /** @type {Map<string, Session>} */
  const sessions = new Map();
  /** @type {Set<Promise<unknown>>} */
  const stops = new Set();
  let isClosing = false;

  /** @param {string} id */
  function session(id) {
    const known = sessions.get(id) ?? {};
    sessions.set(id, known);
    return known;
  }

  /** @param {string} message */
  function show(message) {
    if (isClosing) process.stderr.write(`${message}\n`);
    else client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
  }

  /**
   * A subagent has a session of its own, and its work is that of the session that began it.
   * @param {string} id
   * @returns {string}
   */
  function topOf(id) {
    const { parent } = session(id);
    return parent ? topOf(parent) : id;
  }

  /**
   * @param {string} event
   * @param {string} id
   * @param {object} [fields]
   */
  async function ask(event, id, fields) {
    const who = { session_id: topOf(id), agent_id: session(id).parent ? id : undefined };
    const answer = await run(directory, { hook_event_name: event, cwd: directory, ...who, ...fields });
    if (answer?.notice) show(answer.notice);
    return answer;
  }

  /**
   * @param {string} event
   * @param {Call} call
   * @param {unknown} input
   */
  async function askAbout(event, { tool, sessionID, callID }, input) {
    if (!TOOLS.has(tool)) return undefined;
    return ask(event, sessionID, { tool_name: tool, tool_input: input, tool_use_id: callID });
  }

  /**
   * Has a turn that ended examined, and sends the agent back if it is refused.
   * @param {string} id
   */
  async function stop(id) {
    const { parent, prompt, lastText } = session(id);
    if (!prompt) return;
    session(id).prompt = undefined;
    const askToStop = () => ask(parent ? "SubagentStop" : "Stop", id, { last_assistant_message: lastText });
    let answer = await askToStop();
    // `opencode run` closes as the turn ends, so nobody is left to send back. Insisting records the work as unproven.
    for (let again = 0; isClosing && answer?.refusal && again < MOST_REFUSALS; again++) answer = await askToStop();
    // The user may have sent another prompt meanwhile, and then the next stop examines this work too.
    if (!answer?.refusal || isClosing || parent || session(id).prompt) return;
    const parts = [{ type: "text", text: answer.refusal }];
    await client.session.promptAsync({ path: { id }, body: { agent: prompt.agent, model: prompt.model, parts } });
  }

  return {
    /** @type {(input: { sessionID: string }, output: { message: Message, parts: Part[] }) => Promise<void>} */
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const state = session(sessionID);
      state.prompt = message;
      if (state.parent) return;
      const remarks = [];
      if (!state.hasStarted) {
        state.hasStarted = true;
        const answer = await ask("SessionStart", sessionID);
        if (!answer) show(UNGUARDED);
        remarks.push(answer ? answer.remark : `Tell the user: ${UNGUARDED}`);
      }
      const prompt = parts.map((part) => part.text ?? "").join("\n");
      remarks.push((await ask("UserPromptSubmit", sessionID, { prompt }))?.remark);
      const text = remarks.filter(Boolean).join("\n");
      // Parts are ordered by their ids, and the user's own start with a lower letter.
      const id = `prt_x${randomUUID()}`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    /** @type {(call: Call, output: { args: unknown }) => Promise<void>} */
    "tool.execute.before": async (call, { args }) => {
      const answer = await askAbout("PreToolUse", call, args);
      if (answer?.refusal) throw new Error(answer.refusal);
    },

    /** @type {(call: Call & { args: unknown }, result: { output: string }) => Promise<void>} */
    "tool.execute.after": async (call, result) => {
      const answer = await askAbout("PostToolUse", call, call.args);
      if (answer?.remark) result.output += `\n\n${answer.remark}`;
    },

    /** @type {(input: { sessionID?: string }, output: { env: Record<string, string> }) => Promise<void>} */
    "shell.env": async ({ sessionID }, { env }) => {
      // In a team, a command takes the role of its own conversation.
      if (sessionID) env.OPENCODE_SESSION_ID = topOf(sessionID);
    },

    /** @type {(input: { sessionID: string }, output: { text: string }) => Promise<void>} */
    "experimental.text.complete": async ({ sessionID }, { text }) => {
      session(sessionID).lastText = text;
    },

    /** @type {(input: { event: Event }) => Promise<void>} */
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info) {
        session(properties.info.id).parent = properties.info.parentID;
      } else if (type === "session.error" && properties.sessionID) {
        // A turn that failed, or that the user cut short, is not sent back.
        session(properties.sessionID).prompt = undefined;
      } else if (type === "session.idle") {
        const stopping = stop(properties.sessionID).catch((error) => show(`git stdd: ${error}`));
        stops.add(stopping);
        await stopping;
        stops.delete(stopping);
      }
    },

    dispose: async () => {
      isClosing = true;
      await Promise.all(stops);
      const started = [...sessions].filter(([, state]) => state.hasStarted);
      await Promise.all(started.map(([id]) => ask("SessionEnd", id)));
    },
  };
};
