// One story, which every agent's real command-line program must go through in the same way.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Agents } from "./support/agents.ts";
import type { Deck, Json } from "./support/deck.ts";
import { expect, Latch, test } from "./support/fixtures.ts";
import { AGENTS, type Reply } from "./support/model.ts";
import { commit, push } from "./support/review.ts";

const ASK = "Have the cart fixed.";
const ASSERTION = "AssertionError: expected 3813 to equal 3812";
const LOG = `##[group]Run npm test\n##[endgroup]\n${ASSERTION}\n##[error]Process completed with exit code 1.\n`;
const SLOW = { timeout: 90_000 };

/** Gives the shop a test, and its workers the profile that `setup` offers. */
async function allowWork(deck: Deck, crew: Agents): Promise<void> {
  commit(deck, deck.shop, { "package.json": JSON.stringify({ scripts: { test: "node cart.js" } }) });
  deck.git("update-ref", "refs/remotes/origin/main", "HEAD");
  deck.git("config", "--global", "user.name", "dev-a");
  deck.git("config", "--global", "user.email", "dev-a@example.com");
  expect((await crew.run(deck.home, "crewdeck", "setup", "--yes", "--workers")).code).toBe(0);
  await deck.api("PATCH", "/me/waking", { cooldown_seconds: 0 });
}

async function titled(deck: Deck, title: string): Promise<Json> {
  return (await deck.list("/threads")).find((thread) => thread.title === title) ?? {};
}

for (const agent of AGENTS) {
  test(`${agent} spawns, edits, fails a test, hears the cause, answers a comment, and has a cost`, async ({
    deck,
    crew,
  }) => {
    test.slow();
    await allowWork(deck, crew);
    const heard = { lead: "", worker: "" };
    let steps: Reply[] | undefined;
    let workersReplies = 0;
    crew.script = async ({ body, fresh, toolResult }) => {
      if (body.includes(ASK)) {
        heard.lead += fresh;
        if (toolResult || fresh.includes("[crewdeck:g-")) return { say: "Noted." };
        return { mcp: "thread_spawn", args: { title: "Cart", branch: "fix", prompt: "Fix the cart." } };
      }
      heard.worker += fresh;
      workersReplies += 1;
      steps ??= [
        { create: join(String((await titled(deck, "Cart")).worktree), "cart.js"), text: "process.exit(3);" },
        { shell: "npm test" },
        { shell: "git add -A && git commit -m 'Fix the cart'" },
      ];
      const comment_id = toolResult ? fresh.match(/"id":"(c-\w+)".*"sent"/)?.[1] : undefined;
      if (comment_id) return { mcp: "comment_answer", args: { comment_id, body: "Now rounded." } };
      if (!toolResult && fresh.includes("Round it.")) return { mcp: "comment_list" };
      return steps.shift() ?? { say: "That is all." };
    };

    await crew.ask(deck.shop, agent, ASK);
    await expect.poll(() => heard.lead, SLOW).toMatch(/\[worker\] .* ended its turn.*> That is all\./s);
    const { id, lead_id, worktree, ...worker } = await titled(deck, "Cart");
    expect(worker).toMatchObject({ agent, state: "done", last_answer: "That is all." });
    expect((await deck.turns(lead_id))[0]).toBe(`user: ${ASK}`);
    expect(deck.git("log", "-1", "--format=%s", "fix")).toBe("Fix the cart");

    const pr = new URL(await push(deck, String(worktree), "fix")).pathname;
    expect(await deck.api("GET", `${pr}/evidence`)).toMatchObject({
      commands: [{ kind: "test", command: "npm test", exit_code: expect.any(Number) }],
      edited_since: [],
      task: "Fix the cart.",
    });
    expect(await deck.api("GET", `${pr}/evidence`)).not.toMatchObject({ commands: [{ exit_code: 0 }] });

    await deck.api("PATCH", `/threads/${lead_id}`, { tells_workers: true });
    await deck.pr("fix", { checks: [{ name: "unit", result: "FAILURE", log: LOG }] });
    await expect.poll(() => heard.worker, SLOW).toContain(`> ${ASSERTION}`);
    await expect.poll(() => deck.runs(id), SLOW).toEqual(["done", "done"]);
    expect(await deck.list("/notices")).toContainEqual(expect.objectContaining({ state: "delivered" }));

    const comment = { head: deck.git("rev-parse", "fix"), path: "cart.js", line: 1, body: "Round it." };
    await deck.api("POST", `${pr}/comments`, comment);
    await deck.api("POST", `${pr}/comments/send`, {});
    await expect.poll(() => deck.runs(id), SLOW).toEqual(["done", "done", "done"]);
    expect(await deck.list(`${pr}/comments`)).toMatchObject([
      { state: "answered", replies: [{ body: "Now rounded." }] },
    ]);

    const { own } = (await deck.api("GET", `/threads/${id}/cost`)) as { own: Json };
    expect(own).toMatchObject({
      input_tokens: 10 * workersReplies,
      output_tokens: 2 * workersReplies,
      unpriced: [],
    });
    expect(own.cost_usd).toBeGreaterThan(0);
    await expect.poll(() => titled(deck, "Cart")).toMatchObject({ running: false });
    await expect
      .poll(async () => (await deck.runs(lead_id)).filter((state) => state !== "done"), SLOW)
      .toEqual([]);
  });
}

test("one lead on a teammate's host has a worker of each agent, and each reports back", async ({
  deck,
  agents,
}) => {
  test.slow();
  const shop = join(deck.home, "laptop/shop");
  deck.git("clone", "--quiet", deck.shop, shop);
  agents.env.XDG_DATA_HOME = join(deck.home, "laptop/data");
  const { code } = await deck.api("POST", "/hosts");
  const terms = ["--allow-runs", "--share-conversations"];
  await deck.host(agents.env, "--server", deck.origin, "--join", String(code), "--repo", shop, ...terms);
  await expect.poll(() => deck.list("/worktrees")).toHaveLength(2);
  expect((await agents.run(shop, "crewdeck", "setup", "--yes", "--allow-tools")).code).toBe(0);
  await agents.trustHooks();
  const waiting = [...AGENTS];
  let heard = "";
  agents.script = ({ agent, body, fresh }) => {
    if (!body.includes(ASK)) return { say: `Here is ${agent}.` };
    heard += fresh;
    const next = waiting.shift();
    return next
      ? { mcp: "thread_spawn", args: { title: next, agent: next, prompt: "Say who you are." } }
      : { say: "Noted." };
  };

  await agents.ask(shop, "opencode", ASK);
  const workers = async () => (await deck.list("/threads")).filter(({ lead_id }) => lead_id);
  await expect
    .poll(workers, SLOW)
    .toMatchObject(AGENTS.map((agent) => ({ agent, state: "done", last_answer: `Here is ${agent}.` })));
  const leads = new Set((await workers()).map(({ lead_id }) => lead_id));
  expect(leads.size).toBe(1);
  const [lead] = leads;
  await deck.api("POST", `/threads/${lead}/runs`, { content: "What is new?" });
  await expect.poll(() => deck.runs(lead), SLOW).toEqual(["done"]);
  for (const agent of AGENTS) expect(heard).toContain(`> Here is ${agent}.`);
});

for (const [agent, cure] of [
  ["copilot", '"shell(touch:*)"'],
  ["opencode", '"bash(touch made *)"'],
] as const) {
  test(`a denied ${agent} worker names its cure, counts its subagent, and can be stopped`, async ({
    deck,
    crew,
    page,
  }) => {
    test.slow();
    await allowWork(deck, crew);
    const never = new Latch();
    crew.script = async ({ fresh, toolResult }) => {
      const wish = [...fresh.matchAll(/Now (\w+)/g)].at(-1)?.[1];
      if (wish === "hang") await never.pass();
      if (toolResult && !wish) return { say: "Tried." };
      return wish === "delegate"
        ? { subagent: "Now test" }
        : { shell: wish === "test" ? "npm test" : "touch made" };
    };
    const spawned = await crew.run(deck.shop, "crewdeck", "spawn", "--json", "--agent", agent, "Now touch");
    expect(spawned.code, spawned.stderr).toBe(0);
    const { id, worktree } = JSON.parse(spawned.stdout);
    const is = (state: string) =>
      expect.poll(() => deck.api("GET", `/threads/${id}`), SLOW).toMatchObject({ state });
    const send = (content: string) => deck.api("POST", `/threads/${id}/runs`, { content });
    await is("blocked");
    await page.goto(deck.link);
    await page.goto(`${deck.origin}/threads/${id}`);
    await expect(page.locator("#composer")).toContainText(cure);

    const profile = join(deck.home, ".config/crewdeck/workers.toml");
    const table = new RegExp(`(\\[default\\.${agent}\\].*?allow = \\[)`, "s");
    writeFileSync(profile, readFileSync(profile, "utf8").replace(table, `$1${cure},`));
    await send("Now touch");
    await is("done");
    expect(existsSync(join(worktree, "made"))).toBe(true);

    await send("Now delegate");
    await expect.poll(() => deck.runs(id), SLOW).toEqual(["done", "done", "done"]);
    expect((await deck.turns(id)).slice(-2)).toEqual(["user: Now delegate", "assistant: Tried."]);
    expect(await deck.list("/threads")).toHaveLength(1);
    await expect
      .poll(() => deck.api("GET", `/threads/${id}/cost`))
      .toMatchObject({ own: { input_tokens: 10 * crew.requests.length } });

    await send("Now hang");
    await expect.poll(() => never.reached, SLOW).toBe(true);
    await deck.api("POST", `/threads/${id}/stop`);
    await is("idle");
    await send("Now touch");
    await expect.poll(() => deck.runs(id), SLOW).toEqual(["done", "done", "done", "stopped", "done"]);
    expect((await deck.turns(id)).at(-1)).toBe("assistant: Tried.");
  });
}

test("an opencode worker's profile lifts none of the user's own denials", async ({ deck, crew }) => {
  await allowWork(deck, crew);
  crew.configureOpenCode({ permission: { bash: { "git commit --amend*": "deny" } } });
  const steps = ["git commit --allow-empty -m Allowed", "git commit --amend --allow-empty -m Denied"];
  crew.script = () => (steps.length ? { shell: String(steps.shift()) } : { say: "Tried." });
  await crew.run(deck.shop, "crewdeck", "spawn", "--agent", "opencode", "Commit");
  await expect
    .poll(() => titled(deck, "Commit"), SLOW)
    .toMatchObject({ state: "blocked", last_answer: "Tried." });
  expect(deck.git("log", "-1", "--format=%s", String((await titled(deck, "Commit")).branch))).toBe("Allowed");
});
