// An interactive agent in a tmux server of its own, used as a person would.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { Agents } from "./agents.ts";
import type { Agent } from "./model.ts";

// Codex draws its input box before it has loaded, and names the model only after.
const READY: Record<Agent, RegExp> = {
  claude: /^❯.*\n─+\n.* mode on/m,
  codex: /GPT-5\.5 .*·/i,
  copilot: /\/ commands/,
  opencode: /Ask anything/,
};
const PATIENCE = 30_000;

function alive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

export class Terminal {
  // Not in the home folder, since a socket's path must be short.
  private readonly folder = mkdtempSync(join(tmpdir(), "tmux-"));
  private readonly env: NodeJS.ProcessEnv;
  private readonly agent: Agent;
  private pid = 0;

  private constructor(env: NodeJS.ProcessEnv, agent: Agent) {
    this.agent = agent;
    this.env = { ...env, LANG: "C.UTF-8" };
  }

  /** Starts the agent in this folder, and waits for its input box. Codex's hooks must be trusted first. */
  static async open(agents: Agents, cwd: string, agent: Agent, ...args: string[]): Promise<Terminal> {
    agents.trustFolder(cwd);
    const terminal = new Terminal(agents.env, agent);
    const session = ["new-session", "-d", "-x", "200", "-y", "50", "-c", cwd, "-P", "-F", "#{pane_pid}"];
    try {
      // tmux gives a command of one word to a shell, whose startup files could change the PATH.
      terminal.pid = Number(await terminal.tmux(...session, "env", agent, ...args));
      await terminal.waitFor(READY[agent]);
    } catch (error) {
      await terminal.close();
      throw error;
    }
    return terminal;
  }

  /** Types a prompt or a command, and sends it. */
  async type(prompt: string): Promise<void> {
    await this.tmux("set-buffer", "--", prompt.replace(/;$/, "\\;"));
    await this.tmux("paste-buffer", "-p");
    // An Enter that comes with the text would count as part of it.
    await this.waitFor(prompt);
    await sleep(400);
    await this.press("Enter");
  }

  /** Presses a key, by tmux's name for it: `Enter`, `Escape`, `C-c`. */
  async press(key: string): Promise<void> {
    await this.tmux("send-keys", key);
  }

  /** Closes a dialog. An agent records that before it redraws, and the dialog would take what is typed meanwhile. */
  async dismiss(dialog: RegExp): Promise<void> {
    await this.waitFor(dialog);
    await this.press("Escape");
    await this.waitUntil(`closed ${dialog}`, (screen) => !dialog.test(screen));
  }

  /** Stops the turn that is under way. */
  async interrupt(): Promise<void> {
    await this.press("Escape");
    if (this.agent === "claude" || this.agent === "codex") return;
    await this.waitFor(/esc again/i);
    await this.press("Escape");
    if (this.agent === "copilot") await this.clearInputAfter(/^❯ \S.*\n─+/m);
  }

  /** Takes the last prompt back in Copilot or OpenCode, which both put it into the input box again. With `more`, it sends both. */
  async undo(more?: string): Promise<void> {
    await this.type("/undo");
    for (const dialog of this.agent === "copilot"
      ? ["Rewind to a previous point", "Conversation only"]
      : []) {
      await this.waitFor(dialog);
      await this.press("Enter");
    }
    const undone = /Rewound the conversation|message reverted/;
    if (!more) return this.clearInputAfter(undone);
    await this.waitFor(undone);
    await sleep(400);
    await this.type(more);
  }

  async rename(name: string): Promise<void> {
    if (this.agent !== "opencode") return this.type(`/rename ${name}`);
    await this.type("/rename");
    await this.clearInputAfter(/Rename Session/i);
    await this.type(name);
  }

  private async clearInputAfter(sign: RegExp): Promise<void> {
    await this.waitFor(sign);
    await sleep(400);
    await this.press("C-u");
  }

  /** Ends the agent with no chance to fire a hook. */
  kill(): void {
    // Group 0 would be the test's own.
    if (!this.pid) throw new Error("The terminal is closed");
    process.kill(-this.pid, "SIGKILL");
  }

  screen(): Promise<string> {
    return this.tmux("capture-pane", "-p");
  }

  waitFor(wanted: string | RegExp): Promise<void> {
    return this.waitUntil(`showed ${wanted}`, (screen) =>
      typeof wanted === "string" ? screen.includes(wanted) : wanted.test(screen),
    );
  }

  private async waitUntil(event: string, hasHappened: (screen: string) => boolean): Promise<void> {
    for (const end = Date.now() + PATIENCE; ; await sleep(100)) {
      const screen = await this.screen();
      if (hasHappened(screen)) return;
      if (Date.now() > end) throw new Error(`The terminal never ${event}:\n${screen}`);
    }
  }

  /** Closes the window, and waits for the agent, which writes to its home folder as it ends. */
  async close(): Promise<void> {
    // The server is gone already if the agent has quit.
    await this.tmux("kill-server").catch(() => {});
    for (const end = Date.now() + PATIENCE; this.pid && alive(-this.pid); await sleep(50)) {
      if (Date.now() > end) throw new Error("The agent outlived its terminal");
    }
    this.pid = 0;
    rmSync(this.folder, { recursive: true, force: true });
  }

  private async tmux(...args: string[]): Promise<string> {
    const server = ["-S", join(this.folder, "socket"), "-f", "/dev/null"];
    return (await promisify(execFile)("tmux", [...server, ...args], { env: this.env })).stdout;
  }
}
