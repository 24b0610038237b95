// One press, one effect: every action is double-clicked over a slow link that also delivers each request twice.
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "@playwright/test";
import type { Deck, Json } from "./support/deck.ts";
import { expect, failing, Latch, openLive, test } from "./support/fixtures.ts";
import { CART, cartPr, connect, lineNumber, push, signedIn, thread } from "./support/review.ts";

const ACTIONS = new URL("../../app/web/src/actions/", import.meta.url);
const DELAY = 300;

type Counts = Record<"threads" | "reclaimed" | "tokens" | "invitations" | "posts" | "audited", number>;

interface Step {
  /** The page that has its form. `$thread` is a worker's. */
  on: string;
  /** A link to follow from there first. */
  via?: string;
  /** The text of a row to select first. */
  tick?: RegExp;
  fill?: Record<string, string>;
  /** How the counts change. Any other stays, but that one line may be audited. */
  adds?: Partial<Counts>;
}

/** In an order in which each leaves the next something to act on. */
const DEMO: Record<string, Step> = {
  consent: { on: "/privacy" },
  refresh: { on: "/" },
  watch: { on: "/" },
  "watch-selection": { on: "/", tick: /Fix cart/ },
  "watch-crew": { on: "/" },
  "catch-up": { on: "/inbox" },
  "mark-read": { on: "/inbox" },
  "mark-all-read": { on: "/inbox" },
  "dismiss-notice": { on: "/inbox" },
  "bot-offer": { on: "/inbox" },
  "tell-workers": { on: "$lead" },
  "code-access": { on: "/settings/code" },
  "allow-reviewer": { on: "/settings/code" },
  "empty-code-cache": { on: "/settings/code" },
  claim: { on: "/review" },
  snooze: { on: "/review" },
  "create-thread": { on: "/threads/new", fill: { title: "Once" }, adds: { threads: 1 } },
  "rename-thread": { on: "$thread", fill: { title: "Renamed" } },
  "set-lead": { on: "$thread" },
  "set-pr": { on: "$thread", fill: { pr_url: "https://github.com/acme/shop/pull/999" } },
  "detach-pr": { on: "$thread" },
  "pin-thread": { on: "$thread" },
  "settle-thread": { on: "$thread" },
  "share-evidence": { on: "$thread" },
  "share-thread": { on: "$thread" },
  "preview-brief": { on: "$thread" },
  "purge-history": { on: "$thread" },
  "archive-thread": { on: "$thread" },
  "trash-thread": { on: "$thread", adds: { threads: -1 } },
  "free-build-output": { on: "/worktrees", via: "/worktrees/free?" },
  worktree: { on: "/worktrees", adds: { reclaimed: 1 } },
  "reclaim-selection": {
    on: "/worktrees",
    tick: /Safe to reclaim|Nothing to lose/,
    via: "#selection",
    adds: { reclaimed: 1 },
  },
  "reclaim-policy": { on: "/worktrees" },
  "watch-new-prs": { on: "/settings" },
  "share-all-evidence": { on: "/settings" },
  "share-words": { on: "/settings" },
  "add-repo": { on: "/settings", fill: { path: "$repo" } },
  "remove-repo": { on: "/settings" },
  "repo-rules": { on: "/settings" },
  "add-repo-rules": { on: "/settings", fill: { repo: "acme/other", ignored_checks: "flaky" } },
  "set-chat-webhook": { on: "/settings", fill: { url: "$chat" } },
  "test-chat-webhook": { on: "/settings", adds: { posts: 1 } },
  "remove-chat-webhook": { on: "/settings" },
  "switch-waking": { on: "/settings/agents" },
  "cap-waking": { on: "/settings/agents" },
  budget: { on: "/settings/agents", fill: { per_day: "50" } },
  "set-price": { on: "/settings/prices", fill: { input: "1", output: "2" } },
  "remove-price": { on: "/settings/prices" },
  invite: { on: "/settings/people", fill: { name: "dev-new" }, adds: { invitations: 1 } },
  "withdraw-invitation": { on: "/settings/people", adds: { invitations: -1 } },
  "create-token": { on: "/settings/access", fill: { name: "Once" }, adds: { tokens: 1 } },
  "revoke-token": { on: "/settings/access", adds: { tokens: -1 } },
  "invite-host": { on: "/settings/hosts" },
  "set-role": { on: "/settings/people" },
  "create-recovery-link": { on: "/settings/people" },
  "remove-person": { on: "/settings/people", adds: { tokens: -1 } },
  "reinstate-person": { on: "/settings/people" },
};
/** The demo starts no agents and has no other machine, so tests below press these. */
const ELSEWHERE = [
  ...["send-message", "send-failure", "hand-over", "stop-runs", "spawn-worker", "take-over"],
  ...["host-policy", "revoke-host", "remove-host"],
  ...[
    "save-draft",
    "suggest-change",
    "edit-draft",
    "discard-draft",
    "mark-viewed",
    "mark-reviewed",
    "send-comments",
  ],
  ...["release-comments", "reopen-comment", "resolve-comment", "pass-on-comments", "ask-for-code"],
  "ask-for-evidence",
  ...["rerun-jobs", "mark-ready", "update-branch", "reply-on-github", "resolve-on-github", "submit-review"],
  ...["merge-pr", "stop-auto-merge", "disconnect-browser"],
];
/** These need a second browser or a GitHub sign-in. Each only deletes one row, by its id. */
const NOT_PRESSED = ["end-session", "dismiss-recoveries", "disconnect-github"];
/** It has no button. */
const SAVES_ITSELF = "save-summary";

/** Double-clicks the action's first button, and checks that all that it sent was one press with one answer. */
async function pressTwice(page: Page, action: string, fill: Record<string, string> = {}): Promise<void> {
  const path = `/actions/${action}`;
  await page.locator("details").evaluateAll((folds) => folds.map((fold) => fold.setAttribute("open", "")));
  const form = page.locator(`form[action="${path}"], form:has([formaction="${path}"])`).first();
  for (const [name, text] of Object.entries(fill)) await form.locator(`[name=${name}]`).fill(text);
  const id = await form.getAttribute("id");
  const button = page.locator(
    `form[action="${path}"] button[type=submit]:not([form]):enabled, [formaction="${path}"], button[form="${id}"]`,
  );
  const sent = new Set<string | null>();
  const answers: string[] = [];
  await page.route("**/actions/*", async (route) => {
    // A draft that saves itself is no press.
    if (!route.request().postData()?.includes("press=")) return route.continue();
    sent.add(`${route.request().url()} ${route.request().postData()}`);
    const both = await Promise.all([route.fetch(), route.fetch()]);
    const texts = await Promise.all(both.map(async (answer) => `${answer.status()} ${await answer.text()}`));
    await sleep(DELAY);
    answers.push(...texts);
    await route.fulfill({ response: both[1] });
  });
  await button.first().dblclick({ delay: 40 });
  await expect.poll(() => answers.length, action).toBeGreaterThan(0);
  await page.unrouteAll({ behavior: "wait" });
  await expect(page.locator("[aria-busy]")).toHaveCount(0);
  expect([...sent], action).toHaveLength(1);
  expect([...new Set(answers)], action).toEqual([expect.stringMatching(/^200 /)]);
}

async function openDemo(deck: Deck, page: Page): Promise<void> {
  await deck.stopServer();
  await deck.launch(["demo", "--listen", "127.0.0.1:0"]);
  await page.goto(deck.link);
}

async function list(page: Page, path: string): Promise<Json[]> {
  return (await (await page.request.get(new URL(`/api/v1${path}`, page.url()).href)).json()).items;
}

test("these tests know every action", () => {
  const source = readdirSync(ACTIONS).map((file) => readFileSync(new URL(file, ACTIONS), "utf8"));
  const all = [...source.join().matchAll(/endpoint = "([^"]+)"/g)].map((match) => match[1]);
  expect([...Object.keys(DEMO), ...ELSEWHERE, ...NOT_PRESSED, SAVES_ITSELF].sort()).toEqual(all.sort());
});

test("each action of the demo has one effect", async ({ deck, page }) => {
  test.setTimeout(600_000);
  let posts = 0;
  const chat = createServer((_, response) => response.end(String(++posts)));
  await once(chat.listen(0, "127.0.0.1"), "listening");
  page.setDefaultTimeout(20_000);
  await openDemo(deck, page);
  const worker = page.getByRole("link", { name: "Fix cart totals rounding", exact: true });
  // The demo takes only repositories in its own folder.
  const repo = `${(await list(page, "/worktrees"))[0]?.path}-extra`;
  deck.git("clone", "--quiet", deck.shop, repo);
  const names: Record<string, string> = {
    $thread: String(await worker.getAttribute("href")),
    $lead: String(
      await page.getByRole("link", { name: "Checkout redesign", exact: true }).getAttribute("href"),
    ),
    $repo: repo,
    $chat: `http://127.0.0.1:${(chat.address() as AddressInfo).port}/hook`,
  };
  const forms = async (path: string, action: string) =>
    (await (await page.request.get(deck.origin + path)).text()).split(`/actions/${action}"`).length - 1;
  // The demo also reclaims by itself.
  const byPeople = async () => (await list(page, "/audit?limit=1000")).filter(({ person }) => person);
  const count = async (): Promise<Counts> => ({
    threads: (await list(page, "/threads")).length,
    reclaimed: (await byPeople()).filter((line) => JSON.stringify(line).includes("reclaimed the")).length,
    tokens: await forms("/settings/access", "revoke-token"),
    invitations: await forms("/settings/people", "withdraw-invitation"),
    audited: (await byPeople()).length,
    posts,
  });

  let before = await count();
  for (const [action, { on, via, tick, fill = {}, adds = {} }] of Object.entries(DEMO)) {
    await openLive(page, deck.origin + (names[on] ?? on));
    if (tick) await page.locator("tr", { hasText: tick }).locator("[form=selection]").first().check();
    if (via) {
      await page
        .locator(via === "#selection" ? "#selection [type=submit]" : `[href^="${via}"]`)
        .first()
        .click();
      await page.waitForURL(/\?/);
      await expect(page.getByText("Live updates on")).toBeVisible();
    }
    const typed = Object.entries(fill).map(([name, text]) => [name, names[text] ?? text]);
    await pressTwice(page, action, Object.fromEntries(typed));
    const { audited, ...counted } = before;
    const expected = Object.entries(counted).map(([name, n]) => [
      name,
      n + (adds[name as keyof Counts] ?? 0),
    ]);
    await expect(async () => {
      before = await count();
      expect(before, action).toMatchObject(Object.fromEntries(expected));
    }).toPass({ timeout: 20_000 });
    expect(before.audited - audited, action).toBeLessThanOrEqual(1);
  }
  chat.close();
});

test("a second click does not reach the row that has slid under the pointer", async ({ deck, page }) => {
  await openDemo(deck, page);
  await openLive(page, `${deck.origin}/inbox?show=unread`);
  const buttons = page.getByRole("button", { name: "Mark read" });
  const unread = await buttons.count();
  await buttons.first().hover();
  const box = await buttons.first().boundingBox();
  // The page itself looks at the moment when the next row has come, which no click from outside could hit.
  const isClickable = page.evaluate(
    ([x, y]) =>
      new Promise((resolve) => {
        const row = document.querySelector("#notices [data-row]");
        const look = () =>
          row?.isConnected || resolve(Boolean(document.elementFromPoint(x, y)?.closest("button")));
        new MutationObserver(look).observe(document.body, { childList: true, subtree: true });
      }),
    [Number(box?.x) + 20, Number(box?.y) + 10],
  );
  await buttons.first().click();
  expect(await isClickable).toBe(false);
  await buttons.first().click();
  await expect(buttons).toHaveCount(unread - 2);
});

test("each button that starts or stops an agent does so once, and typing goes on meanwhile", async ({
  deck,
  page,
  crew,
}) => {
  const never = new Latch();
  crew.script = async ({ fresh }) => {
    if (fresh.includes("Think hard")) await never.pass();
    return { say: "Tried." };
  };
  // An answer moves the forms down, and would take a control from under the pointer.
  const expectAnswers = async (count: number) => {
    await expect(page.locator(".turn", { hasText: "Tried." })).toHaveCount(count);
    await expect(page.locator('form[action="/actions/stop-runs"]')).toHaveCount(0);
  };
  const pr_url = await deck.pr("work", failing);
  const id = await deck.threadIn(deck.worktree("work"), { title: "Work", pr_url });
  await deck.api("POST", "/refresh");
  await page.goto(deck.link);
  await openLive(page, `${deck.origin}/threads/${id}`);
  await pressTwice(page, "send-failure");
  await expect.poll(() => deck.runs(id)).toEqual(["done"]);
  await expectAnswers(1);

  // The browser refuses this cap, so nothing is previewed, and nothing is handed over.
  await page.locator("#brief-tuning").evaluate((fold) => fold.setAttribute("open", ""));
  const cap = page.getByLabel("Size cap");
  await cap.fill("5");
  await page.getByRole("radio", { name: "none" }).check();
  await page.getByRole("button", { name: "Hand to Codex" }).click();
  await cap.fill("");
  await cap.blur();
  await expect(page.getByText("Nothing is sent.")).toBeVisible();
  await pressTwice(page, "hand-over");
  await expect.poll(() => deck.runs(id)).toEqual(["done", "done"]);
  expect(crew.lastGot("not your memory")).toBe(false);
  await expectAnswers(2);

  const message = page.getByLabel(/^Message /);
  await pressTwice(page, "send-message", { content: "Think hard" });
  await expect.poll(() => never.reached).toBe(true);
  const sending = new Latch();
  await page.route("**/send-message", async (route) => sending.pass().then(() => route.continue()));
  await message.fill("Then this.");
  await page.getByRole("button", { name: "Send", exact: true }).click();
  await expect.poll(() => sending.reached).toBe(true);
  await message.fill("Then this. And more");
  sending.open();
  await expect(message).toHaveValue("And more");
  await expect(page.locator(".turn").last()).toContainText(/Waiting.*Then this\./s);

  await pressTwice(page, "stop-runs");
  await expect.poll(() => deck.runs(id)).toEqual(["done", "done", "stopped", "stopped"]);
  await expect(page.locator(".turn", { hasText: "Then this." })).toContainText("Cancelled");

  await openLive(page, `${deck.origin}/threads/new`);
  await pressTwice(page, "spawn-worker", { prompt: "Once" });
  const threads = await deck.list("/threads");
  expect(threads).toHaveLength(2);
  await openLive(page, `${deck.origin}/crew?threads=${threads[1]?.id}`);
  await page.getByRole("combobox", { name: "New lead" }).selectOption(id);
  await pressTwice(page, "take-over");
});

test("a host is joined by a command that can be copied and reloaded, then revoked and removed", async ({
  deck,
  page,
  context,
}) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.goto(deck.link);
  await openLive(page, `${deck.origin}/settings/hosts`);
  await page.getByRole("button", { name: "Add a machine" }).click();
  await expect(page.getByText("a teammate cannot use it")).toBeVisible();
  await page.getByRole("button", { name: "Copy" }).click();
  await expect(page.getByText("Copied.")).toBeVisible();
  const command = await page.evaluate(() => navigator.clipboard.readText());
  await page.reload();
  await expect(page.locator(".secret")).toHaveText(command);

  const home = `${deck.home}/laptop`;
  deck.git("clone", "--quiet", deck.shop, `${home}/shop`);
  deck.git("-C", `${home}/shop`, "worktree", "add", "--quiet", "../work");
  const terms = [`${home}/shop`, "--name", "laptop", "--allow-reclaim"];
  await deck.host({ ...deck.env, HOME: home }, ...command.split(" ").slice(2, -1), ...terms);
  await expect.poll(() => deck.list("/threads")).toHaveLength(1);
  const thread = `${deck.origin}/threads/${(await deck.list("/threads"))[0]?.id}`;
  await page.goto(thread);
  await expect(page.getByRole("region", { name: "History" })).toContainText(/does not share.*--allow-runs/s);
  await expect(page.getByRole("button", { name: "Send" })).toHaveCount(0);

  await openLive(page, `${deck.origin}/settings/hosts`);
  for (const action of ["host-policy", "revoke-host", "remove-host"]) await pressTwice(page, action);
  expect(await deck.list("/hosts")).toHaveLength(1);
  await page.goto(thread);
  await expect(page.getByRole("main")).toContainText("laptop was revoked");
  await expect(page.getByRole("main")).not.toContainText(/offline/i);
});

test("each action of a review has one effect", async ({ deck, page, browser, crew }) => {
  test.slow();
  const [, url] = await cartPr(deck);
  const thread = (await deck.list("/threads"))[0]?.id;
  const comments = async () =>
    (await list(other, `${new URL(url).pathname}/comments`)).map(({ state, body }) => `${state}: ${body}`);
  const other = await signedIn(deck, browser, "dev-b");
  crew.script = () => ({ say: "Seen." });
  await page.goto(deck.link);
  await openLive(other, url);
  await pressTwice(other, "ask-for-code");
  await openLive(page, `${deck.origin}/inbox`);
  await expect(page.getByText("dev-b asks to see").first()).toBeVisible();
  await expect(page.locator("#for-you-card li")).toHaveCount(1);
  await pressTwice(other, "ask-for-evidence");
  await expect(page.locator("#for-you-card li")).toHaveCount(2);
  await deck.api("PUT", "/code-access", { repo: "acme/shop", role: "member" });

  await openLive(other, `${url}?at=pr&edit=new`);
  await pressTwice(other, "save-draft", { body: "Never mind" });
  await pressTwice(other, "discard-draft");
  await lineNumber(other, 45).press("c");
  await pressTwice(other, "suggest-change", { body: "So" });
  await pressTwice(other, "save-draft");
  expect(await comments()).toEqual(["draft: So\n\n```suggestion\nconst line45 = total;\n```"]);
  await other.getByRole("link", { name: "Edit" }).click();
  await pressTwice(other, "edit-draft", { body: "Round it" });
  for (const action of ["mark-viewed", "mark-reviewed", "send-comments"]) await pressTwice(other, action);
  await expect(other.getByRole("checkbox", { name: /^Viewed/ })).toBeChecked();
  await openLive(page, url);
  await pressTwice(page, "release-comments");
  await expect.poll(() => deck.runs(thread)).toEqual(["done"]);

  await other.getByRole("link", { name: "Reopen" }).click();
  await pressTwice(other, "reopen-comment", { body: "Again" });
  await expect(other.locator(".say")).toHaveCount(2);
  await pressTwice(other, "send-comments");
  await page.getByRole("link", { name: "Copy as a prompt" }).click();
  await expect(page.locator("#prompt")).toBeVisible();
  await expect(page.getByText("Live updates on")).toBeVisible();
  await pressTwice(page, "pass-on-comments");
  await expect(other.getByRole("article")).toContainText("Passed on by hand");
  await pressTwice(other, "resolve-comment");
  expect([await comments(), await deck.runs(thread)]).toEqual([["resolved: Round it"], ["done"]]);
  await other.context().close();
});

test("each write to GitHub is made once", async ({ deck, page }) => {
  test.slow();
  const [work, url] = await cartPr(deck);
  await deck.control("repo", { repo: "acme/shop", allows_auto_merge: true });
  await deck.pr("fix", { ...failing, draft: true, threads: [thread(1, "dev-c", CART, 45, "Why?")] });
  await deck.api("POST", "/refresh");
  await page.goto(deck.link);
  await connect(deck, page, "dev-b");
  const press = async (below: string, action: string, fill = {}) => {
    await openLive(page, url + below);
    await pressTwice(page, action, fill);
  };
  await press("", "rerun-jobs");
  await press("", "mark-ready");
  await press("", "reply-on-github", { body: "Because." });
  await press("", "resolve-on-github");
  await deck.pr("fix", { merge_state: "BEHIND", checks: [] });
  await deck.api("POST", "/refresh");
  await press("/merge", "update-branch");
  await deck.pr("fix", { auto_merge: true });
  await push(deck, work, "fix");
  await press("/merge", "stop-auto-merge");
  await expect(page.getByText("Auto-merge is on")).toBeHidden();
  await press("/review", "submit-review");
  await expect(page).toHaveURL(/merge/);
  await press("/merge", "merge-pr");
  await expect(page.getByText("Merged into main")).toBeVisible();
  expect((await deck.writes()).map((write) => write.replace("dev-b ", ""))).toEqual([
    ...[
      "rerun-failed-jobs",
      "markPullRequestReadyForReview",
      "addPullRequestReviewThreadReply",
      "resolveReviewThread",
    ],
    ...["updatePullRequestBranch", "disablePullRequestAutoMerge", "addPullRequestReview", "mergePullRequest"],
  ]);
  await openLive(page, `${deck.origin}/settings/github`);
  await pressTwice(page, "disconnect-browser");
});
