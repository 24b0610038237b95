import { expect, expectAccessible, openLive, test } from "./support/fixtures.ts";

test("an invited person sees a conversation only while it is shared, and nothing once removed", async ({
  deck,
  page,
  browser,
}) => {
  const thread = await deck.thread({ title: "Checkout" });
  await deck.api("POST", `/threads/${thread}/messages`, {
    messages: [{ role: "user", content: "A private plan" }],
  });
  await page.goto(deck.link);
  await openLive(page, `${deck.origin}/settings/people`);
  await page.getByRole("textbox", { name: "Name" }).fill("dev-b");
  await page.getByRole("button", { name: "Make a link" }).click();
  await expect(page.getByRole("heading", { name: "Send this link to dev-b" })).toBeVisible();
  await expectAccessible(page);

  const guest = await (await browser.newContext()).newPage();
  await guest.goto(await page.locator("pre").innerText());
  await guest.getByRole("button", { name: "Join and sign in" }).click();
  await openLive(guest, `${deck.origin}/threads/${thread}`);
  await expect(guest.getByText("dev-a has not shared this conversation")).toBeVisible();
  expect(await guest.content()).not.toContain("A private plan");

  await openLive(page, `${deck.origin}/threads/${thread}`);
  await page.getByRole("button", { name: "Share", exact: true }).click();
  await expect(guest.getByRole("region", { name: "History" })).toContainText("A private plan");
  await page.getByRole("button", { name: "Make private" }).click();
  await expect(guest.getByText("A private plan")).toHaveCount(0);

  await openLive(page, `${deck.origin}/settings/people`);
  const row = page.getByRole("listitem").filter({ hasText: "dev-b" });
  await row.getByText("Remove", { exact: true }).click();
  await row.getByRole("button", { name: "Remove dev-b" }).click();
  await expect(guest.getByRole("heading", { name: "Sign in" })).toBeVisible();
  await guest.context().close();
});

test("a token is shown once, tells when it was used, and can be revoked", async ({ deck, page }) => {
  await page.goto(deck.link);
  await openLive(page, `${deck.origin}/settings/access`);
  await expect(page.getByText("This browser")).toBeVisible();
  await page.getByLabel("What a new token is for").fill("Laptop");
  await page.getByRole("button", { name: "Make a token" }).click();
  const token = await page.locator("pre").innerText();
  const status = async () =>
    (await fetch(`${deck.origin}/api/v1/me`, { headers: { authorization: `Bearer ${token}` } })).status;
  await page.getByRole("link", { name: "Done" }).click();
  const row = page.getByRole("listitem").filter({ hasText: "Laptop" });
  await expect(row).toContainText("never used");
  expect([await status(), (await page.content()).includes(token)]).toEqual([200, false]);
  await expect(row).toContainText("last used");
  await row.getByRole("button", { name: "Revoke" }).click();
  await expect(row).toHaveCount(0);
  expect(await status()).toBe(401);
});
