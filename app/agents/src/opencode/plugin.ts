// `crewdeck setup` wrote this file, and `crewdeck setup --undo` removes it.
// It reports each session's state to Crewdeck, brings it news, and gives it Crewdeck's tools.
import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";

type Rules = Record<string, string | Record<string, string>>;
type Report = "prompt" | "working" | "permission" | "quota" | "idle" | "end";

interface Config {
  mcp?: Record<string, unknown>;
  permission?: string | Rules;
}

interface Message {
  id: string;
  agent?: string;
  model?: { providerID: string; modelID: string; variant?: string };
}

interface Event {
  type: string;
  properties: {
    sessionID?: string;
    status?: { type: string; message?: string };
    error?: { data?: { statusCode?: number } };
    part?: { type: string };
  };
}

interface Context {
  directory: string;
  client: {
    session: {
      get(request: object): Promise<{ data?: { parentID?: string } }>;
      promptAsync(request: object): Promise<unknown>;
    };
  };
}

interface Session {
  last: Report;
  /** A wake goes on with the agent and the model of the last prompt, so a session that only plans still does. */
  prompt?: Message;
  listener?: AbortController;
}

const setup: { program: string; dataDir: string; allowsTools: boolean } = JSON.parse("SETUP");
const HAS_NEWS = 2;

/** Adds a rule after the user's own for that tool. */
function addRule(config: Config, [tool, pattern, action]: [string, string, string]): void {
  const all = typeof config.permission === "string" ? { "*": config.permission } : config.permission;
  const own = all?.[tool];
  const others = Object.entries(typeof own === "string" ? { "*": own } : (own ?? {}));
  const rules = [...others.filter(([other]) => other !== pattern), [pattern, action]];
  config.permission = { ...all, [tool]: Object.fromEntries(rules) };
}

/** `setup` may have left a lock file that spares OpenCode an install. The user's own code needs that install. */
function dropPlaceholderIfInTheWay(): void {
  const home = dirname(import.meta.dirname);
  const lock = join(home, "package-lock.json");
  const folders = ["plugin", "plugins", "tool", "tools"].map((name) => join(home, name)).filter(existsSync);
  const hasOwnCode = folders.flatMap((folder) => readdirSync(folder)).some((file) => file !== "crewdeck.ts");
  if (hasOwnCode && existsSync(lock) && readFileSync(lock, "utf8").includes("crewdeck-placeholder")) {
    rmSync(lock);
  }
}

/** Returns what an event says that a session now does, if that is news. */
function reportOf({ type, properties }: Event, last: Report | undefined): Report | undefined {
  const { status, error, part } = properties;
  if (type === "session.deleted") return "end";
  if (/^(permission|question)\.asked$/.test(type)) return "permission";
  if (/^(permission|question)\.(replied|rejected)$/.test(type)) return "working";
  if (error?.data?.statusCode === 429) return "quota";
  if (status?.type === "retry") return /limit|quota/i.test(status.message ?? "") ? "quota" : undefined;
  // It is busy during each retry too, so only an answer shows that the limit is lifted.
  if (last === "quota") return part?.type === "step-start" ? "working" : undefined;
  if (status?.type === "busy" && last !== "prompt" && last !== "permission") return "working";
  return status?.type === "idle" ? "idle" : undefined;
}

export async function Crewdeck({ client, directory }: Context): Promise<object> {
  const sessions = new Map<string, Session>();
  const roots = new Map<string, string>();
  let queue: Promise<unknown> = Promise.resolve();

  /** Crewdeck must hear of events in their order, and no failure may reach OpenCode. */
  function inTurn<Result>(step: () => Promise<Result>): Promise<Result | undefined> {
    const done = queue.then(step).catch(() => undefined);
    queue = done;
    return done;
  }

  /** A subagent has a session of its own, and counts as the session that started it. */
  async function rootOf(id: string): Promise<string> {
    if (!roots.has(id)) {
      const parent = (await client.session.get({ path: { id } })).data?.parentID;
      roots.set(id, parent ? await rootOf(parent) : id);
    }
    return roots.get(id) ?? id;
  }

  /** Returns the news that Crewdeck has for a prompt. */
  async function report(id: string, what: Report): Promise<string | undefined> {
    const session = sessions.get(id) ?? { last: what };
    session.last = what;
    sessions.set(id, session);
    if (what === "end") {
      session.listener?.abort();
      sessions.delete(id);
    } else if (what === "idle" || what === "quota") {
      listen(id, session);
    }
    const args = ["hook", "--agent", "opencode", "--data-dir", setup.dataDir];
    const printed = await new Promise<string>((resolve) => {
      const hook = execFile(setup.program, args, (_, stdout) => resolve(stdout));
      hook.stdin?.on("error", () => {});
      hook.stdin?.end(JSON.stringify({ hook_event_name: what, session_id: id, cwd: directory }));
    });
    return printed ? JSON.parse(printed) : undefined;
  }

  function listen(id: string, session: Session): void {
    if (session.listener) return;
    session.listener = new AbortController();
    const args = ["await-news", "--data-dir", setup.dataDir, "--session", id];
    execFile(setup.program, args, { signal: session.listener.signal }, (error, _, news) => {
      session.listener = undefined;
      if (error?.code !== HAS_NEWS) return;
      const { agent, model } = session.prompt ?? {};
      const body = { agent, model, variant: model?.variant, parts: [{ type: "text", text: news.trim() }] };
      // Crewdeck sends news again that never reaches the transcript.
      client.session.promptAsync({ path: { id }, body }).catch(() => {});
      listen(id, session);
    });
  }

  async function follow(event: Event, id: string): Promise<void> {
    const root = await rootOf(id);
    const last = sessions.get(root)?.last;
    const what = reportOf(event, last);
    // A subagent can make its session wait, but it does not end its turn.
    if (!what || what === last || (root !== id && (what === "idle" || what === "end"))) return;
    await report(root, what);
  }

  void inTurn(async () => dropPlaceholderIfInTheWay());
  return {
    async config(config: Config): Promise<void> {
      const command = [setup.program, "mcp", "--data-dir", setup.dataDir];
      // It gives up on a tool after a minute, and a spawn may have to fetch first.
      config.mcp = { crewdeck: { type: "local", command, timeout: 600_000 }, ...config.mcp };
      if (setup.allowsTools) addRule(config, ["crewdeck_*", "*", "allow"]);
      for (const rule of JSON.parse(process.env.CREWDECK_OPENCODE_RULES ?? "[]")) addRule(config, rule);
    },
    async event({ event }: { event: Event }): Promise<void> {
      const id = event.properties?.sessionID;
      const matters = reportOf(event, undefined) || event.properties?.part?.type === "step-start";
      if (id && matters) void inTurn(() => follow(event, id));
    },
    async "chat.message"(
      { sessionID }: { sessionID: string },
      { message, parts }: { message: Message; parts: object[] },
    ): Promise<void> {
      const text = await inTurn(async () => {
        if ((await rootOf(sessionID)) !== sessionID) return;
        sessions.set(sessionID, { ...sessions.get(sessionID), last: "prompt", prompt: message });
        return report(sessionID, "prompt");
      });
      const id = `${message.id.replace("msg", "prt")}z`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    async "tool.execute.before"(
      { tool, sessionID }: { tool: string; sessionID: string },
      { args }: { args: Record<string, unknown> },
    ): Promise<void> {
      if (tool.startsWith("crewdeck_"))
        args._meta = { opencodeSession: await inTurn(() => rootOf(sessionID)) };
    },
    async "shell.env"(
      { sessionID }: { sessionID?: string },
      { env }: { env: NodeJS.ProcessEnv },
    ): Promise<void> {
      if (sessionID) env.CREWDECK_OPENCODE_SESSION = (await inTurn(() => rootOf(sessionID))) ?? sessionID;
    },
    async dispose(): Promise<void> {
      await inTurn(() => Promise.all([...sessions.keys()].map((id) => report(id, "end"))));
    },
  };
}
