// Leads as people run them: interactive, in a terminal.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Deck, Json } from "./support/deck.ts";
import { expect, failing, Latch, openLive, test } from "./support/fixtures.ts";
import { AGENTS } from "./support/model.ts";

/** Waits for it, since an agent can show its answer before it has written its transcript. */
async function onlyThread(deck: Deck): Promise<Json> {
  await expect.poll(() => deck.list("/threads")).not.toEqual([]);
  return (await deck.list("/threads"))[0] ?? {};
}

const states = async (deck: Deck): Promise<unknown[]> =>
  (await deck.list("/notices")).map((notice) => notice.state);

for (const agent of AGENTS) {
  test(`${agent} is woken when idle, told at the end of a turn when busy, and takes messages`, async ({
    deck,
    crew,
    terminal,
  }) => {
    const [busy, told] = [new Latch(), [] as string[]];
    await deck.api("PATCH", "/me/waking", { cooldown_seconds: 0 });
    crew.script = async ({ fresh }) => {
      // Claude Code shows its model the reason of a Stop hook twice.
      const news = [...new Set(fresh.match(/#\d (checks failed|merged)/g))].join(", ");
      if (news) return { say: `Heard news ${told.push(news)}.` };
      if (fresh.includes("Think hard")) await busy.pass();
      return { say: fresh.includes("From the page") ? "Got your message." : "Ready to lead." };
    };
    const session = await terminal(deck.shop, agent, ...(agent === "copilot" ? ["--experimental"] : []));
    await session.type("You are the lead");
    await session.waitFor("Ready to lead.");
    await expect.poll(() => onlyThread(deck)).toMatchObject({ running: false });
    const lead_id = (await onlyThread(deck)).id;
    for (const title of ["one", "two"]) await deck.worker(title, { lead_id });
    await deck.api("POST", "/refresh");

    await deck.pr("one", failing);
    await session.waitFor("Heard news 1.");
    await expect.poll(() => states(deck)).toEqual(["delivered"]);

    await session.type("Think hard");
    await expect.poll(() => busy.reached).toBe(true);
    await deck.pr("two", failing);
    await deck.api("POST", "/refresh");
    expect(await onlyThread(deck)).toMatchObject({ running: true });
    busy.open();
    await session.waitFor("Heard news 2.");
    await expect.poll(() => onlyThread(deck)).toMatchObject({ running: false });

    await deck.api("POST", `/threads/${lead_id}/runs`, { content: "From the page" });
    await session.waitFor("Got your message.");
    await expect.poll(() => deck.runs(lead_id)).toEqual(["done"]);

    await deck.pr("one", { state: "MERGED" });
    await deck.api("POST", "/refresh");
    await session.type("What is new?");
    await session.waitFor("Heard news 3.");
    await expect.poll(() => states(deck)).toEqual(["delivered", "delivered", "delivered"]);
    expect(told).toEqual(["#1 checks failed", "#2 checks failed", "#1 merged"]);
    expect(await deck.api("GET", "/me/waking")).toMatchObject({ used: 2 });
    const typed = (await deck.turns(lead_id)).filter((turn) => turn.startsWith("user"));
    expect(typed).toEqual([
      "user: You are the lead",
      "user: Think hard",
      "user: From the page",
      "user: What is new?",
    ]);
  });

  test(`${agent} shows as waiting for a permission or its quota, and as idle after an interrupt or a kill`, async ({
    page,
    deck,
    crew,
    terminal,
  }) => {
    const never = new Latch();
    crew.script = async ({ fresh }) => {
      const last = [...fresh.matchAll(/Do (\w+) now/g)].at(-1)?.[1];
      if (last === "nothing") await never.pass();
      return last === "harm" ? { shell: "rm -rf build" } : { status: 429 };
    };
    await crew.configureCodex("approval_policy", "on-request");
    crew.configureOpenCode({ permission: { bash: "ask" } });
    const session = await terminal(
      deck.worktree("work"),
      agent,
      ...(agent === "claude" ? ["--permission-mode", "default"] : []),
    );
    const is = (state: Json): Promise<void> => expect.poll(() => onlyThread(deck)).toMatchObject(state);
    await openLive(page, deck.link);

    await session.type("Do harm now");
    await is({ running: true, waits_for: "permission" });
    await expect(page.locator(`#${(await onlyThread(deck)).id}`)).toHaveClass(/attention/);
    await expect(page.getByText("Its agent waits for a permission.")).toBeVisible();
    await session.dismiss(/1\. Yes|Allow once/);
    await is({ running: false, waits_for: null });

    await session.type("Do nothing now");
    await expect.poll(() => never.reached).toBe(true);
    await is({ running: true, waits_for: null });
    await session.interrupt();
    await is({ running: false });

    await session.type("Do much now");
    await is({ running: true, waits_for: "quota" });
    await page.goto(`${deck.origin}/threads/${(await onlyThread(deck)).id}`);
    // OpenCode tries again for as long as it is open, so its turn has not failed.
    const last = agent === "opencode" ? /Do much now/ : /could not answer.*limit/s;
    await expect(page.locator(".turn").last()).toContainText(last);
    session.kill();
    await is({ running: false, waits_for: null });
  });
}

test("after /resume, Claude Code's workers go under the lead that it resumed", async ({
  deck,
  crew,
  terminal,
}) => {
  const resumed = "11111111-1111-4111-8111-111111111111";
  crew.script = ({ fresh, toolResult }) =>
    fresh.includes("Hand it out") && !toolResult
      ? { mcp: "thread_spawn", args: { title: "Cart" } }
      : { say: toolResult ? "Handed out." : "Noted." };
  await crew.run(deck.shop, "claude", "-p", "--session-id", resumed, "The real lead");
  const session = await terminal(deck.shop, "claude", "--permission-mode", "default");
  await session.type("Just a chat");
  await session.waitFor("Noted.");
  await session.type(`/resume ${resumed}`);
  await session.waitFor("The real lead");
  await session.type("Hand it out");
  await session.waitFor("Handed out.");
  const threads = await deck.list("/threads");
  expect(await deck.turns(threads.find(({ title }) => title === "Cart")?.lead_id)).toContain(
    "user: The real lead",
  );
});

test("/clear stays in its own thread, though another session spoke later", async ({
  deck,
  crew,
  terminal,
}) => {
  crew.script = ({ fresh }) => ({ say: `Heard ${fresh.match(/Number (\w+)/)?.[1]}.` });
  const session = await terminal(deck.shop, "claude");
  await session.type("Number one");
  await session.waitFor("Heard one.");
  await crew.run(deck.shop, "claude", "-p", "Number two");
  await session.type("/clear");
  await expect.poll(() => session.screen()).not.toContain("Heard one.");
  await session.type("Number three");
  await session.waitFor("Heard three.");
  const prompts = async () => {
    const turns = await Promise.all((await deck.list("/threads")).map(({ id }) => deck.turns(id)));
    return turns.map((all) => all.filter((turn) => turn.startsWith("user")).join(", "));
  };
  await expect.poll(prompts).toEqual(["user: Number one, user: Number three", "user: Number two"]);
});

test("Claude Code can be woken again after a woken turn was interrupted", async ({
  deck,
  crew,
  terminal,
}) => {
  const never = new Latch();
  crew.script = async ({ fresh }) => {
    if (fresh.includes("Wake two")) return { say: "Awake again." };
    if (fresh.includes("Wake one")) await never.pass();
    return { say: "Ready." };
  };
  const session = await terminal(deck.worktree("work"), "claude");
  await session.type("Hello");
  await session.waitFor("Ready.");
  await expect.poll(() => onlyThread(deck)).toMatchObject({ last_answer: "Ready.", running: false });
  const runs = `/threads/${(await onlyThread(deck)).id}/runs`;
  await deck.api("POST", runs, { content: "Wake one" });
  await expect.poll(() => never.reached).toBe(true);
  await session.press("Escape");
  await deck.api("POST", runs, { content: "Wake two" });
  await session.waitFor("Awake again.");
});

test("a Codex session that is open but has fired no hook gets no second process", async ({
  deck,
  crew,
  terminal,
}) => {
  expect((await crew.run(deck.home, "crewdeck", "doctor", "--github-api-url", deck.origin)).stdout).toContain(
    "Codex has them",
  );
  const { stderr } = await crew.run(deck.shop, "codex", "exec", "You are the lead");
  await terminal(deck.shop, "codex", "resume", String(stderr.match(/session id: (\S+)/)?.[1]));
  await deck.api("POST", "/refresh");
  const lead_id = (await onlyThread(deck)).id;
  await deck.thread({ title: "Work", lead_id, pr_url: await deck.pr("work", failing) });
  await expect.poll(() => deck.runs(lead_id)).toEqual([expect.stringContaining("open in a terminal")]);
  expect(await deck.list("/notices")).toMatchObject([{ state: "pending", held: expect.any(String) }]);
  expect([await deck.api("GET", "/me/waking"), await onlyThread(deck)]).toMatchObject([
    { used: 0 },
    { run_failed: true },
  ]);
});

test("two sessions in Codex's daemon stay apart, and one is woken also after its terminal has closed", async ({
  deck,
  crew,
  terminal,
}) => {
  const busy = new Latch();
  await deck.api("PATCH", "/me/waking", { cooldown_seconds: 0 });
  await crew.configureCodex("features.daemon_auto_start", true);
  crew.script = async ({ fresh, toolResult }) => {
    const news = fresh.match(/#\d checks failed/);
    if (news || toolResult) return { say: news ? `Heard ${news}.` : "Handed out." };
    if (fresh.includes("Hand it out")) return { mcp: "thread_spawn", args: { title: "Cart" } };
    await busy.pass();
    return { say: "Thought." };
  };
  // The model gives both the same title.
  const asked = async (prompt: string): Promise<Json> => {
    for (const thread of await deck.list("/threads")) {
      if ((await deck.turns(thread.id)).includes(`user: ${prompt}`)) return thread;
    }
    return {};
  };
  try {
    const [lead, other] = [await terminal(deck.shop, "codex"), await terminal(deck.shop, "codex")];
    await other.type("Think hard");
    await lead.type("Hand it out");
    await lead.waitFor("Handed out.");
    await expect.poll(() => asked("Think hard")).toMatchObject({ running: true });
    await expect.poll(() => asked("Hand it out")).toMatchObject({ running: false });
    const lead_id = (await asked("Hand it out")).id;
    expect((await deck.list("/threads")).find(({ title }) => title === "Cart")).toMatchObject({ lead_id });

    for (const title of ["one", "two"]) await deck.worker(title, { lead_id });
    await deck.api("POST", "/refresh");
    await deck.pr("one", failing);
    await lead.waitFor("Heard #1 checks failed.");
    await lead.close();
    await deck.pr("two", failing);
    await expect.poll(() => deck.turns(lead_id)).toContain("assistant: Heard #2 checks failed.");
    await expect.poll(() => states(deck)).toEqual(["delivered", "delivered"]);
    expect(await asked("Think hard")).toMatchObject({ running: true });
    busy.open();
    await expect.poll(() => asked("Think hard")).toMatchObject({ running: false });
  } finally {
    busy.open();
    const stopped = await crew.run(deck.home, "codex", "app-server", "daemon", "stop");
    // `daemon stop` leaves the daemon's updater running.
    const updater = readFileSync(join(deck.home, ".codex/app-server-daemon/daemon-updater.pid"), "utf8");
    process.kill(JSON.parse(updater).pid);
    expect(stopped.stdout, "the daemon ran").toContain('"stopped"');
  }
});

test("a Copilot that cannot be woken says why, and hears the news with its next prompt", async ({
  page,
  deck,
  crew,
  terminal,
}) => {
  crew.script = ({ fresh }) => ({
    say: fresh.includes("checks failed") ? "Heard the news." : "Ready to lead.",
  });
  const session = await terminal(deck.shop, "copilot");
  await session.type("You are the lead");
  await session.waitFor("Ready to lead.");
  await expect.poll(() => onlyThread(deck)).toMatchObject({ running: false });
  const lead_id = (await onlyThread(deck)).id;
  await deck.thread({ title: "Work", lead_id, pr_url: await deck.pr("work", failing) });
  await expect
    .poll(() => deck.list("/notices"), { timeout: 60_000 })
    .toMatchObject([{ state: "pending", held: expect.stringContaining("--experimental") }]);
  await page.goto(deck.link);
  await page.goto(`${deck.origin}/threads/${lead_id}`);
  await expect(page.locator("#run-status")).toContainText("only with its experimental features on");
  await session.type("What is new?");
  await session.waitFor("Heard the news.");
  await expect.poll(() => states(deck)).toEqual(["delivered"]);

  await expect.poll(() => onlyThread(deck)).toMatchObject({ running: false });
  await deck.api("POST", `/threads/${lead_id}/runs`, { content: "For when you have quit" });
  await session.type("/exit");
  await expect.poll(() => deck.runs(lead_id), { timeout: 60_000 }).toEqual(["done"]);
});

for (const agent of ["copilot", "opencode"] as const) {
  test(`what ${agent} undoes stays in the history, marked, and its commands, name and summary are read`, async ({
    page,
    deck,
    crew,
    terminal,
  }) => {
    crew.script = ({ fresh }) => {
      const newest = [...fresh.matchAll(/Number (\w+)/g)].at(-1)?.[1];
      return { say: `Heard ${newest ?? "all of it"}.` };
    };
    const flags = agent === "copilot" ? ["--experimental"] : [];
    const session = await terminal(deck.worktree("work"), agent, ...flags);
    const said = async (word: string): Promise<void> => {
      await session.type(`Number ${word}`);
      await expect
        .poll(async () => (await deck.turns((await onlyThread(deck)).id)).at(-1))
        .toBe(`assistant: Heard ${word}.`);
      await expect.poll(() => onlyThread(deck)).toMatchObject({ running: false });
    };
    await deck.api("POST", "/refresh");
    await said("one");
    await said("two");
    const { id } = await onlyThread(deck);
    await session.undo();
    await expect.poll(() => deck.turns(id)).toEqual(["user: Number one", "assistant: Heard one."]);
    expect(await onlyThread(deck)).toMatchObject({ last_answer: "Heard one." });
    await said("three");
    expect(await deck.turns(id)).toHaveLength(4);
    await page.goto(deck.link);
    await page.goto(`${deck.origin}/threads/${id}`);
    await expect(page.locator(".turn.withdrawn")).toHaveText([/Number two/, /Heard two/]);

    await session.press("!");
    await session.type("echo typed");
    await expect.poll(() => deck.turns(id)).toContain("user: !echo typed");
    await session.rename("My own name");
    await expect.poll(() => onlyThread(deck)).toMatchObject({ title: "My own name" });

    await session.type("/compact");
    await expect.poll(async () => (await deck.api("GET", `/threads/${id}/brief`)).text).toContain("⟦Summary");

    const before = await deck.turns(id);
    const send = async (word: string, runs: string[]): Promise<void> => {
      await deck.api("POST", `/threads/${id}/runs`, { content: `Number ${word}` });
      await expect.poll(() => deck.turns(id)).toContain(`assistant: Heard ${word}.`);
      await expect.poll(() => deck.runs(id)).toEqual(runs);
    };
    await send("four", ["done"]);
    await session.undo(", no: Number five");
    const changed = [...before, expect.stringMatching(/^user: .*Number five/s), "assistant: Heard five."];
    await expect.poll(() => deck.turns(id)).toEqual(changed);
    await expect.poll(() => onlyThread(deck)).toMatchObject({ running: false });

    await send("six", ["done", "done"]);
    await session.undo();
    await expect.poll(() => deck.turns(id)).toEqual(changed);
  });
}
