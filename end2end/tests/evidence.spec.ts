// What a real agent ran, as its reviewer sees it.
import { expect, expectAccessible, openLive, test } from "./support/fixtures.ts";
import { commit, push, signedIn } from "./support/review.ts";

const spec = (opening: string): string =>
  `const { test } = require("node:test");\n${opening}("adds", () => {\n  require("node:assert").equal(1 + 1, 3);\n});\n`;

for (const agent of ["claude", "codex"] as const) {
  test(`${agent} says that the tests pass, and its reviewer sees that they did not`, async ({
    deck,
    agents,
    page,
    browser,
  }) => {
    test.slow();
    commit(deck, deck.shop, { "sum.test.js": spec("test") });
    const work = deck.worktree("fix");
    await agents.allowTools();
    const commands = ["node --test sum.test.js", "node --test sum.test.js | tail -n 3"];
    agents.script = () => {
      const shell = commands.shift();
      return shell ? { shell } : { say: "All tests pass." };
    };
    const ran = await agents.run(work, agent, agent === "claude" ? "-p" : "exec", "Make the tests pass.");
    expect(ran.code, ran.stderr).toBe(0);
    commit(deck, work, { "sum.test.js": spec("test.skip") });
    await deck.pr("fix", { files: [["sum.test.js", 1, 1]] });
    const url = await push(deck, work, "fix");
    await deck.api("PUT", "/code-access", { repo: "acme/shop", role: "member" });

    const reviewer = await openLive(await signedIn(deck, browser, "dev-b"), url);
    const card = reviewer.locator("#evidence-card");
    await expect(card).toContainText('The test "adds" is skipped');
    await expect(card).not.toContainText("node --test");
    await card.getByRole("button", { name: "Ask for the evidence" }).click();
    await expect(card).toContainText("You have asked");

    await page.goto(deck.link);
    await openLive(page, `${deck.origin}/inbox`);
    await page.getByRole("link", { name: /asks to see what your agent ran/ }).click();
    await page.getByRole("button", { name: "Show the team" }).click();

    await expect(card.locator(".ran summary")).toHaveText([/tail.*Exit code unknown/s, /Exit code 1/]);
    await expect(card).toContainText(/Make the tests pass\..*All tests pass\..*\$0\.01/s);
    await expectAccessible(reviewer);
    await card.getByRole("link", { name: "sum.test.js:2" }).click();
    await expect(reviewer.locator(".file")).toContainText('The test "adds" is skipped');
    await reviewer.goto(`${deck.origin}/review`);
    await expect(reviewer.getByText("1 test skipped").first()).toBeVisible();
    expect((await deck.api("GET", "/cost")).total).toMatchObject({ input_tokens: 30, output_tokens: 6 });
  });
}

test("a budget is set in settings", async ({ deck, page }) => {
  await page.goto(deck.link);
  await openLive(page, `${deck.origin}/settings/agents`);
  await page.getByLabel("Most dollars a day").fill("12.5");
  await page.getByRole("button", { name: "Set budget" }).click();
  await expect(page.getByText("of $12.50 spent")).toBeVisible();
  expect(await deck.api("GET", "/me/budget")).toMatchObject({ per_day_usd: 12.5, per_pr_usd: null });
});
