import type { BrowserContext, Page } from "@playwright/test";
import type { Deck } from "./support/deck.ts";
import { expect, expectAccessible, openLive, test } from "./support/fixtures.ts";

const banner = (page: Page) => page.getByRole("region", { name: /May Crewdeck count/ });
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

/** Signs in, behind a proxy that names the country. Gives the list of events that its tabs send. */
async function arrive(deck: Deck, context: BrowserContext, headers: Record<string, string>): Promise<Page[]> {
  await deck.stopServer();
  await deck.serve("--country-header", "CF-IPCountry");
  await context.setExtraHTTPHeaders(headers);
  await context.request.get(deck.link);
  const senders: Page[] = [];
  context.on(
    "request",
    (request) => request.url().endsWith("/usage") && senders.push(request.frame().page()),
  );
  return senders;
}

async function stored(deck: Deck): Promise<number> {
  return ((await deck.api("GET", "/me/export")).events as unknown[]).length;
}

async function hasIdentifier(context: BrowserContext): Promise<boolean> {
  return (await context.cookies()).some((cookie) => cookie.name.endsWith("-measure"));
}

/** Uses a feature, and waits until any event for it would have left. */
async function useFeature(page: Page): Promise<void> {
  const refresh = page.locator("form.refresh");
  await Promise.all([page.waitForResponse("**/actions/refresh"), refresh.getByRole("button").click()]);
  await expect(refresh).not.toHaveAttribute("aria-busy");
}

for (const [gpc, country, answer, measure, ask] of [
  [false, "US", null, true, false],
  [false, "DE", null, false, true],
  [false, "GB", null, false, true],
  [false, "JE", null, false, true],
  [false, "XX", null, false, true],
  [false, null, null, false, true],
  [false, "US", "denied", false, false],
  [true, "US", null, false, false],
  [true, "US", "granted", true, false],
  [true, "DE", "granted", true, false],
] as const) {
  test(`GPC ${gpc}, ${country}, answer ${answer}: measure ${measure}, ask ${ask}`, async ({
    deck,
    context,
    page,
  }) => {
    const headers = { DNT: "1", ...(gpc && { "Sec-GPC": "1" }), ...(country && { "CF-IPCountry": country }) };
    const sent = await arrive(deck, context, headers);
    await deck.api("PUT", "/consent", { answer });
    await openLive(page, deck.origin);
    await useFeature(page);
    await expect(banner(page)).toHaveCount(Number(ask));
    const events = measure ? 2 : 0;
    await expect
      .poll(async () => [sent.length, await stored(deck), await hasIdentifier(context)])
      .toEqual([events, events, measure]);
  });
}

test("every tab agrees after an answer, after Reset, and after site data is cleared", async ({
  deck,
  context,
  page,
  expectedErrors,
}) => {
  const sent = await arrive(deck, context, { "CF-IPCountry": "DE" });
  const other = await openLive(await context.newPage(), deck.origin);
  await openLive(page, `${deck.origin}/privacy`);
  const sendsFromOther = async (): Promise<number> => {
    const before = sent.length;
    await useFeature(other);
    return sent.slice(before).filter((sender) => sender === other).length;
  };
  await expectAccessible(other);
  const [allow, decline] = await Promise.all(
    ["Allow", "Decline"].map((name) => button(other, name).boundingBox()),
  );
  expect([allow?.width, allow?.height]).toEqual([decline?.width, decline?.height]);

  await button(other, "Allow").click();
  await expect(button(page, "Allow")).toHaveAttribute("aria-pressed", "true");
  expect(await sendsFromOther()).toBe(1);

  await button(page, "Reset").click();
  await expect(banner(other)).toBeVisible();
  expect([await sendsFromOther(), await hasIdentifier(context)]).toEqual([0, false]);

  await button(page, "Decline").click();
  await expect(banner(other)).toHaveCount(0);
  expect([await sendsFromOther(), await stored(deck)]).toEqual([0, 0]);

  await button(page, "Allow").click();
  await expect(page.getByText("Because you allowed it")).toBeVisible();
  expectedErrors.push(/401/);
  const before = sent.length;
  await (await context.newCDPSession(page)).send("Storage.clearDataForOrigin", {
    origin: deck.origin,
    storageTypes: "all",
  });
  for (const tab of [page, other]) await expect(tab.getByRole("heading", { name: "Sign in" })).toBeVisible();
  expect([sent.length, (await deck.api("GET", "/consent")).answer]).toEqual([before, "granted"]);
});

test("a tab that hears nothing from the server still follows an answer", async ({ deck, context, page }) => {
  await arrive(deck, context, {});
  const deaf = await context.newPage();
  await deaf.routeWebSocket("**/live", () => {});
  await deaf.goto(deck.origin);
  await expect(deaf.locator("html")).toHaveClass("scripted");
  await button(await openLive(page, deck.origin), "Decline").click();
  await expect(banner(deaf)).toHaveCount(0);
});

test.describe("without scripts", () => {
  test.use({ javaScriptEnabled: false });

  test("the banner and the privacy page work", async ({ deck, page }) => {
    await page.goto(deck.link);
    await button(page, "Decline").click();
    await expect(banner(page)).toHaveCount(0);
    await page.goto(`${deck.origin}/privacy`);
    for (const [press, pressed] of [
      ["Decline", ["Decline"]],
      ["Allow", ["Allow"]],
      ["Reset", []],
    ] as const) {
      await button(page, press).click();
      await expect(page.getByRole("button", { pressed: true })).toHaveText([...pressed]);
    }
  });
});
