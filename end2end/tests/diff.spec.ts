// Reading a diff.
import { chmodSync, symlinkSync, writeFileSync } from "node:fs";
import { expect, expectAccessible, markPage, openLive, row, test } from "./support/fixtures.ts";
import { CART, cart, cartPr, commit, editCart, fileOf, lineNumber, push } from "./support/review.ts";

test("each kind of change is shown for what it is, and other people's code stays text", async ({
  deck,
  page,
}) => {
  const markup = `</td><script>alert(1)</script>"><i>`;
  const latin = (word: string) => Buffer.from(`${word}\n`, "latin1");
  commit(deck, deck.shop, {
    "old.js": cart,
    "run.sh": "ls\n",
    "latin.txt": latin("café"),
    "dos.txt": "a\nb\n",
    "space.py": "a = 1\n",
  });
  const work = deck.worktree("fix");
  deck.git("-C", work, "mv", "old.js", "new.js");
  chmodSync(`${work}/run.sh`, 0o755);
  symlinkSync("../secret", `${work}/link`);
  commit(deck, work, {
    "latin.txt": latin("cafè"),
    "dos.txt": "a\r\nb\n",
    "space.py": "a  =  1\n",
    "logo.png": Buffer.from([0, 1, 2]),
    "yarn.lock": "left-pad\n",
    "min.txt": "x".repeat(1_000_000),
    "huge.txt": "a line\n".repeat(7_200_000),
    "trojan.js": `if (admin\u202e) {} // ${markup}\n`,
    "<i>.txt": "a\n",
  });
  deck.git("-C", work, "update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},kit`);
  deck.git("-C", work, "commit", "--quiet", "--message=Kit");
  const url = await push(deck, work, "fix");
  await page.goto(deck.link);
  await row(page, "fix").getByRole("link", { name: "#1" }).click();
  await expect(page).toHaveURL(url);
  for (const [path, shown] of Object.entries({
    "new.js": "Renamed from old.js",
    "run.sh": "Plain file → executable",
    link: /Symbolic link.*\.\.\/secret/s,
    kit: /Submodule.*Subproject commit 1111/s,
    "latin.txt": /caf\\xE9.*caf\\xE8/s,
    "dos.txt": "aCR",
    "logo.png": "Binary, 3 B",
    "yarn.lock": "This file is generated",
    "min.txt": "a line of 1,000,000 characters",
    "huge.txt": "This file has 50.4 MB",
    "trojan.js": `if (adminU+202E) {} // ${markup}`,
    "<i>.txt": "New",
  })) {
    await expect(fileOf(page, path), path).toContainText(shown);
  }
  await expect(page.locator("body script, i")).toHaveCount(0);
  await expect(fileOf(page, "trojan.js").locator(".syn-keyword")).toHaveText("if");
  await fileOf(page, "yarn.lock").getByRole("link", { name: "Show it anyway" }).click();
  await expect(fileOf(page, "yarn.lock")).toContainText("left-pad");
  await expectAccessible(page);
  await page.getByRole("link", { name: "Ignore whitespace" }).click();
  await expect(fileOf(page, "space.py")).toContainText("Only whitespace changed");
});

test("context expands, a line has a link, and a push never swaps the code", async ({ deck, page }) => {
  const [work, url] = await cartPr(deck);
  await page.goto(deck.link);
  await openLive(page, url);
  const wasNotReloaded = await markPage(page);
  await expect(page.locator("ins")).toHaveText("total");

  editCart(deck, work, "line45 = total", "line45 = rounded");
  await push(deck, work, "fix");
  await expect(page.getByText("You are still reading")).toBeVisible();
  await page.getByRole("link", { name: "20 lines above" }).click();
  await expect(page.locator("[data-line]").first()).toHaveText("22");
  await lineNumber(page, 30).click();
  await expect(page.getByRole("link", { name: "Comment on line 30" }).last()).toBeVisible();
  await lineNumber(page, 32).click({ modifiers: ["Shift"] });
  await expect(page.locator(".picked")).toHaveText(["30", "31", "32"]);
  await expect(page.locator("ins")).toHaveText("total");
  await wasNotReloaded();
  await page.reload();
  await expect(page.locator(".picked").last()).toBeInViewport();

  await page.getByRole("link", { name: "Show what changed" }).click();
  await expect(page.locator("del, ins")).toHaveText(["total", "rounded"]);
  await page.getByRole("link", { name: "Split" }).click();
  await expect(page.locator("tr", { has: page.locator("del") }).locator("ins")).toHaveText("rounded");
  await page.getByRole("combobox", { name: "From" }).selectOption("base");
  await page.getByRole("button", { name: "Compare" }).click();
  await expect(page.locator("del, ins")).toHaveText(["44", "rounded"]);
});

test("a large PR draws its first files at once, and the others as they come into view", async ({
  deck,
  page,
}) => {
  const work = deck.worktree("fix");
  const names = Array.from({ length: 60 }, (_, index) => `src/${100 + index}.txt`);
  commit(deck, work, Object.fromEntries(names.map((name) => [name, cart])));
  await page.goto(deck.link);
  await openLive(page, await push(deck, work, "fix"));
  await expect(fileOf(page, "src/100.txt")).toContainText("line90");
  await expect(fileOf(page, "src/150.txt")).not.toContainText("line90");
  await page.locator("#side").getByRole("link", { name: "src/150.txt" }).click();
  await expect(fileOf(page, "src/150.txt").getByText("const line1 = 0;")).toBeInViewport();
  const linked = fileOf(page, "src/150.txt").locator("tr[id$=R50] [data-line]");
  const tab = await openLive(
    await page.context().newPage(),
    deck.origin + (await linked.getAttribute("href")),
  );
  await expect(fileOf(tab, "src/149.txt")).toContainText("line90");
  await expect(tab.locator(".picked [data-line]")).toBeFocused();
  await expect(tab.locator(".picked")).toBeInViewport();
  await page.getByRole("button", { name: "Claim" }).click();
  await expect(page.getByRole("button", { name: "On it" })).toBeVisible();
  await expect(fileOf(page, "src/150.txt")).toContainText("line90");
});

test("a first fetch shows its progress, and a failure its cause", async ({ deck, page }) => {
  const fork = `${deck.home}/fork`;
  deck.git("clone", "--quiet", deck.shop, fork);
  deck.git("-C", fork, "switch", "--quiet", "-c", "cloud");
  commit(deck, fork, { [CART]: "from the cloud\n" });
  await deck.thread({ title: "Cloud", pr_url: await deck.pr("cloud", { fork: "someone/shop" }) });
  const url = await push(deck, fork, "cloud");
  await page.goto(deck.link);
  await page.goto(url);
  await expect(page.getByRole("main")).toContainText(
    "could not be fetched from github.com: it has no such repository",
  );

  // An open tab would fetch the code as soon as it can be had.
  await page.goto(deck.origin);
  commit(deck, fork, { "more.txt": "more\n" });
  await deck.pr("cloud", { git_dir: `${fork}/.git` });
  await push(deck, fork, "cloud");
  await deck.control("delay", { milliseconds: 1_000 });
  await page.goto(url);
  await expect(page.getByRole("heading", { name: "Fetching the code" })).toBeVisible();
  await expect(fileOf(page, CART)).toContainText("from the cloud");
  await page.goto(`${deck.origin}/worktrees`);
  await expect(page.locator("#code-cache")).toContainText(/takes up [\d.]+ K?B/);
});

test("a thread with no PR shows its worktree's changes", async ({ deck, page }) => {
  const work = deck.worktree("idea");
  commit(deck, work, { [CART]: cart });
  writeFileSync(`${work}/notes.md`, "Not committed.\n");
  const thread = await deck.threadIn(work, { title: "Idea" });
  await page.goto(deck.link);
  await page.goto(`${deck.origin}/threads/${thread}`);
  await page.getByRole("link", { name: "Changes" }).click();
  await expect(fileOf(page, "notes.md")).toContainText("Not committed.");
  await expect(fileOf(page, CART)).toContainText("line90");
  await expectAccessible(page);
});
