// Ending a review on GitHub: connecting, reviewing and merging.
import type { Page } from "@playwright/test";
import { expect, expectAccessible, failing, openLive, test } from "./support/fixtures.ts";
import { cartPr, commit, connect, editCart, lineNumber, push } from "./support/review.ts";

/** Presses keys that lead to another page, and waits until that one takes keys. */
async function go(page: Page, address: RegExp, ...keys: string[]): Promise<void> {
  // A PR's page has its bar only once its code has been fetched.
  const key = keys.find((key) => key !== "j");
  await expect(page.locator(`[data-key="${key}"]`).first()).toBeVisible();
  const loaded = page.waitForEvent("load", { timeout: 60_000 });
  for (const key of keys) await page.keyboard.press(key);
  await loaded;
  await expect(page).toHaveURL(address);
  await expect(page.getByText("Live updates on")).toBeVisible();
}

test("three PRs go from the queue to merged by keyboard, and a fourth is shown to conflict", async ({
  deck,
  page,
}) => {
  test.slow();
  for (const branch of ["one", "two", "three"]) {
    const work = deck.worktree(branch);
    commit(deck, work, { [`${branch}.js`]: "export {};\n" });
    await push(deck, work, branch);
  }
  await deck.worker("clashes", {});
  await deck.pr("clashes", { draft: true, conflicts_with: [1, 2, 3] });
  await page.goto(deck.link);
  await connect(deck, page, "dev-b");
  await deck.api("POST", "/refresh");
  await openLive(page, `${deck.origin}/review`);

  await go(page, /prs\/[^/]+$/, "j", "r");
  for (const left of [2, 1, 0]) {
    await go(page, /\/review\?head=/, "f");
    await go(page, /\/merge\?head=/, "a", "Enter");
    await expect(page.getByText("Approved, its checks pass, and nothing is unresolved.")).toBeVisible();
    await go(page, /\/merge\?head=/, "m", "Enter");
    await expect(page.getByText("Merged into main.")).toBeVisible();
    await expect(page.getByText("#4 conflicts with main")).toBeVisible();
    await go(page, left ? /prs\/[^/]+$/ : /\/review$/, "x");
  }
  expect(await deck.writes()).toEqual(
    Array(3).fill(["dev-b addPullRequestReview", "dev-b mergePullRequest"]).flat(),
  );
});

test("a push while the question is open takes the button away, and a refusal keeps what was typed", async ({
  deck,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/403/);
  const [work, url] = await cartPr(deck);
  await deck.pr("fix", failing);
  await page.goto(deck.link);
  await openLive(page, `${url}/review`);
  await page.getByLabel("A personal access token").fill("dummy-token-of-dev-b");
  await page.getByRole("button", { name: "Connect", exact: true }).click();
  await expect(page.getByText("Live updates on")).toBeVisible();
  await deck.control("writes", { lacking: ["pull_requests"] });
  await page.getByRole("textbox", { name: "Summary" }).fill("Nearly.");
  await page.getByRole("button", { name: "Request changes" }).click();
  await expect(page.getByText("needs write access to Pull requests")).toBeVisible();
  await expect(page.getByRole("textbox", { name: "Summary" })).toHaveValue("Nearly.");

  await deck.control("writes", {});
  await page.getByRole("textbox", { name: "Summary" }).fill("Nearly there.");
  await page.keyboard.press("Control+Enter");
  await expect(page.locator("[aria-busy]")).toHaveCount(0);
  await openLive(page, `${url}/review`);
  await expect(page.getByRole("textbox", { name: "Summary" })).toHaveValue("Nearly there.");

  await openLive(page, `${url}/merge`);
  await expect(page.locator(".concerns")).toContainText(
    /Failing: unit.*It is not approved.*You have not reviewed/,
  );
  await expect(page.getByRole("button", { name: "Merge now" })).toBeVisible();
  editCart(deck, work, "line46 = 45", "line46 = tax");
  await push(deck, work, "fix");
  await expect(page.getByText("Nothing is merged until you have seen it")).toBeVisible();
  await expect(page.getByRole("button", { name: "Merge now" })).toBeHidden();
  expect(await deck.writes()).toEqual([]);
});

test("one's own PR gets comments and Mark reviewed, and its comment is drawn once with its thread", async ({
  deck,
  page,
}) => {
  const [, url] = await cartPr(deck);
  await page.goto(deck.link);
  await connect(deck, page, "dev-a");
  await openLive(page, url);
  await lineNumber(page, 45).focus();
  await page.keyboard.press("c");
  await page.getByLabel("Comment", { exact: true }).fill("Round it.");
  await page.getByRole("button", { name: "Save draft" }).click();
  await expect(page.getByText("1 draft")).toBeVisible();
  await page.getByRole("link", { name: "Finish review" }).click();
  await expect(page.getByText("GitHub lets nobody approve their own")).toBeVisible();
  await expect(page.getByRole("button", { name: "Mark reviewed" })).toBeVisible();
  await expect(page.getByRole("button", { name: "Approve" })).toBeHidden();
  await expectAccessible(page);
  await page.getByRole("button", { name: "Comment" }).click();

  const comment = page.getByRole("article", { name: "Comment by dev-a" });
  await expect(comment.getByText("Also on GitHub")).toBeVisible();
  await expect(page.locator(".talk").getByText("Round it.")).toHaveCount(1);
  await comment.getByText("Reply on GitHub").click();
  await comment.getByLabel("Reply").fill("And the tax.");
  await expectAccessible(page);
  await comment.getByRole("button", { name: "Reply as dev-a" }).click();
  await expect(comment.locator(".say-text").getByText("And the tax.")).toBeVisible();
});

test.describe("without JavaScript", () => {
  test.use({ javaScriptEnabled: false });

  test("a PR is approved and put into the merge queue", async ({ deck, page }) => {
    const [, url] = await cartPr(deck);
    await deck.control("repo", { repo: "acme/shop", has_merge_queue: true });
    await page.goto(deck.link);
    await connect(deck, page, "dev-b");
    await page.goto(`${url}/review`);
    await page.getByRole("button", { name: "Approve" }).click();
    await page.getByRole("button", { name: "Add to the merge queue" }).click();
    await expect(page.getByText("It is in the merge queue.")).toBeVisible();
    expect(await deck.writes()).toEqual(["dev-b addPullRequestReview", "dev-b enqueuePullRequest"]);
  });
});
