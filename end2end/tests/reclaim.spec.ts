import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import type { Locator } from "@playwright/test";
import { expect, expectAccessible, openLive, test } from "./support/fixtures.ts";

/** Has the real npm install one package of half a megabyte, from a file. */
function installWithNpm(home: string, worktree: string) {
  const npm = (cwd: string, ...args: string[]) =>
    execFileSync("npm", [...args, "--offline", "--silent"], {
      cwd,
      env: { PATH: process.env.PATH, HOME: home },
    });
  mkdirSync(`${home}/big`);
  writeFileSync(`${home}/big/package.json`, '{ "name": "big", "version": "1.0.0" }');
  writeFileSync(`${home}/big/index.js`, "x".repeat(500_000));
  npm(`${home}/big`, "pack");
  npm(worktree, "install", "--no-save", `${home}/big/big-1.0.0.tgz`);
}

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
        writeFileSync(`${paths[branch]}/package.json`, `{ "name": "${branch}" }`);
        // This comes before the commit, since only work that git sees has a worktree measured again at once.
        if (branch === "open") {
          installWithNpm(deck.home, paths[branch]);
          writeFileSync(`${paths[branch]}/node_modules/NOTES.md`, "by hand");
        }
        deck.git("-C", paths[branch], "add", "package.json");
        deck.git("-C", paths[branch], "commit", "--message", branch);
        await deck.pr(branch, {
          title: branch,
          state: branch === "open" ? "OPEN" : "MERGED",
          head: deck.git("rev-parse", branch),
        });
      }
      writeFileSync(`${paths.done}/.env`, "SECRET=1");
      writeFileSync(`${paths.dirty}/notes.md`, "");
      deck.git("worktree", "lock", "--reason", "agent (pid 2147483646)", paths.locked);
      await deck.api("POST", "/refresh");
      rmSync(paths.gone, { recursive: true });
      await page.goto(deck.link);
      await page.goto(`${deck.origin}/worktrees`);

      const row = (name: string) => page.getByRole("row").filter({ hasText: `~/wt/${name}` });
      const comesToShow = (place: Locator, text: string | RegExp) =>
        expect(async () => {
          if (!javaScriptEnabled) await page.reload();
          await expect(place).toContainText(text, { timeout: 500 });
        }).toPass();
      const shows = (name: string, text: string | RegExp) => comesToShow(row(name), text);
      await shows("done", "Safe to reclaim Not a worker, so it waits for you");
      await shows("dirty", "Kept: 1 uncommitted file notes.md. Commit and push them");
      await shows("locked", "Kept: a stale lock");
      await shows("gone", "Missing");
      await shows("open", "Free build output");

      await page.getByRole("link", { name: "Free build output… open" }).click();
      await expect(page.getByRole("region", { name: "To be deleted" })).toContainText("node_modules (5");
      await expect(page.getByRole("region", { name: "Left as they are" })).toContainText(
        "node_modules/NOTES.md",
      );
      if (javaScriptEnabled) await expectAccessible(page);
      await page.getByRole("button", { name: /^Delete .* of build output/ }).click();
      await expect(page.getByText("dev-a freed the build output of ~/wt/open")).toBeVisible();
      await page.getByRole("button", { name: "Forget gone" }).click();
      await expect(row("gone")).toHaveCount(0);
      await page.getByRole("button", { name: "Unlock locked" }).click();
      await shows("locked", "Safe to reclaim");
      expect(readdirSync(`${paths.open}/node_modules`)).toEqual(["NOTES.md"]);

      for (const name of ["done", "dirty"]) await page.getByLabel(`Select ${name}`).check();
      await page.getByRole("button", { name: "Preview reclaim" }).click();
      await expect(page.getByRole("region", { name: "To be reclaimed" })).toContainText(
        "Keeps HEAD and .env",
      );
      await expect(page.getByRole("region", { name: "Left as they are" })).toContainText("~/wt/dirty");
      if (javaScriptEnabled) await expectAccessible(page);
      await page.getByRole("button", { name: "Reclaim 1 worktree" }).click();
      await expect(page).toHaveURL(/\/worktrees$/);
      await shows("done", "HEAD and .env kept for 30 more days");
      // The selection ends a moment after its last worktree is reclaimed.
      await comesToShow(page.locator("#selection-result"), "Reclaimed 1 worktree, which freed");
      expect([existsSync(paths.done), existsSync(paths.dirty)]).toEqual([false, true]);

      await row("done").getByRole("link", { name: "done" }).click();
      await page.getByRole("button", { name: "Restore done" }).click();
      await expect(page.getByRole("region", { name: "Worktree" })).not.toContainText(/Reclaimed|Restoring/);
      expect(readFileSync(`${paths.done}/.env`, "utf8")).toBe("SECRET=1");

      await (javaScriptEnabled
        ? openLive(page, `${deck.origin}/worktrees`)
        : page.goto(`${deck.origin}/worktrees`));
      await page.getByRole("button", { name: "Everyone’s" }).click();
      await shows("locked", "Whole for 23 h");
      await page.getByRole("button", { name: "Free it now locked" }).click();
      await shows("locked", "HEAD kept for 30 more days");
      await expect(page.getByText("The automatic pass reclaimed ~/wt/locked")).toBeVisible();
      await shows("done", "It was restored, so it waits for you");
    });
  });
}
