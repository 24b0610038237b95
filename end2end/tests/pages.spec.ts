import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { expect, expectAccessible, expectLegibleInTheDark, openLive, test } from "./support/fixtures.ts";

for (const [look, options] of Object.entries({
  "light and dark": { colorScheme: "light" },
  narrow: { viewport: { width: 390, height: 844 } },
} as const)) {
  test.describe(look, () => {
    test.use(options);

    test("every page of the demo is clean under axe and fits the screen", async ({
      deck,
      page,
      expectedErrors,
    }) => {
      test.slow();
      expectedErrors.push(/40[14]/);
      await deck.stopServer();
      await deck.launch(["demo", "--listen", "127.0.0.1:0"]);
      const expectClean = async (): Promise<void> => {
        await expectAccessible(page);
        if (look !== "narrow") await expectLegibleInTheDark(page);
      };
      await page.goto(deck.origin);
      await expectClean();
      await page.goto(deck.link);
      const threads = [];
      for (const name of [
        "Checkout redesign",
        "Fix cart totals rounding",
        "Guest checkout without an account",
        "Lazy-load product images",
      ]) {
        threads.push(await page.getByRole("link", { name, exact: true }).getAttribute("href"));
      }
      const { items } = await (await page.request.get(`${deck.origin}/api/v1/review?q=Partial`)).json();
      const pr = `/prs/${items[0].id}`;
      await openLive(page, `${deck.origin + pr}/review`);
      await expectClean();
      await page.getByRole("button", { name: "Use this machine’s gh login" }).click();
      for (const path of [
        ...["", "?since=base&view=split&at=pr&edit=new", "/prompt", "/review", "/merge"].map(
          (rest) => pr + rest,
        ),
        "/",
        "/?show=settled",
        ...threads,
        `/crew?threads=${threads[1]?.split("/").pop()}`,
        "/threads/new",
        "/threads/none",
        "/worktrees",
        "/inbox",
        "/review",
        "/cost",
        "/privacy",
        ...[
          "",
          "/agents",
          "/code",
          "/github",
          "/hosts",
          "/people",
          "/access",
          "/prices",
          "/usage",
          "/audit",
        ].map((tab) => `/settings${tab}`),
      ]) {
        await openLive(page, deck.origin + path);
        await page
          .locator("details")
          .evaluateAll((folds) => folds.map((fold) => fold.setAttribute("open", "")));
        await expectClean();
        expect(
          await page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth),
          String(path),
        ).toBeLessThanOrEqual(0);
      }
    });
  });
}

test("other people's text stays text on every page", async ({ deck, page }) => {
  const markup = `</title></select><script>alert(1)</script>"><i>`;
  const checks = [{ name: markup, result: "FAILURE", url: "javascript:alert(1)" }];
  await deck.pr(markup, {
    title: markup,
    base: markup,
    checks,
    reviews: [{ id: 1, author: markup, state: "CHANGES_REQUESTED" }],
  });
  deck.worktree(markup);
  await deck.api("POST", "/refresh");
  const [{ id }] = (await deck.api("GET", "/threads")).items as { id: string }[];
  const lead_id = await deck.thread({ title: markup });
  await deck.api("PATCH", `/threads/${id}`, { lead_id });
  await deck.api("POST", "/refresh");
  await page.goto(deck.link);

  const search = `?q=${encodeURIComponent(markup)}`;
  for (const path of [
    "/",
    `/${search}`,
    `/threads/${id}`,
    `/threads/${lead_id}`,
    "/threads/new",
    `/worktrees${search}`,
    "/inbox",
  ]) {
    await openLive(page, deck.origin + path);
    await expect(page.getByRole("main"), path).toContainText(markup);
    await expect(page.locator("body script, i, [href^='javascript']"), path).toHaveCount(0);
  }
});

test("the inventory shows each worktree's facts, and follows the disk", async ({ deck, page }) => {
  await deck.pr("fix/cart", { title: "Fix cart totals" });
  const path = deck.worktree("fix/cart");
  deck.git("-C", path, "commit", "--quiet", "--allow-empty", "--message=Work");
  writeFileSync(`${path}/notes`, "not committed");
  await page.goto(deck.link);
  await openLive(page, `${deck.origin}/worktrees`);
  const cart = page.getByRole("row").filter({ hasText: "~/wt/fix-cart" });
  await expect(cart).toContainText(/fix\/cart · 1 uncommitted, 1\sahead.*Fix cart totals.*#1 Open.*\d KB/s);
  await expect(page.getByRole("img", { name: /KB kept/ })).toBeVisible();
  await page.getByRole("checkbox", { name: "Select all" }).check();
  await expect(cart.getByRole("checkbox")).toBeChecked();
  rmSync(path, { recursive: true });
  await expect(cart).toContainText("Missing");
  await cart.getByRole("link", { name: "Fix cart totals" }).click();
  await page.getByRole("button", { name: "Forget" }).click();
  await expect(page.getByRole("main")).not.toContainText(/Missing|Forget\b/);
});

test("a remote behind an SSH alias is found through the user's SSH configuration", async ({ deck, page }) => {
  mkdirSync(`${deck.home}/.ssh`);
  writeFileSync(`${deck.home}/.ssh/config`, "Host Work-GitHub\n  HostName github.com\n");
  deck.git("remote", "set-url", "origin", "git@Work-GitHub:acme/shop.git");
  await deck.pr("fix", { title: "Found" });
  deck.worktree("fix");
  await openLive(page, deck.link);
  await expect(page.getByRole("link", { name: "Found" })).toBeVisible();
});
