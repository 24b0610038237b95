import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { expect, expectAccessible, openLive, test } from "./support/fixtures.ts";

for (const javaScriptEnabled of [true, false]) {
  test.describe(`with JavaScript ${javaScriptEnabled ? "on" : "off"}`, () => {
    test.use({ javaScriptEnabled });

    test("finished worktrees are previewed, reclaimed and restored, and the rest say why they stay", async ({
      deck,
      page,
    }) => {
      writeFileSync(`${deck.shop}/.git/info/exclude`, ".env\nnode_modules\n");
      const paths: Record<string, string> = {};
      for (const branch of ["done", "dirty", "open", "locked", "gone"]) {
        paths[branch] = deck.worktree(branch);
        await deck.pr(branch, {
          title: branch,
          state: branch === "open" ? "OPEN" : "MERGED",
          head: deck.git("rev-parse", "HEAD"),
        });
      }
      writeFileSync(`${paths.done}/.env`, "SECRET=1");
      writeFileSync(`${paths.dirty}/notes.md`, "");
      mkdirSync(`${paths.open}/node_modules`);
      writeFileSync(`${paths.open}/node_modules/big.js`, "x".repeat(500_000));
      deck.git("worktree", "lock", "--reason", "agent (pid 2147483646)", paths.locked);
      await deck.api("POST", "/refresh");
      rmSync(paths.gone, { recursive: true });
      await page.goto(deck.link);
      await page.goto(`${deck.origin}/worktrees`);

      const row = (name: string) => page.getByRole("row").filter({ hasText: `~/wt/${name}` });
      const shows = (name: string, text: string | RegExp) =>
        expect(async () => {
          if (!javaScriptEnabled) await page.reload();
          await expect(row(name)).toContainText(text, { timeout: 500 });
        }).toPass();
      await shows("done", "Safe to reclaim Not a worker, so it waits for you");
      await shows("dirty", "Kept: 1 uncommitted file notes.md. Commit and push them");
      await shows("locked", "Kept: a stale lock");
      await shows("gone", "Missing");
      await shows("open", "Free build output");

      await page.getByRole("button", { name: "Free build output open" }).click();
      await expect(page.getByText("dev-a freed the build output of ~/wt/open")).toBeVisible();
      await page.getByRole("button", { name: "Forget gone" }).click();
      await expect(row("gone")).toHaveCount(0);
      await page.getByRole("button", { name: "Unlock locked" }).click();
      await shows("locked", "Safe to reclaim");
      expect(existsSync(`${paths.open}/node_modules`)).toBe(false);

      for (const name of ["done", "dirty"]) await page.getByLabel(`Select ${name}`).check();
      await page.getByRole("button", { name: "Preview reclaim" }).click();
      await expect(page.getByRole("region", { name: "To be reclaimed" })).toContainText(
        "Saves HEAD and .env",
      );
      await expect(page.getByRole("region", { name: "Left as they are" })).toContainText("~/wt/dirty");
      if (javaScriptEnabled) await expectAccessible(page);
      await page.getByRole("button", { name: "Reclaim 1 worktree" }).click();
      await expect(page).toHaveURL(/\/worktrees$/);
      await shows("done", "HEAD and .env saved for 30 more days");
      expect([existsSync(paths.done), existsSync(paths.dirty)]).toEqual([false, true]);

      await row("done").getByRole("link", { name: "done" }).click();
      await page.getByRole("button", { name: "Restore done" }).click();
      await expect(page.getByRole("region", { name: "Worktree" })).not.toContainText(/Reclaimed|Restoring/);
      expect(readFileSync(`${paths.done}/.env`, "utf8")).toBe("SECRET=1");

      await (javaScriptEnabled
        ? openLive(page, `${deck.origin}/worktrees`)
        : page.goto(`${deck.origin}/worktrees`));
      await page.getByRole("button", { name: "Everyone’s" }).click();
      await shows("locked", "Reclaimed");
      await expect(page.getByText("The automatic pass reclaimed ~/wt/locked")).toBeVisible();
      await shows("done", "It was restored, so it waits for you");
    });
  });
}
