// The real binary, with a new home folder, an empty environment and the GitHub stand-in.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

const target = process.env.CARGO_TARGET_DIR ?? resolve(import.meta.dirname, "../../../target");
export const binary = (name: string): string =>
  join(target, process.env.CREWDECK_BENCH ? "release" : "debug", name);

export type Json = Record<string, unknown>;

/** Starts a program, and waits for the first URL that it prints. */
async function start(name: string, args: string[], env: NodeJS.ProcessEnv): Promise<[ChildProcess, string]> {
  const child = spawn(binary(name), args, { env, cwd: env.HOME, stdio: ["pipe", "pipe", "ignore"] });
  for await (const line of createInterface({ input: child.stdout })) {
    const url = line.match(/http:\/\/\S+/);
    if (url) return [child, url[0]];
  }
  throw new Error(`${name} ended before it printed a URL`);
}

async function stop(child: ChildProcess | undefined, signal?: NodeJS.Signals): Promise<void> {
  if (child && child.exitCode === null && child.signalCode === null) {
    child.kill(signal);
    await once(child, "exit");
  }
}

export class Deck {
  readonly home: string = realpathSync(mkdtempSync(join(tmpdir(), "crewdeck-")));
  readonly shop: string = join(this.home, "shop");
  link = "";
  origin = "";
  private github = "";
  adminToken = "";
  private server?: ChildProcess;
  private standin?: ChildProcess;
  private readonly hosts: ChildProcess[] = [];
  readonly env: NodeJS.ProcessEnv = {
    PATH: process.env.PATH,
    HOME: this.home,
    USER: "dev-a",
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_ALLOW_PROTOCOL: "file:http",
    GH_TOKEN: "dummy-github-token",
  };

  /** Makes a store with an admin, and one clone of acme/shop, which has no worktrees yet. */
  prepare(): void {
    execFileSync("git", ["init", "--quiet", "--initial-branch=main", this.shop], { env: this.env });
    this.git("commit", "--quiet", "--allow-empty", "--message=First");
    this.git("remote", "add", "origin", "git@github.com:acme/shop.git");
    this.git("update-ref", "refs/remotes/origin/main", "HEAD");
    this.adminToken = this.token();
  }

  /** Serves a copy of a prepared deck. */
  async open(template: Deck): Promise<void> {
    [this.standin, this.github] = await start("github-standin", [], this.env);
    cpSync(template.home, this.home, { recursive: true });
    this.adminToken = template.adminToken;
    await this.serve();
  }

  /** On the same port as before, if it ran before. */
  async serve(...more: string[]): Promise<void> {
    const listen = this.origin ? new URL(this.origin).host : "127.0.0.1:0";
    const args = [
      "--repo",
      this.shop,
      "--listen",
      listen,
      "--github-api-url",
      this.github,
      ...(more.includes("--refresh-every") ? [] : ["--refresh-every", "2s"]),
    ];
    await this.launch(["serve", ...args, ...more]);
  }

  async launch(args: string[]): Promise<void> {
    [this.server, this.link] = await start("crewdeck", args, this.env);
    this.origin = new URL(this.link).origin;
  }

  /** Runs `crewdeck host` in this home folder until the deck closes. Gives a way to end it earlier. */
  async host(env: NodeJS.ProcessEnv, ...args: string[]): Promise<() => Promise<void>> {
    const [host] = await start("crewdeck", ["host", ...args], env);
    this.hosts.push(host);
    return () => stop(host);
  }

  residentMegabytes(): number {
    return (
      Number(execFileSync("ps", ["-o", "rss=", "-p", String(this.server?.pid)], { encoding: "utf8" })) *
      0.001024
    );
  }

  async stopServer(signal?: NodeJS.Signals): Promise<void> {
    await stop(this.server, signal);
  }

  async close(): Promise<void> {
    await Promise.all([this.server, this.standin, ...this.hosts].map((child) => stop(child)));
    rmSync(this.home, { recursive: true, force: true, maxRetries: 10 });
  }

  token(...args: string[]): string {
    return execFileSync(binary("crewdeck"), ["token", "create", ...args], {
      env: this.env,
      encoding: "utf8",
    }).trim();
  }

  git(...args: string[]): string {
    const identity = ["-c", "user.name=dev-a", "-c", "user.email=dev-a@example.com"];
    return execFileSync("git", [...identity, ...args], {
      env: this.env,
      cwd: this.shop,
      encoding: "utf8",
    }).trim();
  }

  /** Adds a worktree, and gives its path. */
  worktree(branch: string): string {
    const path = join(this.home, "wt", branch.replaceAll("/", "-"));
    this.git("worktree", "add", "--quiet", "-b", branch, path);
    return path;
  }

  /** Sets fields of the branch's PR on GitHub, opening it if need be. Gives its URL. */
  async pr(branch: string, fields: Json = {}): Promise<string> {
    const number = await this.control("pr", { repo: "acme/shop", branch, ...fields });
    return `https://github.com/acme/shop/pull/${number}`;
  }

  async control(what: "pr" | "fault" | "delay" | "repo" | "writes", body: Json | null): Promise<string> {
    const headers = { "content-type": "application/json" };
    const response = await fetch(`${this.github}/control/${what}`, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`the stand-in answered ${response.status}`);
    return response.text();
  }

  /** Gives each write that GitHub has carried out, as its login and its name. */
  async writes(): Promise<string[]> {
    return JSON.parse(await this.control("writes", {}));
  }

  async api(method: string, path: string, body?: Json): Promise<Json> {
    const headers = { authorization: `Bearer ${this.adminToken}` };
    const response = await fetch(`${this.origin}/api/v1${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
    return text ? JSON.parse(text) : {};
  }

  async list(path: string): Promise<Json[]> {
    return (await this.api("GET", path)).items as Json[];
  }

  /** Each turn of the thread, as `role: content`. */
  async turns(thread: unknown): Promise<string[]> {
    const messages = await this.list(`/threads/${thread}/messages`);
    const turns = messages.filter(({ role }) => role === "user" || role === "assistant");
    return turns.map(({ role, content }) => `${role}: ${content}`);
  }

  /** The states of the thread's runs, oldest first. */
  async runs(thread: unknown): Promise<unknown[]> {
    return (await this.list(`/threads/${thread}/runs`)).map((run) => run.error ?? run.state).reverse();
  }

  /** Creates a thread, and gives its id. */
  async thread(fields: Json): Promise<string> {
    return String((await this.api("POST", "/threads", fields)).id);
  }

  /** Sets fields of the thread that a scan gives the worktree. Creating one would race with that scan. */
  async threadIn(worktree: string, fields: Json): Promise<string> {
    await this.api("POST", "/refresh");
    const id = (await this.list("/threads")).find((thread) => thread.worktree === worktree)?.id;
    return String((await this.api("PATCH", `/threads/${id}`, fields)).id);
  }

  /** A thread with a PR of its own. Its title is also the PR's branch. */
  async worker(title: string, fields: Json = {}): Promise<string> {
    return this.thread({ title, pr_url: await this.pr(title), ...fields });
  }
}
