// A stand-in on loopback for the models of all agents. A script decides each reply.
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { Json } from "./deck.ts";

export const AGENTS = ["claude", "codex", "copilot", "opencode"] as const;
export type Agent = (typeof AGENTS)[number];

export interface Asked {
  agent: Agent;
  body: string;
  /** The text of all that follows the model's last message: prompts, hook context and tool results. */
  fresh: string;
  /** Whether a tool's result is part of that. */
  toolResult: boolean;
}

export type Reply =
  | { say: string }
  | { shell: string }
  | { create: string; text: string }
  | { subagent: string }
  | { mcp: string; args?: Json }
  | { status: 429 };
export type Script = (asked: Asked) => Reply | Promise<Reply>;
type Output = Exclude<Reply, { status: 429 }>;

/** A message, or a block of one, in either API. */
interface Part {
  type?: string;
  role?: string;
  text?: string;
  content?: string | Part[];
  output?: string | Part[];
}

interface Body {
  messages?: Part[];
  input?: Part[];
  tools?: unknown[];
  text?: { format?: unknown };
}

const SERVER = "mcp__crewdeck";
const usage: Json = { input_tokens: 10, output_tokens: 2, total_tokens: 12 };

function words(parts: string | Part[] = []): string {
  if (typeof parts === "string") return parts;
  return parts.map((part) => part.text ?? words(part.content ?? part.output)).join("\n");
}

function isToolResult({ type, content }: Part): boolean {
  if (type === "tool_result" || type?.endsWith("call_output")) return true;
  return Array.isArray(content) && content.some(isToolResult);
}

function codexItem(id: string, reply: Output): Json {
  if ("say" in reply) {
    const content = [{ type: "output_text", text: reply.say }];
    return { type: "message", id: `msg_${id}`, role: "assistant", phase: "final_answer", content };
  }
  const call = { type: "function_call", call_id: `call_${id}` };
  if ("subagent" in reply) throw new Error("No subagent of Codex is scripted");
  if ("create" in reply) {
    const input = `*** Begin Patch\n*** Add File: ${reply.create}\n+${reply.text}\n*** End Patch`;
    return { ...call, type: "custom_tool_call", name: "apply_patch", input };
  }
  if ("shell" in reply) {
    // Codex would otherwise hand a slow command back after ten seconds.
    const args = { cmd: reply.shell, login: false, yield_time_ms: 30_000 };
    return { ...call, name: "exec_command", arguments: JSON.stringify(args) };
  }
  return { ...call, namespace: SERVER, name: reply.mcp, arguments: JSON.stringify(reply.args ?? {}) };
}

function codexEvents(id: string, reply: Output): Json[] {
  return [
    { type: "response.created", response: { id } },
    { type: "response.output_item.done", item: codexItem(id, reply) },
    { type: "response.completed", response: { id, usage } },
  ];
}

/** The name and the input of the tool that this agent has for the reply. */
function toolCall(agent: Agent, reply: Exclude<Output, { say: string }>): [string, Json] {
  const description = "A step";
  if ("shell" in reply) {
    return agent === "claude"
      ? ["Bash", { command: reply.shell }]
      : ["bash", { command: reply.shell, description }];
  }
  if ("subagent" in reply) {
    const kind =
      agent === "copilot" ? { name: "helper", agent_type: "general-purpose" } : { subagent_type: "general" };
    return ["task", { ...kind, description, prompt: reply.subagent }];
  }
  if ("create" in reply) {
    if (agent === "claude") return ["Write", { file_path: reply.create, content: reply.text }];
    if (agent === "copilot") return ["create", { path: reply.create, file_text: reply.text }];
    return ["write", { filePath: reply.create, content: reply.text }];
  }
  const prefix = { claude: `${SERVER}__`, codex: "", copilot: "crewdeck-", opencode: "crewdeck_" }[agent];
  return [prefix + reply.mcp, reply.args ?? {}];
}

/** The empty block, and the delta that fills it. */
function anthropicBlock(agent: Agent, id: string, reply: Output): [Json, Json] {
  if ("say" in reply) {
    return [
      { type: "text", text: "" },
      { type: "text_delta", text: reply.say },
    ];
  }
  const [name, input] = toolCall(agent, reply);
  return [
    { type: "tool_use", id: `toolu_${id}`, name, input: {} },
    { type: "input_json_delta", partial_json: JSON.stringify(input) },
  ];
}

function anthropicEvents(agent: Agent, id: string, reply: Output, model: string): Json[] {
  const message = {
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model,
    content: [],
    usage,
  };
  const [block, delta] = anthropicBlock(agent, id, reply);
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "say" in reply ? "end_turn" : "tool_use" }, usage },
    { type: "message_stop" },
  ];
}

/** A spent quota, in the form that each agent does not retry. */
function refuse(agent: Agent, response: ServerResponse): void {
  const type = agent === "codex" ? "usage_limit_reached" : "rate_limit_error";
  response.writeHead(429, { "content-type": "application/json", "x-should-retry": "false" });
  response.end(JSON.stringify({ type: "error", error: { type, message: "The usage limit is reached." } }));
}

function agentOf({ url, headers }: IncomingMessage): Agent | undefined {
  const path = url?.split("?")[0];
  if (path !== "/v1/messages") return path === "/v1/responses" ? "codex" : undefined;
  if (headers["user-agent"]?.startsWith("opencode/")) return "opencode";
  return headers["user-agent"]?.startsWith("Anthropic/JS") ? "copilot" : "claude";
}

export class Model {
  /** The body of each request that the script got. */
  readonly requests: string[] = [];
  private replies = 0;
  private readonly script: Script;
  private readonly server: Server = createServer((request, response) => this.serve(request, response));

  constructor(script: Script) {
    this.script = script;
  }

  /** Listens, and gives its origin. */
  async start(): Promise<string> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  stop(): void {
    this.server.closeAllConnections();
    this.server.close();
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    // An agent that is killed may leave its request unfinished.
    const body = await text(request).catch(() => "");
    const agent = agentOf(request);
    if (!agent || !body) return void response.writeHead(404).end();
    const reply = await this.decide(agent, body);
    if ("status" in reply) return refuse(agent, response);
    const id = `r${++this.replies}`;
    const events =
      agent === "codex" ? codexEvents(id, reply) : anthropicEvents(agent, id, reply, JSON.parse(body).model);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  }

  private decide(agent: Agent, body: string): Reply | Promise<Reply> {
    const sent: Body = JSON.parse(body);
    // A side request, such as one for a title, offers no tools or asks for JSON.
    if (!sent.tools?.length || sent.text?.format)
      return { say: agent === "opencode" ? "A chat" : JSON.stringify({ title: "A chat" }) };
    this.requests.push(body);
    const parts = sent.messages ?? sent.input ?? [];
    const last = parts.findLastIndex(({ role, type }) => role === "assistant" || type?.endsWith("_call"));
    const fresh = parts.slice(last + 1);
    return this.script({ agent, body, fresh: words(fresh), toolResult: fresh.some(isToolResult) });
  }
}
