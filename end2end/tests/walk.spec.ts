// Getting started, followed word for word, and what a worker gets from its machine.
import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Agents } from "./support/agents.ts";
import { binary, type Deck, type Json } from "./support/deck.ts";
import { expect, expectAccessible, openLive, row, test } from "./support/fixtures.ts";
import { commit } from "./support/review.ts";

const GUIDE = readFileSync(new URL("../../docs/getting-started.md", import.meta.url), "utf8");
const WORK = [
  "echo 'export const total = 1;' > cart.js",
  "npm test",
  "git add -A && git commit -m 'Fix the cart'",
  "GIT_EDITOR=true git rebase main",
  "git push --force-with-lease",
];

/** Returns the guide's one command that begins like this. */
function inGuide(start: string): string {
  const lines = GUIDE.split("\n").filter((line) => line.startsWith(start));
  expect(lines).toHaveLength(1);
  return String(lines[0]).split("  #")[0]?.trim() ?? "";
}

/** Gives the shop a test and a remote that takes pushes, and follows the guide's set-up. Returns that remote. */
async function setUp(deck: Deck, agents: Agents): Promise<string> {
  // Codex's sandbox lets a worker write to the temporary folder, where a real remote would be on the network.
  const remote = join(deck.home, "remote.git");
  commit(deck, deck.shop, {
    "package.json": JSON.stringify({ scripts: { test: "node cart.js" }, type: "module" }),
  });
  deck.git("clone", "--quiet", "--bare", ".", remote);
  deck.git("config", "--global", "user.name", "dev-a");
  deck.git("config", "--global", "user.email", "dev-a@example.com");
  deck.git("remote", "rename", "origin", "upstream");
  deck.git("remote", "add", "origin", remote);
  symlinkSync(binary("crewdeck"), join(deck.home, "bin/crewdeck"));
  // As under a service manager, the server's own PATH has no agent.
  Object.assign(deck.env, agents.env, { PATH: "/usr/bin:/bin" });
  await deck.stopServer();
  await deck.serve();
  const setup = await agents.run(deck.shop, "sh", "-c", `yes | ${inGuide("crewdeck setup")}`);
  expect([setup.code, setup.stdout.split("\n").length < 30], setup.stdout + setup.stderr).toEqual([0, true]);
  await agents.trustHooks();
  return remote;
}

for (const agent of ["claude", "codex"] as const) {
  test(`with ${agent}, the guide leads from set-up to a worker's pushed commit and its merge`, async ({
    deck,
    agents,
    page,
  }) => {
    test.slow();
    const remote = await setUp(deck, agents);
    expect((await agents.run(deck.shop, "crewdeck", "doctor")).stdout).not.toMatch(/warn +workers/);
    const ask = String(GUIDE.match(/^> (.+)$/m)?.[1]);
    const [steps, heard] = [[...WORK], [] as string[]];
    agents.script = ({ body, fresh, toolResult }) => {
      if (!body.includes(ask))
        return steps.length ? { shell: String(steps.shift()) } : { say: "Pushed the fix." };
      heard.push(fresh);
      if (toolResult || fresh.includes("[worker]")) return { say: "Noted." };
      return {
        mcp: "thread_spawn",
        args: { title: "Fix cart", prompt: "Fix the cart.", branch: "fix/cart" },
      };
    };
    expect((await agents.run(deck.shop, agent, agent === "claude" ? "-p" : "exec", ask)).code).toBe(0);

    await expect
      .poll(() => heard.join("\n"), { timeout: 120_000 })
      .toMatch(/\[worker\] .* ended its turn.*> Pushed the fix\./s);
    expect(deck.git("-C", remote, "log", "-1", "--format=%s", "fix/cart")).toBe("Fix the cart");
    const worker = (await deck.list("/threads")).find(({ title }) => title === "Fix cart") as Json;
    expect(worker).toMatchObject({ state: "done", agent, last_answer: "Pushed the fix." });
    expect(await deck.list("/notices")).toEqual([]);
    expect(await deck.list("/notices?kind=worker")).toMatchObject([
      { signals: ["worker_done"], pr_url: null, causes: [{ kind: "answer" }] },
    ]);
    expect((await agents.run(deck.shop, "sh", "-c", inGuide("crewdeck status"))).stdout).toMatch(
      new RegExp(`done +${agent} .*Fix cart +> Pushed the fix`),
    );
    await page.goto(deck.link);
    await expect(row(page, "Fix cart")).toContainText(/Done.*Pushed the fix\./s);

    await deck.pr("fix/cart", { head: deck.git("rev-parse", "fix/cart") });
    await deck.api("POST", "/refresh");
    await deck.pr("fix/cart", { state: "MERGED" });
    await expect.poll(() => existsSync(String(worker.worktree)), { timeout: 60_000 }).toBe(false);
  });

  test(`a ${agent} worker is set up first, names the cure for a denial, and takes a changed profile`, async ({
    deck,
    agents,
    page,
  }) => {
    test.slow();
    await setUp(deck, agents);
    const profile = join(deck.home, ".config/crewdeck/workers.toml");
    writeFileSync(profile, '[default]\nsetup = "test -f ~/ready && touch installed"\n');
    agents.script = ({ toolResult }) =>
      toolResult ? { say: "Tried." } : { shell: "git commit --allow-empty -m Work" };
    await page.goto(deck.link);
    await openLive(page, `${deck.origin}/threads/new`);
    await expectAccessible(page);
    await page.getByLabel("Task").fill("Commit something");
    await page.getByLabel("Agent").selectOption(agent);
    await page.getByRole("button", { name: "Start worker" }).click();
    await expect(page.locator("#composer")).toContainText("The set-up command failed");

    const { id, branch, worktree } = (await deck.list("/threads"))[0] as Json;
    const send = async (state: string) => {
      expect((await agents.run(deck.shop, "crewdeck", "send", String(branch), "Try", "again")).code).toBe(0);
      await expect
        .poll(async () => (await deck.api("GET", `/threads/${id}`)).state, { timeout: 60_000 })
        .toBe(state);
    };
    writeFileSync(join(deck.home, "ready"), "");
    await send("blocked");
    expect(existsSync(join(String(worktree), "installed"))).toBe(true);
    const cure = agent === "claude" ? '"Bash(git commit *)"' : 'mode = "workspace-write"';
    await expect(page.locator("#composer")).toContainText(cure);
    await expectAccessible(page);

    appendFileSync(profile, `[default.${agent}]\n${agent === "claude" ? `allow = [${cure}]` : cure}\n`);
    await send("done");
    expect(deck.git("log", "-1", "--format=%s", String(branch))).toBe("Work");
    await expect(page.locator("#resume")).toContainText(
      new RegExp(`^cd .* && ${agent} (--)?resume [0-9a-f-]{36}$`),
    );
  });
}

test("Stop ends a shell that has lost its parent and hides its environment", async ({ deck, crew }) => {
  await crew.allowTools();
  const worktree = deck.worktree("work");
  const id = await deck.threadIn(worktree, { title: "Work" });
  const orphan =
    "(env -i setsid /bin/sh -c 'echo $$ > pid; sleep 600' > /dev/null 2>&1 & sleep 4); touch orphaned; sleep 600";
  crew.script = () => ({ shell: orphan });
  await deck.api("POST", `/threads/${id}/runs`, { content: "Loop", agent: "claude" });
  await expect.poll(() => existsSync(join(worktree, "orphaned")), { timeout: 60_000 }).toBe(true);
  const pid = readFileSync(join(worktree, "pid"), "utf8").trim();
  const state = () => execFileSync("sh", ["-c", `ps -o stat= -p ${pid} || true`], { encoding: "utf8" });
  expect(state()).toMatch(/^S/);
  await deck.api("POST", `/threads/${id}/stop`);
  await expect.poll(state).toMatch(/^(Z.*\n)?$/);
});

test("every command works on a teammate's host, for its own threads alone", async ({ deck, agents }) => {
  test.slow();
  const others = await deck.worker("elsewhere");
  const shop = join(deck.home, "laptop/shop");
  deck.git("clone", "--quiet", deck.shop, shop);
  agents.env.XDG_DATA_HOME = join(deck.home, "laptop/data");
  const { code } = await deck.api("POST", "/hosts");
  await deck.host(
    agents.env,
    "--server",
    deck.origin,
    "--join",
    String(code),
    "--repo",
    shop,
    "--allow-runs",
    "--allow-reclaim",
    "--share-conversations",
  );
  await expect.poll(() => deck.list("/worktrees")).toHaveLength(2);
  const run = async (...args: string[]) => {
    const ran = await agents.run(shop, "crewdeck", ...args);
    expect(ran.code, ran.stderr).toBe(0);
    return ran.stdout;
  };

  const { id, worktree } = JSON.parse(await run("spawn", "--json", "Look", "around"));
  await run("send", id.slice(0, 9), "And again");
  await expect.poll(() => deck.runs(id), { timeout: 60_000 }).toEqual(["done", "done"]);
  expect(await run("status")).toMatch(/^THREAD.*\n.*done +claude .*Look around +> Done\.\n$/);
  expect(await run("status", "--review")).toContain("No pull request is open");
  expect(await run("brief", id)).toContain("And again");
  expect(await run("open", id)).toBe(`${deck.origin}/threads/${id}\n`);
  expect(await run("run", "--thread", id, "--", "echo", "held")).toBe("held\n");
  await run("reclaim", id);
  expect(existsSync(worktree)).toBe(false);
  await run("restore", id);
  writeFileSync(join(deck.home, "bin/claude"), '#!/bin/sh\necho "$PWD $1"\n');
  expect(await run("resume", id)).toBe(`${worktree} --resume\n`);
  expect((await agents.run(shop, "crewdeck", "open", others)).stderr).toContain("There is no thread");
});

test("a person moves a selection to another lead", async ({ deck, page }) => {
  const [old, next] = [await deck.thread({ title: "Yesterday" }), await deck.thread({ title: "Today" })];
  for (const title of ["cart", "login"]) await deck.worker(title, { lead_id: old });
  await page.goto(deck.link);
  await page.getByLabel("Select cart").check();
  await page.getByRole("button", { name: "Change lead" }).click();
  await page.getByRole("combobox", { name: "New lead" }).selectOption(next);
  await expectAccessible(page);
  await page.getByRole("button", { name: "Move them" }).click();
  await page.waitForURL(`**/threads/${next}`);
  expect((await deck.list("/threads")).map(({ lead_id }) => lead_id)).toEqual([null, null, next, old]);
});
