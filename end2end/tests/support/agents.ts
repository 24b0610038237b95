// The real agent CLIs, from npm, with a stand-in for their model on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { binary, type Json } from "./deck.ts";
import { type Agent, Model, type Script } from "./model.ts";

const modules = resolve(import.meta.dirname, "../../node_modules");

/** Changes a file of settings, which need not exist yet. */
function edit(path: string, change: (old: Json) => Json): void {
  const old: Json = existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, JSON.stringify({ ...old, ...change(old) }, null, 2));
}

interface HookList {
  data: { hooks: { key: string; currentHash: string }[] }[];
}

export interface Ran {
  code: number | null;
  stdout: string;
  stderr: string;
}

export class Agents {
  answer = "Done.";
  /** Decides each of the model's replies. */
  script: Script = () => ({ say: this.answer });
  /** All that the agents get. A server that starts agents needs it too. */
  env: NodeJS.ProcessEnv = {};
  private home = "";
  private readonly model = new Model((asked) => this.script(asked));
  /** The body of each request that the model got, side requests apart. */
  readonly requests: string[] = this.model.requests;

  /** Sets all agents up in this home folder, with nothing from the user's environment but the PATH. */
  async start(home: string): Promise<void> {
    this.home = home;
    const url = await this.model.start();
    const [bin, codex] = [join(home, "bin"), join(home, ".codex")];
    for (const folder of [bin, codex]) mkdirSync(folder);
    const platform = `${process.platform}-${process.arch}`;
    // No install script is run, so this does its work. For Claude Code, that is to put the native binary on the PATH.
    const commands = {
      codex: `"${process.execPath}" "${join(modules, "@openai/codex/bin/codex.js")}"`,
      claude: `"${join(modules, `@anthropic-ai/claude-code-${platform}/claude`)}"`,
    };
    for (const [name, command] of Object.entries(commands)) {
      writeFileSync(join(bin, name), `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 });
    }
    const processor = process.arch === "x64" ? "-baseline" : "";
    symlinkSync(join(modules, `@github/copilot-${platform}/copilot`), join(bin, "copilot"));
    symlinkSync(join(modules, `opencode-${platform}${processor}/bin/opencode`), join(bin, "opencode"));
    this.configureOpenCode({
      model: "anthropic/claude-sonnet-4-5",
      provider: { anthropic: { options: { baseURL: `${url}/v1`, apiKey: "dummy" } } },
    });
    const config = [
      'model = "gpt-5.5"\nmodel_provider = "standin"\napproval_policy = "never"',
      "check_for_update_on_startup = false\n[analytics]\nenabled = false\n[features]\nplugins = false",
      // The terminal UI would otherwise copy 400 MB and start a daemon, which only the test of that needs.
      "daemon_auto_start = false\ndaemon_updates = false",
      '[notice.model_migrations]\n"gpt-5.5" = "gpt-6-sol"',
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
      // Copilot unpacks 235 MB of its own code at its first start. Each of Playwright's workers has it do that once.
      COPILOT_PKG_CACHE_HOME: join(modules, `.cache/copilot-${process.env.TEST_PARALLEL_INDEX}`),
      COPILOT_OFFLINE: "true",
      COPILOT_AUTO_UPDATE: "false",
      COPILOT_MODEL: "claude-sonnet-4.5",
      COPILOT_PROVIDER_TYPE: "anthropic",
      COPILOT_PROVIDER_BASE_URL: url,
      COPILOT_PROVIDER_API_KEY: "dummy",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    };
  }

  stop(): void {
    this.model.stop();
  }

  /** Runs one turn of an agent with nobody at it, and checks that it ends well. */
  async ask(cwd: string, agent: Agent, prompt: string): Promise<void> {
    const headless = { claude: "-p", codex: "exec", copilot: "-p", opencode: "run" }[agent];
    // OpenCode would put quotes around an argument that has spaces.
    const ran = await this.run(
      cwd,
      agent,
      headless,
      ...(agent === "opencode" ? prompt.split(" ") : [prompt]),
    );
    if (ran.code !== 0) throw new Error(`${agent} ended with ${ran.code}: ${ran.stderr}`);
  }

  configureOpenCode(settings: Json): void {
    edit(join(this.home, ".config/opencode/opencode.json"), () => settings);
  }

  /** Runs `crewdeck` or an agent to its end. */
  async run(cwd: string, program: string, ...args: string[]): Promise<Ran> {
    const command = program === "crewdeck" ? binary(program) : program;
    const child = spawn(command, args, { cwd, env: this.env, stdio: ["ignore", "pipe", "pipe"] });
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    return { code: child.exitCode, stdout, stderr };
  }

  /** Answers the dialogs that each agent shows when it first opens in this folder. */
  trustFolder(cwd: string): void {
    edit(join(this.home, ".claude.json"), ({ projects }) => ({
      hasCompletedOnboarding: true,
      hasSeenAutoDefaultNudge: true,
      customApiKeyResponses: { approved: [this.env.ANTHROPIC_API_KEY], rejected: [] },
      projects: { ...(projects as Json), [cwd]: { hasTrustDialogAccepted: true } },
    }));
    edit(join(this.home, ".copilot/config.json"), () => ({ trustedFolders: [cwd] }));
    const [config, table] = [join(this.home, ".codex/config.toml"), `[projects.${JSON.stringify(cwd)}]`];
    if (readFileSync(config, "utf8").includes(table)) return;
    appendFileSync(config, `\n${table}\ntrust_level = "trusted"\n`);
  }

  /** Allows shell commands and Crewdeck's tools in the user's settings. Register the MCP server first. */
  async allowTools(): Promise<void> {
    // Auto mode, the terminal's default, would ask the model about each command.
    const permissions = { defaultMode: "default", allow: ["Bash", "mcp__crewdeck"] };
    edit(join(this.home, ".claude/settings.json"), () => ({ permissions }));
    await this.configureCodex("sandbox_mode", "workspace-write");
    if (readFileSync(join(this.home, ".codex/config.toml"), "utf8").includes("mcp_servers.crewdeck")) {
      await this.configureCodex("mcp_servers.crewdeck.default_tools_approval_mode", "approve");
    }
  }

  /** Trusts the hooks that Codex has now, as "Trust all" in its review dialog does. */
  async trustHooks(): Promise<void> {
    const { data } = await this.askCodex<HookList>("hooks/list", { cwds: [this.home] });
    const hooks = data.flatMap((folder) => folder.hooks);
    const state = hooks.map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]);
    await this.configureCodex("hooks.state", Object.fromEntries(state));
  }

  /** Sets a dotted key in Codex's config.toml. */
  async configureCodex(keyPath: string, value: unknown): Promise<void> {
    await this.askCodex("config/value/write", { keyPath, value, mergeStrategy: "upsert" });
  }

  private async askCodex<Result>(method: string, params: Json): Promise<Result> {
    const child = spawn("codex", ["app-server"], {
      cwd: this.home,
      env: this.env,
      stdio: ["pipe", "pipe", "ignore"],
    });
    const exited = once(child, "exit");
    const messages = [
      { id: 1, method: "initialize", params: { clientInfo: { name: "tests", version: "1" } } },
      { method: "initialized" },
      { id: 2, method, params },
    ];
    for (const message of messages) child.stdin.write(`${JSON.stringify(message)}\n`);
    try {
      for await (const line of createInterface({ input: child.stdout })) {
        const { id, result, error } = JSON.parse(line);
        if (error) throw new Error(`Codex refused ${method}: ${error.message}`);
        if (id === 2) return result;
      }
      throw new Error(`Codex ended before it answered ${method}`);
    } finally {
      child.stdin.end();
      await exited;
    }
  }

  /** Whether the model's last request held this text. */
  lastGot(words: string): boolean {
    return this.requests.at(-1)?.includes(JSON.stringify(words).slice(1, -1)) ?? false;
  }
}
