// `crewdeck setup` wrote this file, and `crewdeck setup --undo` removes it.
// It reports each session's state to Crewdeck, brings it news, and gives it Crewdeck's tools.
import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";

/** A tool, or a pattern for its input, and what holds for that. Of two rules that match, the later one holds. */
type Rule = [string, string];
type Rules = Record<string, string | Record<string, string>>;
type Report = "prompt" | "working" | "permission" | "quota" | "idle" | "end";

interface Config {
  mcp?: Record<string, unknown>;
  permission?: string | Rules;
  experimental?: object;
}

interface Message {
  id: string;
  agent?: string;
  model?: { providerID: string; modelID: string; variant?: string };
}

interface Event {
  type: string;
  properties: {
    id?: string;
    requestID?: string;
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
      get(request: object): Promise<{ data?: { parentID?: string; agent?: string } }>;
      promptAsync(request: object): Promise<unknown>;
    };
  };
}

interface Session {
  last?: Report;
  /** A wake goes on with the agent and the model of the last prompt, so a session that only plans still does. */
  prompt?: Message;
  /** The requests for a permission or an answer that still wait. */
  asking: Set<string | undefined>;
  listener?: AbortController;
}

const setup: { program: string; dataDir: string; allowsTools: boolean } = JSON.parse("SETUP");
const HAS_NEWS = 2;

/** Returns the user's rules for a tool's input, with what their rule for all tools says. */
function ownRules(all: Rules, tool: string): Rule[] {
  const matching = Object.entries(all).filter(([key]) => key === tool || key === "*");
  return matching.flatMap(([, own]) => Object.entries(typeof own === "string" ? { "*": own } : own));
}

/** Lets these tools and patterns pass where OpenCode would ask. What the user denies stays denied. */
function addRules(all: Rules, allow: Rule[], deny: Rule[]): Rules {
  const added = new Map(Object.entries(all));
  for (const tool of new Set([...allow, ...deny].map(([tool]) => tool))) {
    const own = ownRules(all, tool);
    const firstDenial = own.findIndex(([, action]) => action === "deny");
    const denials = firstDenial < 0 ? [] : own.slice(firstDenial).filter(([, action]) => action !== "ask");
    const ours = (rules: Rule[], action: string): Rule[] =>
      rules.filter(([other]) => other === tool).map(([, pattern]) => [pattern, action]);
    const rules = new Map<string, string>();
    for (const rule of [...own, ...ours(allow, "allow"), ...denials, ...ours(deny, "deny")])
      setLast(rules, ...rule);
    setLast(added, tool, Object.fromEntries(rules));
    const isCovered = (key: string): boolean => tool.endsWith("*") && key.startsWith(tool.slice(0, -1));
    for (const [key, action] of Object.entries(all))
      if (isCovered(key) && action === "deny") setLast(added, key, action);
  }
  return Object.fromEntries(added);
}

function setLast<Value>(map: Map<string, Value>, key: string, value: Value): void {
  map.delete(key);
  map.set(key, value);
}

function configure(config: Config): void {
  const command = [setup.program, "mcp", "--agent", "opencode", "--data-dir", setup.dataDir];
  // It gives up on a tool after a minute, and a spawn may have to fetch first.
  config.mcp = { crewdeck: { type: "local", command, timeout: 600_000 }, ...config.mcp };
  let rules: Rules =
    typeof config.permission === "string" ? { "*": config.permission } : { ...config.permission };
  if (setup.allowsTools) rules = addRules(rules, [["crewdeck_*", "*"]], []);
  if (process.env.CREWDECK_OPENCODE_RULES) {
    const worker: { allow: Rule[]; deny: Rule[] } = JSON.parse(process.env.CREWDECK_OPENCODE_RULES);
    for (const tool of ["bash", "edit"]) {
      const own = ownRules(rules, tool);
      if (!own.some(([pattern]) => pattern === "*")) rules[tool] = Object.fromEntries([["*", "ask"], ...own]);
    }
    rules = addRules(rules, worker.allow, worker.deny);
    // A worker that is refused one call can often do without it.
    config.experimental = { continue_loop_on_deny: true, ...config.experimental };
  }
  config.permission = rules;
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

  function sessionOf(id: string): Session {
    const session = sessions.get(id) ?? { asking: new Set() };
    sessions.set(id, session);
    return session;
  }

  /** Returns the news that Crewdeck has for a prompt. */
  async function report(id: string, what: Report): Promise<string | undefined> {
    const session = sessionOf(id);
    session.last = what;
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
      // Crewdeck sends news again that never reaches the transcript.
      wake(id, news.trim(), session.prompt).catch(() => {});
      listen(id, session);
    });
  }

  async function wake(id: string, text: string, last: Message | undefined): Promise<void> {
    const agent = last?.agent ?? (await client.session.get({ path: { id } })).data?.agent;
    const body = {
      agent,
      model: last?.model,
      variant: last?.model?.variant,
      parts: [{ type: "text", text }],
    };
    await client.session.promptAsync({ path: { id }, body });
  }

  async function follow(event: Event, id: string): Promise<void> {
    const root = await rootOf(id);
    const { last, asking } = sessionOf(root);
    const what = reportOf(event, last);
    // A subagent can make its session wait, but it does not end its turn.
    if (root !== id && (what === "idle" || what === "end")) return;
    if (what === "permission") asking.add(event.properties.id);
    if (what === "idle") asking.clear();
    asking.delete(event.properties.requestID);
    if (!what || what === last || (what === "working" && asking.size > 0)) return;
    await report(root, what);
  }

  void inTurn(async () => dropPlaceholderIfInTheWay());
  return {
    async config(config: Config): Promise<void> {
      configure(config);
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
        const session = sessionOf(sessionID);
        session.prompt = message;
        const news = await report(sessionID, "prompt");
        if (session.asking.size > 0) await report(sessionID, "permission");
        return news;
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
