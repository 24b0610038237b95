import { expect, failing, markPage, openLive, row, test, watchSwitch } from "./support/fixtures.ts";

test("a watch flips without a reload, and in a second tab", async ({ deck, page, context }) => {
  await deck.pr("fix/cart", { title: "Fix cart totals" });
  deck.worktree("fix/cart");
  await openLive(page, deck.link);
  await expect(row(page, "Fix cart totals")).toContainText(/fix\/cart.*#1 Open.*Passing.*Ready for review/s);
  const second = await openLive(await context.newPage(), deck.origin);
  const notReloaded = [await markPage(page), await markPage(second)];

  for (const checked of [true, false]) {
    await watchSwitch(page, "Fix cart totals").click();
    await expect(watchSwitch(page, "Fix cart totals")).toBeChecked({ checked });
    await expect(watchSwitch(second, "Fix cart totals")).toBeChecked({ checked });
  }
  for (const check of notReloaded) await check();
});

test("a PR's change arrives live, and moves neither focus, typing, selection nor scroll", async ({
  deck,
  page,
}) => {
  const lead = await deck.thread({ title: "Lead" });
  await deck.worker("orphan", { lead_id: lead });
  await deck.api("PATCH", `/threads/${await deck.thread({ title: "Old" })}`, { settled: true });
  for (let n = 0; n < 25; n++) await deck.worker(`work-${n}`);
  await openLive(page, deck.link);
  await expect(page.getByRole("link", { name: "26 ready for review" })).toBeVisible();
  const notReloaded = await markPage(page);
  await page.getByRole("searchbox").fill("half typed");
  await page.getByText("Settled (1)").click();
  await page.getByLabel("Select work-3").check();
  await watchSwitch(page, "work-3").focus();
  await page.evaluate(() => window.scrollTo(0, 0));

  await deck.pr("work-3", failing);
  await deck.api("PATCH", `/threads/${lead}`, { archived: true });
  await expect(page.locator("tbody tr[data-row]").nth(0)).toContainText(/work-3.*1 failing/s);
  await expect(page.getByText("No live lead.")).toBeVisible();
  await expect(page.locator("tbody tr[data-row]")).toHaveCount(26);
  await expect(watchSwitch(page, "work-3")).toBeFocused();
  await expect(page.getByLabel("Select work-3")).toBeChecked();
  await expect(page.getByRole("searchbox")).toHaveValue("half typed");
  await expect(page.getByRole("link", { name: "Old" })).toBeVisible();
  expect(await page.evaluate(() => window.scrollY)).toBe(0);

  await page.evaluate(() => window.scrollTo(0, 300));
  await deck.pr("work-3", { mergeable: "CONFLICTING" });
  await expect(row(page, "work-3")).toContainText("Conflict");
  expect(await page.evaluate(() => window.scrollY)).toBe(300);
  await notReloaded();
});

test("after many changes the live page equals a fresh one", async ({ deck, page, context }) => {
  const leads = [await deck.thread({ title: "Lead A" }), await deck.thread({ title: "Lead B" })];
  const workers = [];
  for (let n = 0; n < 6; n++) workers.push(await deck.worker(`work-${n}`, { lead_id: leads[n % 2] }));
  await openLive(page, deck.link);
  const fresh = await context.newPage();
  const table = (tab: typeof page) =>
    tab.locator("#threads :not(time, [name=press])").evaluateAll((elements) =>
      elements.map((element) => ({
        path: [element.parentElement?.localName, element.localName],
        attributes: Object.fromEntries([...element.attributes].map(({ name, value }) => [name, value])),
        text: [...element.childNodes].filter((node) => node instanceof Text).map((node) => node.data),
      })),
    );
  for (const change of [
    () => deck.pr("work-0", failing),
    () => deck.api("PATCH", `/threads/${workers[0]}`, { lead_id: leads[1] }),
    () => deck.api("PATCH", `/threads/${leads[1]}`, { archived: true }),
    () => deck.api("PATCH", `/threads/${leads[1]}`, { archived: false, lead_id: leads[0] }),
    () => deck.pr("work-2", { state: "MERGED" }),
    () => deck.api("DELETE", `/threads/${leads[0]}`),
  ]) {
    await change();
    await deck.api("POST", "/refresh");
    await fresh.goto(deck.origin);
    await expect.poll(() => table(page)).toEqual(await table(fresh));
  }
});

test("ten tabs do not starve each other", async ({ deck, page, context }) => {
  await deck.worker("fix");
  const tabs = [await openLive(page, deck.link)];
  while (tabs.length < 10) tabs.push(await openLive(await context.newPage(), deck.origin));
  await watchSwitch(tabs[9], "fix").click();
  for (const tab of tabs) await expect(watchSwitch(tab, "fix")).toBeChecked();
});

test("a tab says when it has lost the server, and catches up when it is back", async ({
  deck,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/WebSocket connection/, /ERR_(CONNECTION|EMPTY)/);
  await deck.worker("fix");
  await openLive(page, deck.link);
  await deck.stopServer();
  await expect(page.getByText("Not connected, so this page may be out of date")).toBeInViewport();
  await deck.pr("fix", failing);
  await deck.serve();
  await expect(row(page, "fix")).toContainText("1 failing");
  await expect(page.getByText("Live updates on")).toBeVisible();
});

test("what could not be refreshed is never drawn as passing", async ({ deck, page }) => {
  await deck.worker("fix");
  await openLive(page, deck.link);
  await expect(row(page, "fix")).toContainText("Passing");
  await deck.control("fault", { status: 401 });
  await expect(page.getByText("refused the token in GH_TOKEN")).toBeVisible();
  await expect(row(page, "fix")).toContainText(/\d+ s old.*Unknown was passing/s);
  await deck.control("fault", null);
  await deck.pr("fix", { hidden: true });
  await page.getByRole("button", { name: "Refresh now" }).click();
  await expect(page.getByText(/Stale for .* the token cannot see it/)).toBeVisible();
  await deck.control("fault", { retry_after: 600 });
  await expect(page.getByText(/Paused by GitHub for \d+ min/)).toBeVisible();
});

test("signing out in one tab signs out the others", async ({ deck, page, context, expectedErrors }) => {
  expectedErrors.push(/401/, /WebSocket connection/);
  await openLive(page, deck.link);
  const settings = await openLive(await context.newPage(), `${deck.origin}/settings`);
  await settings.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
});

test("keys move, watch, select, search and explain", async ({ deck, page }) => {
  await deck.worker("older");
  await deck.worker("newer");
  await openLive(page, deck.link);
  for (const key of "jjwkx") await page.keyboard.press(key);
  await expect(watchSwitch(page, "older")).toBeChecked();
  await expect(page.getByLabel("Select newer")).toBeChecked();
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog")).toContainText("watch");
  await page.keyboard.press("Escape");
  await page.keyboard.type("/newer\n");
  await expect(page).toHaveURL(/\?q=newer$/);
  await expect(page.locator("tbody tr")).toHaveCount(1);
});
