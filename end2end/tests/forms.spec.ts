import { execFileSync } from "node:child_process";
import { expect, failing, openLive, row, test, watchSwitch } from "./support/fixtures.ts";

for (const javaScriptEnabled of [true, false]) {
  test.describe(`with JavaScript ${javaScriptEnabled ? "on" : "off"}`, () => {
    test.use({ javaScriptEnabled });
    const open = (page: Parameters<typeof openLive>[0], url: string) =>
      javaScriptEnabled ? openLive(page, url) : page.goto(url);
    const ready = (page: Parameters<typeof openLive>[0]) =>
      expect(page.getByText(`Live updates ${javaScriptEnabled ? "on" : "off"}`)).toBeVisible();

    test("watches are switched singly, by selection and by crew", async ({ deck, page }) => {
      const lead_id = await deck.thread({ title: "Lead" });
      for (const title of ["a", "b", "c"]) await deck.worker(title, { lead_id, watched: false });
      await open(page, deck.link);
      const expectWatched = async (watched: string) => {
        for (const title of "abc")
          await expect(watchSwitch(page, title)).toBeChecked({ checked: watched.includes(title) });
      };

      await watchSwitch(page, "a").click();
      await expectWatched("a");
      await expect(row(page, "a")).toContainText("Armed");
      await page.getByRole("button", { name: /^Watch crew/ }).click();
      await expectWatched("abc");
      await expect(page.getByRole("form", { name: "Selected threads" })).toBeHidden();
      await page.getByLabel("Select a", { exact: true }).check();
      await page.getByLabel("Select c", { exact: true }).check();
      await page.getByRole("button", { name: "Unwatch", exact: true }).click();
      await expectWatched("b");
      await expect(page.getByLabel("Select a", { exact: true })).not.toBeChecked();

      await deck.pr("b", failing);
      await page.getByRole("button", { name: "Refresh now" }).click();
      await expect(row(page, "b")).toContainText(/1 failing.*Told \d+ s ago checks failed: unit/s);
    });

    test("a thread is created, edited, trashed and restored", async ({ deck, page }) => {
      await deck.thread({ title: "Lead" });
      const url = await deck.pr("fix", {
        ...failing,
        reviews: [{ id: 5, author: "dev-b", state: "APPROVED" }],
      });
      await open(page, deck.link);
      await page.getByRole("link", { name: "New thread" }).click();
      await ready(page);
      await page.getByLabel("Title").fill("First name");
      await page.getByRole("button", { name: "Create thread" }).click();
      const heading = page.getByRole("heading", { level: 1 });
      await expect(heading).toHaveText("First name");
      await ready(page);

      await page.getByRole("textbox", { name: "Title" }).fill("Second name");
      await page.getByRole("button", { name: "Save title" }).click();
      await expect(heading).toHaveText("Second name");
      await page.getByRole("combobox", { name: "Lead" }).selectOption({ label: "Lead" });
      await page.getByRole("button", { name: "Save lead" }).click();
      await expect(page.getByRole("navigation", { name: "Breadcrumb" })).toContainText("Lead");
      await page.getByRole("textbox", { name: "Pull request" }).fill(`${url}/files `);
      await page.getByRole("button", { name: "Save pull request" }).click();
      await expect(page.getByRole("textbox", { name: "Pull request" })).toHaveValue(url);
      await page.getByRole("button", { name: "Refresh now" }).click();
      await expect(page.getByRole("link", { name: "Details of unit" })).toHaveAttribute(
        "href",
        /github.com\/acme\/shop\/actions\/runs\//,
      );
      await expect(page.getByRole("link", { name: "Read the review by dev-b" })).toHaveAttribute(
        "href",
        `${url}#pullrequestreview-5000000005`,
      );

      for (const [press, then] of [
        ["Pin", "Unpin"],
        ["Archive", "Unarchive"],
        ["Trash", "Restore"],
      ]) {
        await page.getByRole("button", { name: press, exact: true }).click();
        await expect(page.getByRole("button", { name: then })).toBeVisible();
      }
      await open(page, deck.origin);
      await page.getByRole("link", { name: "1 thread in the trash" }).click();
      await ready(page);
      await page.getByRole("button", { name: "Restore Second name" }).click();
      await page.getByRole("link", { name: "clear the filters" }).click();
      await expect(row(page, "Second name")).toContainText(/Pinned.*Archived/s);
    });

    test("a refusal names its cause, and what was typed is kept", async ({ deck, page, expectedErrors }) => {
      expectedErrors.push(/422/);
      await page.goto(deck.link);
      await open(page, `${deck.origin}/threads/new`);
      await page.getByLabel("Title").fill("Worth keeping");
      await page.getByLabel("Pull request").fill("https://github.com/acme/shop/issues/1");
      await page.getByRole("button", { name: "Create thread" }).click();
      await expect(page.getByText("is not a pull request's address")).toBeVisible();
      if (!javaScriptEnabled) await page.goBack();
      await expect(page.getByLabel("Title")).toHaveValue("Worth keeping");
    });

    test("settings are saved", async ({ deck, page }) => {
      execFileSync("git", ["init", "--quiet", `${deck.home}/another`], { env: { PATH: process.env.PATH } });
      await deck.pr("codex/cloud", { ...failing, title: "From the cloud" });
      await page.goto(deck.link);
      await open(page, `${deck.origin}/settings`);

      await page.getByRole("switch", { name: "Watch my new PRs" }).click();
      await expect(page.getByRole("switch", { name: "Watch my new PRs" })).toBeChecked();
      await page.getByLabel("Path of a checkout").fill("~/another");
      await page.getByRole("button", { name: "Add repository" }).click();
      await expect(page.getByText("it has no remote")).toBeVisible();
      await page.getByRole("button", { name: "Stop scanning" }).click();
      await expect(page.getByText("it has no remote")).toBeHidden();

      const rules = page.getByRole("group").filter({ hasText: "acme/shop" });
      await rules.getByText("acme/shop").click();
      await rules.getByLabel("Checks to ignore").fill("un*\n\n</textarea><b>x");
      await rules.getByLabel("Adopt branches").fill("codex/");
      await rules.getByRole("button", { name: "Save rules" }).click();
      await expect(rules).toContainText("adopts codex/");
      await expect(rules.getByLabel("Checks to ignore")).toHaveValue("un*\n</textarea><b>x");

      await page.getByRole("button", { name: "Refresh now" }).click();
      await deck.api("POST", "/refresh");
      await open(page, deck.origin);
      await expect(row(page, "From the cloud")).toContainText("No checks");
      await expect(watchSwitch(page, "From the cloud")).toBeChecked();
    });

    test("a viewer signs in with a token, and is offered nothing that changes a thread", async ({
      deck,
      page,
      expectedErrors,
    }) => {
      expectedErrors.push(/401/);
      const id = await deck.worker("fix");
      await page.goto(`${deck.origin}/threads/${id}`);
      await page.getByLabel("Token").fill(deck.token("dev-v", "--role", "viewer"));
      await page.getByRole("button", { name: "Sign in" }).click();
      await expect(watchSwitch(page, "fix")).toBeDisabled();
      await expect(page.getByRole("main").getByRole("button")).toHaveCount(0);
    });
  });
}
