import { expect, failing, markPage, openLive, passing, row, test } from "./support/fixtures.ts";
import { thread } from "./support/review.ts";

const [FIRST, SECOND] = ["a".repeat(40), "b".repeat(40)];

test("two people go through a whole review round by keyboard", async ({ deck, page, browser }) => {
  await deck.pr("cart", { title: "cart", head: FIRST, files: [["src/cart.js", 8, 2]] });
  for (const title of ["cart", "login", "search"]) {
    await deck.pr(title, { title });
    await deck.worker(title);
  }
  await page.goto(deck.link);
  const other = await (await browser.newContext()).newPage();
  await other.request.post(`${deck.origin}/sign-in`, {
    form: { token: deck.token("dev-b", "--role", "member") },
  });
  for (const each of [page, other]) await openLive(each, `${deck.origin}/review`);
  const wasNotReloaded = await markPage(page);
  const press = async (who: typeof page, ...keys: string[]) => {
    for (const key of keys) await who.keyboard.press(key);
  };
  const card = page.locator("#card");
  await expect(row(other, "search")).toContainText("No review yet");

  await press(page, "j", "c");
  await expect(row(other, "cart")).toContainText("dev-a is on it");
  await press(other, "j", "c", "j", "c");
  await expect(row(page, "login")).toContainText("dev-b is on it");
  await expect(row(page, "cart").getByRole("button", { pressed: true })).toBeVisible();

  await press(page, "j", "j", "Enter");
  await expect(card.getByRole("heading", { name: "search" })).toBeVisible();
  await press(page, "s");
  await expect(row(page, "search")).toHaveCount(0);
  await expect(page.getByRole("link", { name: "login", exact: true })).toBeFocused();
  await expect(row(other, "search")).toBeVisible();
  await press(page, "k", "Enter");
  await expect(card).toContainText("src/cart.js");
  await expect(row(page, "cart").locator("[data-key=o]")).toHaveAttribute(
    "href",
    "https://github.com/acme/shop/pull/1",
  );

  const review = (id: number, state: string, commit: string) => ({
    decision: state,
    reviews: [{ id, author: "dev-a", state, commit }],
  });
  await deck.pr("cart", {
    ...review(1, "CHANGES_REQUESTED", FIRST),
    threads: [thread(2, "dev-a", "src/cart.js", 4, "Why?", FIRST)],
  });
  await expect(row(other, "cart")).toContainText(/Changes requested by dev-a.*Stuck/);
  await expect(card).toContainText("1 unresolved thread");
  await deck.pr("cart", { head: SECOND, ...failing });
  await expect(card).toContainText("FAIL unit");
  await deck.pr("cart", passing);
  await expect(card.getByRole("link", { name: "Changes since your review" })).toHaveAttribute(
    "href",
    /^\/prs\/p-\w+$/,
  );
  await expect(page.getByRole("link", { name: "cart", exact: true })).toBeFocused();
  await deck.pr("cart", review(3, "APPROVED", SECOND));
  await expect(other.getByRole("region", { name: "Suggested merge order" })).toContainText(
    /cart.*Overlaps no other ready PR/,
  );
  await deck.pr("cart", { state: "MERGED" });
  await deck.pr("search", { head: SECOND });
  await expect(page.locator("[data-row] .title")).toHaveText(["login", "search"]);
  await wasNotReloaded();
  await other.context().close();
});

test("in one column, keys act on the row that looks selected, and keep their place", async ({
  deck,
  page,
}) => {
  for (const title of ["cart", "login", "search"]) {
    await deck.pr(title, { title });
    await deck.worker(title);
  }
  await deck.api("POST", "/refresh");
  await page.setViewportSize({ width: 900, height: 700 });
  await page.goto(deck.link);
  await openLive(page, `${deck.origin}/review`);
  await expect(row(page, "search")).toBeVisible();
  for (const key of ["/", "Escape", "c"]) await page.keyboard.press(key);
  await expect(row(page, "cart").getByRole("button", { pressed: true })).toBeVisible();
  for (const key of ["j", "j", "Enter"]) await page.keyboard.press(key);
  await expect(page.locator("#card").getByRole("heading", { name: "login" })).toBeInViewport();
  await page.keyboard.press("j");
  await expect(row(page, "search").getByRole("link").first()).toBeFocused();
  await page.getByRole("link", { name: "Close" }).click();
  await expect(page.locator("#card")).toBeHidden();
});

test.describe("without scripts", () => {
  test.use({ javaScriptEnabled: false });

  test("a PR can be opened, claimed, snoozed and woken", async ({ deck, page }) => {
    await deck.pr("cart", { title: "cart" });
    await deck.worker("cart");
    await deck.api("POST", "/refresh");
    await page.goto(deck.link);
    await page.getByRole("link", { name: /^Review/ }).click();
    await page.getByRole("button", { name: "Claim shop #1" }).click();
    await expect(page.locator("#card")).toContainText("dev-a is on it");
    await page.getByRole("button", { name: "Snooze shop #1" }).click();
    await page.getByRole("link", { name: "Show the 1 that you snoozed" }).click();
    await page.getByRole("button", { name: "Wake shop #1" }).click();
    await page.getByRole("link", { name: "Back to the queue" }).click();
    await expect(row(page, "cart")).toBeVisible();
  });
});
