import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { expect, failing, openLive, passing, row, test } from "./support/fixtures.ts";

test("a notice arrives live in the inbox and on its lead's page, and goes stale", async ({
  deck,
  page,
  context,
}) => {
  const [first, second] = [
    await deck.thread({ title: "First lead" }),
    await deck.thread({ title: "Second lead" }),
  ];
  await deck.worker("a", { lead_id: first });
  await deck.worker("b", { lead_id: second });
  await page.goto(deck.link);
  const leadPage = await openLive(await context.newPage(), `${deck.origin}/threads/${first}`);
  await openLive(page, `${deck.origin}/inbox`);
  await expect(page.getByText("No notices yet")).toBeVisible();

  await deck.pr("a", failing);
  await deck.pr("b", { mergeable: "CONFLICTING" });
  await expect(page.getByRole("link", { name: "Inbox 2 unread" })).toBeVisible();
  await expect(leadPage.getByText(/^\[pr\] Worker .* PR #1 checks failed: "unit"/)).toBeVisible();
  await row(page, "b").getByRole("button", { name: "Mark read" }).click();
  await expect(leadPage).toHaveTitle("(1) First lead · Crewdeck");

  await deck.pr("a", passing);
  await expect(leadPage.getByText("No longer true")).toBeVisible();
  await page.getByRole("combobox", { name: "Lead" }).selectOption(first);
  await page.getByRole("button", { name: "Apply" }).click();
  await expect(page.locator("tbody tr")).toHaveText([
    /Checks recovered: unit/,
    /Checks failed: unit No longer true/,
  ]);
  await page.getByRole("button", { name: "Mark all read" }).click();
  await expect(page.getByRole("link", { name: "Inbox", exact: true })).toBeVisible();
});

test("browser notifications are off until chosen", async ({ deck, page, context }) => {
  await context.grantPermissions(["notifications"]);
  const shown: string[] = [];
  await context.exposeFunction("record", (words: string) => shown.push(words));
  // A headless browser has no desktop to look at, so each real notification is also recorded.
  // The headless shell reports the permission as denied, whatever was granted.
  await context.addInitScript(`
    window.Notification = class extends Notification {
      static permission = "granted";
      constructor(title, options) { super(title, options); record(title + ": " + options.body); }
    };`);
  await deck.worker("fix", { watched: true });
  await page.goto(deck.link);
  await openLive(page, `${deck.origin}/settings`);
  await deck.pr("fix", failing);
  await expect(page.getByRole("link", { name: "Inbox 1 unread" })).toBeVisible();

  await page.getByRole("button", { name: "My threads" }).click();
  await expect(page.getByRole("button", { name: "My threads", pressed: true })).toBeVisible();
  await deck.pr("fix", { state: "MERGED" });
  await expect.poll(() => shown).toEqual(["fix: #1 merged"]);
});

test("an admin points notices at a chat, whose URL is never shown again", async ({ deck, page }) => {
  const posts: string[] = [];
  const chat = createServer(async (request, response) => {
    posts.push(JSON.parse(await text(request)).text);
    response.end();
  }).listen(0, "127.0.0.1");
  await once(chat, "listening");
  await deck.worker("fix", { watched: true });
  await page.goto(deck.link);
  await openLive(page, `${deck.origin}/settings`);

  await page
    .getByLabel("URL of an incoming webhook")
    .fill(`http://127.0.0.1:${(chat.address() as AddressInfo).port}/secret-path`);
  await page.getByRole("button", { name: "Save webhook" }).click();
  await page.getByRole("button", { name: "Send a test" }).click();
  await expect(page.getByText("The test message was accepted.")).toBeVisible();
  await deck.pr("fix", failing);
  await expect
    .poll(() => posts.slice(1))
    .toEqual(["<https://github.com/acme/shop/pull/1|#1> fix: checks failed: unit"]);
  expect(await page.content()).not.toContain("secret-path");
  chat.close();
});
