// The real agent CLIs, from npm, with a stand-in for their model on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { binary, type Json } from "./deck.ts";

const modules = resolve(import.meta.dirname, "../../node_modules");
const usage: Json = { input_tokens: 10, output_tokens: 2, total_tokens: 12 };

function codexReply(id: string, answer: string): Json[] {
  const content = [{ type: "output_text", text: answer }];
  const item = { type: "message", id: `msg_${id}`, role: "assistant", phase: "final_answer", content };
  return [
    { type: "response.created", response: { id } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id, usage } },
  ];
}

function claudeReply(id: string, answer: string): Json[] {
  const message = {
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model: "standin",
    content: [],
    usage,
  };
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: answer } },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

export interface Ran {
  code: number | null;
  stdout: string;
  stderr: string;
}

export class Agents {
  /** The body of each request that the model got. */
  readonly requests: string[] = [];
  answer = "Done.";
  private env: NodeJS.ProcessEnv = {};
  private readonly model: Server = createServer(async (request, response) => {
    const body = await text(request);
    const reply = { "/v1/responses": codexReply, "/v1/messages": claudeReply }[
      request.url?.split("?")[0] ?? ""
    ];
    if (!reply || request.method !== "POST") return response.writeHead(404).end();
    const events = reply(`r${this.requests.push(body)}`, this.answer);
    response.writeHead(200, { "content-type": "text/event-stream" });
    return response.end(
      events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""),
    );
  });

  /** Sets both agents up in this home folder, with nothing from the user's environment but the PATH. */
  async start(home: string): Promise<void> {
    await once(this.model.listen(0, "127.0.0.1"), "listening");
    const url = `http://127.0.0.1:${(this.model.address() as AddressInfo).port}`;
    const [bin, codex] = [join(home, "bin"), join(home, ".codex")];
    for (const folder of [bin, codex]) mkdirSync(folder);
    // These launchers find the native binary with no install script.
    const launchers = {
      codex: "@openai/codex/bin/codex.js",
      claude: "@anthropic-ai/claude-code/cli-wrapper.cjs",
    };
    for (const [name, launcher] of Object.entries(launchers)) {
      const script = `#!/bin/sh\nexec "${process.execPath}" "${join(modules, launcher)}" "$@"\n`;
      writeFileSync(join(bin, name), script, { mode: 0o755 });
    }
    const config = [
      'model = "gpt-5.5"\nmodel_provider = "standin"\napproval_policy = "never"',
      "check_for_update_on_startup = false\n[analytics]\nenabled = false\n[features]\nplugins = false",
      `[model_providers.standin]\nname = "standin"\nbase_url = "${url}/v1"\nwire_api = "responses"\nenv_key = "MODEL_KEY"`,
    ];
    writeFileSync(join(codex, "config.toml"), config.join("\n"));
    this.env = {
      PATH: `${bin}:${process.env.PATH}`,
      HOME: home,
      GIT_CONFIG_NOSYSTEM: "1",
      MODEL_KEY: "dummy",
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "dummy",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    };
  }

  stop(): void {
    this.model.closeAllConnections();
    this.model.close();
  }

  /** Runs `crewdeck`, `claude` or `codex` to its end. */
  async run(cwd: string, program: string, ...args: string[]): Promise<Ran> {
    const command = program === "crewdeck" ? binary(program) : program;
    const child = spawn(command, args, { cwd, env: this.env, stdio: ["ignore", "pipe", "pipe"] });
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    return { code: child.exitCode, stdout, stderr };
  }

  /** Whether the model's last request held this text. */
  lastGot(words: string): boolean {
    return this.requests.at(-1)?.includes(JSON.stringify(words).slice(1, -1)) ?? false;
  }
}
