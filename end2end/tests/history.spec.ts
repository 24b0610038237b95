import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Deck } from "./support/deck.ts";
import { expect, markPage, openLive, test } from "./support/fixtures.ts";

function say(deck: Deck, cwd: string, type: string, content: unknown): void {
  const folder = join(deck.home, ".claude/projects/shop");
  mkdirSync(folder, { recursive: true });
  appendFileSync(join(folder, "s.jsonl"), `${JSON.stringify({ type, cwd, message: { content } })}\n`);
}

/** A thread with 120 turns. Gives its worktree and its page's address. */
async function talkative(deck: Deck): Promise<[string, string]> {
  const tree = deck.worktree("fix/cart");
  for (let n = 1; n <= 120; n++) say(deck, tree, n % 2 ? "user" : "assistant", `Turn ${n}.`);
  await deck.api("POST", "/refresh");
  const [thread] = (await deck.api("GET", "/threads")).items as { id: string }[];
  return [tree, `${deck.origin}/threads/${thread?.id}`];
}

test("history opens at its newest turn, follows the session, and runs nothing that was said", async ({
  deck,
  page,
}) => {
  const [tree, url] = await talkative(deck);
  await page.goto(deck.link);
  await openLive(page, url);
  const history = page.getByRole("region", { name: "History" });
  const wasNotReloaded = await markPage(page);
  await expect(history.getByText("Turn 120.")).toBeInViewport();

  say(deck, tree, "assistant", [{ type: "tool_use", id: "1", name: "Bash", input: { command: "ls" } }]);
  say(deck, tree, "user", [{ type: "tool_result", tool_use_id: "1", content: "</pre><i>cart.js" }]);
  say(
    deck,
    tree,
    "assistant",
    '**Found** ![x](http://images.invalid/x.png) <img src="http://images.invalid/y">',
  );
  await expect(history.locator("strong", { hasText: "Found" })).toBeInViewport();
  await expect(history.locator("img, i")).toHaveCount(0);
  await expect(history.getByText("</pre><i>cart.js")).toBeHidden();
  await history.getByText("Bash").click();
  await expect(history.getByText("</pre><i>cart.js")).toBeVisible();
  await wasNotReloaded();

  await history.getByRole("link", { name: "Earlier turns" }).click();
  await expect(history.getByText("Turn 1.")).toBeAttached();
});

test("a prompt shows as typed, an answer has its source, and paging keeps the brief's settings", async ({
  deck,
  page,
}) => {
  const [tree, url] = await talkative(deck);
  say(deck, tree, "user", "Is **2*3*4** in __init__.py?");
  say(deck, tree, "assistant", "**Yes**, in __init__.py.");
  say(deck, tree, "user", `${"a ".repeat(20_000)}the middle ${"z ".repeat(20_000)}`);
  await page.goto(deck.link);
  await openLive(page, `${url}?mode=recent&turns=3`);
  const history = page.getByRole("region", { name: "History" });
  await expect(history).toContainText(/Is \*\*2\*3\*4\*\* in __init__\.py\?.*Yes, in __init__\.py\./s);
  await expect(history).not.toContainText("the middle");
  await history.getByRole("link", { name: /^Open all/ }).click();
  await expect(page.getByRole("main")).toContainText("the middle");
  await page.goBack();
  await history.getByRole("link", { name: "Source" }).last().click();
  await expect(page.locator("#source-text")).toHaveText("**Yes**, in __init__.py.");
  await page.goBack();
  await history.getByRole("link", { name: "Earlier turns" }).click();
  await expect(history.getByText("Turn 1.")).toBeAttached();
  await expect(page.getByRole("spinbutton", { name: "Turns" })).toHaveValue("3");
});

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with scripts" : "without scripts", () => {
    test.use({ javaScriptEnabled, permissions: ["clipboard-read", "clipboard-write"] });

    test("the preview shows, copies and downloads exactly what the route gives", async ({ deck, page }) => {
      const [, url] = await talkative(deck);
      await page.goto(deck.link);
      await (javaScriptEnabled ? openLive(page, url) : page.goto(url));
      const brief = page.getByRole("region", { name: "Brief", exact: true });
      await expect(brief).toContainText("90 older turns over the turn cap");
      await brief.getByText("Tune and read it").click();
      await brief.getByLabel("Size cap").fill("1500");
      await brief.getByRole("radio", { name: "full" }).check();
      if (!javaScriptEnabled) await brief.getByRole("button", { name: "Preview" }).click();

      const expected = await deck.api("GET", `${new URL(url).pathname}/brief?mode=full&max_chars=1500`);
      await expect(brief).toContainText(`Left out: ${expected.omitted} older turns over the size cap`);
      await expect(brief.getByRole("radio", { name: "full" })).toBeChecked();
      expect(await brief.locator("pre").textContent()).toBe(expected.text);
      const [download] = await Promise.all([
        page.waitForEvent("download"),
        brief.getByRole("link", { name: "Download" }).click(),
      ]);
      expect(readFileSync(await download.path(), "utf8")).toBe(expected.text);
      await expect(brief.getByRole("button", { name: "Copy" })).toHaveCount(Number(javaScriptEnabled));
      if (javaScriptEnabled) {
        await brief.getByRole("button", { name: "Copy" }).click();
        await expect(page.getByText("Copied.")).toBeVisible();
        expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(expected.text);
      }
    });
  });
}

test("what an agent says redraws only the tabs that show its thread", async ({ deck, page, context }) => {
  await deck.stopServer();
  await deck.serve("--refresh-every", "1h");
  const [tree, url] = await talkative(deck);
  await openLive(page, deck.link);
  const thread = await openLive(await context.newPage(), url);
  const other = await openLive(
    await context.newPage(),
    `${deck.origin}/threads/${await deck.thread({ title: "Other" })}`,
  );
  const revision = async (tab: typeof page) =>
    Number(await tab.locator("#app").getAttribute("data-revision"));
  let answers = 0;
  // An inspection may redraw every tab at any time, so it takes one answer that falls between those.
  await expect(async () => {
    const before = await revision(other);
    const answer = `Answer ${++answers}.`;
    say(deck, tree, "assistant", answer);
    await expect(thread.getByRole("region", { name: "History" }).getByText(answer)).toBeVisible();
    await expect(page.getByText(answer)).toBeVisible();
    await other.waitForTimeout(1_000);
    expect(await revision(other)).toBe(before);
  }).toPass({ timeout: 60_000 });

  await deck.thread({ title: "A third" });
  const shown = await revision(thread);
  await expect.poll(() => revision(other)).toBeGreaterThanOrEqual(shown);
});
