// Connects OpenCode to ckpt-issue: it passes events to the hook, and the hook's answers back.
import { execFile } from "node:child_process";

const PROGRAM = "ckpt-issue";

/**
 * @typedef {object} Session
 * @property {Map<string, object>} unsent What has changed since the hook last ran, by id.
 * @property {object} [limit] The model's limits.
 */

/** @type {import("@opencode-ai/plugin").Plugin} */
export const CkptIssue = async ({ client, directory }) => {
  // It may be installed both for the project and for the user.
  const loaded = Symbol.for(`ckpt-issue ${directory}`);
  if (globalThis[loaded]) return {};
  globalThis[loaded] = true;

  /** @type {Map<string, Session>} Without those of subagents. */
  const sessions = new Map();
  /** @type {Map<string, string>} For a subagent, the session that it works for. */
  const parents = new Map();
  /** @type {Set<string>} The ids of new sessions, and of messages that are summaries. */
  const [created, summaries] = [new Set(), new Set()];
  /** @type {Map<string, string>} The slash command that a session's next message stands for. */
  const commands = new Map();
  let queue = Promise.resolve("");

  /** @type {(input: object) => Promise<string>} Runs the hook, and gives its text for the model. */
  const run = (input) =>
    new Promise((resolve) => {
      const options = { timeout: 10_000, windowsHide: true };
      const hook = execFile(PROGRAM, ["hook", "opencode"], options, (error, output) => {
        // Someone who has the project but not the program is left in peace.
        const reply = error || !output.startsWith("{") ? {} : JSON.parse(output);
        const body = { message: reply.systemMessage, variant: "info" };
        if (body.message) client.tui.showToast({ body }).catch(() => {});
        resolve(reply.context ?? "");
      });
      hook.stdin?.on("error", () => {}).end(JSON.stringify(input));
    });

  /** @type {(id: string, event: string, more?: object) => Promise<string>} */
  const send = async (id, event, more) => {
    const session = sessions.get(id);
    if (!session) return "";
    const records = [...session.unsent.values()];
    session.unsent.clear();
    const input = { hook_event_name: event, session_id: id, cwd: directory, limit: session.limit };
    return (queue = queue.then(() => run({ ...input, records, ...more })).catch(() => ""));
  };

  /** @type {(id: string) => Promise<string>} No event marks a resume, so the first use does. */
  const start = async (id) => {
    if (sessions.has(id) || parents.has(id)) return "";
    const parent = (await client.session.get({ path: { id } })).data?.parentID;
    if (parent) parents.set(id, parents.get(parent) ?? parent);
    else sessions.set(id, { unsent: new Map() });
    return send(id, "session.start", { source: created.has(id) ? "new" : "resume" });
  };

  /** @type {(id: string, key: string, record: object) => void} */
  const keep = (id, key, record) => void sessions.get(id)?.unsent.set(key, record);

  return {
    event: async ({ event: { type, properties } }) => {
      const { sessionID, messageID, info, part } = properties;
      if (type === "session.created") created.add(info.id);
      if (type === "message.updated" && info.summary === true) summaries.add(info.id);
      if (type === "message.part.updated")
        keep(part.sessionID, part.id, { ...part, summary: summaries.has(part.messageID) });
      if (type === "message.removed") keep(sessionID, `-${messageID}`, { type, messageID });
      if (type === "session.idle") await send(sessionID, type);
    },
    "command.execute.before": async ({ sessionID, command, arguments: rest }) => {
      commands.set(sessionID, `/${command} ${rest}`);
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (parts.every((part) => part.metadata?.ckptIssue)) return;
      const opening = await start(sessionID);
      const command = commands.get(sessionID);
      commands.delete(sessionID);
      const typed = command ? [{ text: command }] : parts.filter((part) => part.type === "text");
      keep(sessionID, message.id, { type: "prompt", messageID: message.id, parts: typed });
      const text = opening + (await send(sessionID, "chat.message"));
      // Parts are shown in the order of their ids.
      const id = `${parts.at(-1).id}z`;
      const ours = { id, sessionID, messageID: message.id, type: "text", synthetic: true, text };
      if (text) parts.push(ours);
    },
    "chat.params": async ({ sessionID, agent, model }) => {
      const session = sessions.get(sessionID);
      if (session && agent !== "title" && agent !== "compaction") session.limit = model.limit;
    },
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = parents.get(sessionID) ?? sessionID;
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (!tool.startsWith("ckpt-issue_")) return;
      args.session = process.env.CKPT_ISSUE_SESSION || (parents.get(sessionID) ?? sessionID);
    },
    "tool.execute.after": async ({ sessionID }, result) => {
      const text = await send(sessionID, "tool.execute.after");
      if (text && result.content) result.content.push({ type: "text", text });
      else if (text) result.output += `\n\n${text}`;
    },
    "experimental.session.compacting": async ({ sessionID }) => {
      await start(sessionID);
      await send(sessionID, "session.compacting");
    },
    "experimental.compaction.autocontinue": async ({ sessionID, message }, { enabled }) => {
      // A message would make an agent go on that is meant to stop. Its next prompt restores then.
      if (!enabled) return;
      const { agent, model } = message;
      const text = await send(sessionID, "compaction.autocontinue");
      const parts = [{ type: "text", synthetic: true, metadata: { ckptIssue: true }, text }];
      const body = { noReply: true, agent, model, variant: model.variant, parts };
      if (text) await client.session.prompt({ path: { id: sessionID }, body });
    },
    dispose: async () => {
      await Promise.all([...sessions.keys()].map((id) => send(id, "dispose")));
      delete globalThis[loaded];
    },
  };
};
