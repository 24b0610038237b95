// Runs that the server starts, from a thread's page.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, expectAccessible, failing, Latch, openLive, test } from "./support/fixtures.ts";

/** The file grows for as long as the tool's process lives. */
function beats(file: string): string {
  return existsSync(file) ? readFileSync(file, "utf8") : "";
}

for (const agent of ["claude", "codex"] as const) {
  test(`Stop ends ${agent} in the middle of a tool call, and the next run succeeds`, async ({
    page,
    deck,
    crew,
  }) => {
    await crew.allowTools();
    const worktree = deck.worktree("work");
    const [id, pulse] = [await deck.threadIn(worktree, { title: "Work" }), join(worktree, "pulse")];
    crew.script = ({ fresh }) =>
      fresh.includes("Second")
        ? { say: "Second done." }
        : {
            shell: `(nohup sh -c "trap '' TERM; while :; do echo . >> pulse; sleep 0.1; done" >/dev/null 2>&1 &); sleep 600`,
          };
    await openLive(page, deck.link);
    await openLive(page, `${deck.origin}/threads/${id}`);
    if (agent === "codex") await page.getByLabel("Agent", { exact: true }).selectOption("codex");
    await page.getByLabel(/^Message /).fill("First");
    await page.getByRole("button", { name: "Send", exact: true }).click();
    await expect.poll(() => beats(pulse)).not.toBe("");
    await expect(page.getByText("echo . >> pulse").first()).toBeVisible();
    await expectAccessible(page);

    await deck.api("POST", `/threads/${id}/runs`, { content: "Never mind" });
    await page.getByRole("button", { name: "Stop" }).click();
    await expect.poll(() => deck.runs(id)).toEqual(["stopped", "stopped"]);
    const last = beats(pulse);
    await page.getByLabel(/^Message /).fill("Second");
    await page.getByRole("button", { name: "Send", exact: true }).click();
    await expect(page.locator("#turns").getByText("Second done.")).toBeVisible();
    await expect.poll(() => deck.runs(id)).toEqual(["stopped", "stopped", "done"]);
    expect(beats(pulse)).toBe(last);
    expect(await deck.turns(id)).toEqual([
      "user: First",
      "user: Never mind",
      "user: Second",
      "assistant: Second done.",
    ]);
    expect([crew.lastGot("First"), crew.lastGot("Never mind")]).toEqual([true, false]);
  });

  test(`${agent} runs within its owner's settings, gets no token, and shows what it was denied`, async ({
    page,
    deck,
    crew,
  }) => {
    await crew.configureCodex("sandbox_mode", "read-only");
    const worktree = deck.worktree("work");
    const id = await deck.threadIn(worktree, { title: "Work" });
    crew.script = ({ toolResult }) => (toolResult ? { say: "I may not." } : { shell: "touch made" });
    await deck.api("POST", `/threads/${id}/runs`, { content: "Make it", agent });
    await expect.poll(() => deck.runs(id)).toEqual(["done"]);
    expect(existsSync(join(worktree, "made"))).toBe(false);
    await page.goto(deck.link);
    await page.goto(`${deck.origin}/threads/${id}`);
    await expect(page.locator("#composer")).toContainText(/denied 1 tool call.*touch made/);

    await crew.allowTools();
    crew.script = ({ toolResult }) => (toolResult ? { status: 429 } : { shell: "env" });
    await deck.api("POST", `/threads/${id}/runs`, { content: "Look around" });
    await expect.poll(() => deck.runs(id)).toEqual(["done", expect.stringContaining("usage limit")]);
    expect([crew.lastGot(`HOME=${deck.home}`), crew.lastGot("dummy-github-token")]).toEqual([true, false]);
  });
}

test("a message that was queued during a run stands after that run's answer", async ({ deck, crew }) => {
  const busy = new Latch();
  crew.script = async ({ fresh }) => {
    if (fresh.includes("Second")) return { say: "Two." };
    await busy.pass();
    return { say: "One." };
  };
  const id = await deck.threadIn(deck.worktree("work"), { title: "Work" });
  await deck.api("POST", `/threads/${id}/runs`, { content: "First" });
  await expect.poll(() => busy.reached).toBe(true);
  await deck.api("POST", `/threads/${id}/runs`, { content: "Second" });
  busy.open();
  await expect.poll(() => deck.runs(id)).toEqual(["done", "done"]);
  expect(await deck.turns(id)).toEqual(["user: First", "assistant: One.", "user: Second", "assistant: Two."]);
});

test("a run outlives a crash of the server, and others wait for a free place", async ({ deck, crew }) => {
  const thinking = new Latch();
  crew.script = async () => thinking.pass().then(() => ({ say: "Done." }));
  await deck.stopServer();
  await deck.serve("--max-runs", "1");
  const [first, second] = [
    await deck.threadIn(deck.worktree("one"), { title: "One" }),
    await deck.threadIn(deck.worktree("two"), { title: "Two" }),
  ];
  for (const id of [first, second]) await deck.api("POST", `/threads/${id}/runs`, { content: "Go" });
  await expect.poll(() => thinking.reached).toBe(true);
  await deck.stopServer("SIGKILL");
  await deck.serve("--max-runs", "1");
  await deck.api("POST", "/refresh");
  expect([await deck.runs(first), await deck.runs(second)]).toEqual([["running"], ["queued"]]);
  expect(await deck.api("GET", `/threads/${first}`)).toMatchObject({ running: true });

  thinking.open();
  for (const id of [first, second]) {
    await expect.poll(() => deck.runs(id)).toEqual(["done"]);
    expect(await deck.turns(id)).toEqual(["user: Go", "assistant: Done."]);
  }
  expect(crew.requests).toHaveLength(2);
});

test.describe("with no JavaScript", () => {
  test.use({ javaScriptEnabled: false });

  test("a failure goes to the worker, and its brief to a second agent", async ({ page, deck, crew }) => {
    crew.script = ({ agent }) => ({ say: `Tried, says ${agent}.` });
    const id = await deck.threadIn(deck.worktree("work"), {
      title: "Work",
      pr_url: await deck.pr("work", failing),
    });
    await deck.api("POST", "/refresh");
    await page.goto(deck.link);
    await page.goto(`${deck.origin}/threads/${id}`);
    await page.getByRole("button", { name: "Send the failure to the worker" }).click();
    await expect.poll(() => deck.runs(id)).toEqual(["done"]);
    expect(crew.lastGot('Your PR #1 needs a fix: checks failed: "unit"')).toBe(true);

    await page.reload();
    await page.getByLabel("A task for the second agent").fill("Try another way");
    await page.getByRole("button", { name: "Hand to Codex" }).click();
    await expect.poll(() => deck.runs(id)).toEqual(["done", "done"]);
    expect(crew.requests.at(-1)).toMatch(
      /not your memory.*Tried, says claude\..*End of the brief.*Try another way/,
    );
    expect(crew.requests.at(-1)?.match(/Try another way/g)).toHaveLength(1);
    expect((await deck.turns(id)).slice(1)).toEqual([
      "assistant: Tried, says claude.",
      "user: Try another way",
      "assistant: Tried, says codex.",
    ]);
  });
});
