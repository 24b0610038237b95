// Writing comments, and getting them to the agent.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Agents } from "./support/agents.ts";
import { expect, expectAccessible, openLive, test } from "./support/fixtures.ts";
import {
  CART,
  cart,
  cartPr,
  commit,
  editCart,
  fileOf,
  lineNumber,
  push,
  signedIn,
} from "./support/review.ts";

for (const agent of ["claude", "codex"] as const) {
  test(`a teammate's comment reaches ${agent} on a laptop, which answers and force-pushes`, async ({
    deck,
    page,
    browser,
    expectedErrors,
  }) => {
    test.slow();
    expectedErrors.push(/403/);
    // The server's clone never gets the PR's commits. They are on the laptop and on GitHub.
    const [home, laptop, github] = [join(deck.home, "laptop"), new Agents(), join(deck.home, "github.git")];
    const [shop, work] = [join(home, "shop"), join(home, "fix")];
    mkdirSync(home);
    await laptop.start(home);
    commit(deck, deck.shop, { [CART]: cart, ".gitignore": "private.txt\n" });
    deck.git("clone", "--quiet", "--bare", deck.shop, github);
    deck.git("clone", "--quiet", github, shop);
    deck.git("-C", shop, "remote", "set-url", "origin", "git@github.com:acme/shop.git");
    deck.git("-C", shop, "worktree", "add", "--quiet", "-b", "fix", work);
    editCart(deck, work, "line45 = 44", "line45 = total");
    writeFileSync(join(work, "private.txt"), "Not for the model");
    deck.git("-C", work, "push", "--quiet", github, "fix");
    await deck.pr("fix", { git_dir: github });

    const owner = await signedIn(deck, browser, "dev-b");
    await owner.goto(`${deck.origin}/settings/hosts`);
    await owner.getByRole("button", { name: "Add a machine" }).click();
    const joining = (await owner.locator(".secret").innerText()).split(" ").slice(2, -1);
    await deck.host(
      laptop.env,
      ...joining,
      shop,
      "--name",
      "laptop",
      "--share-conversations",
      "--allow-runs",
    );
    expect((await laptop.run(home, "crewdeck", "setup", "--yes", "--allow-tools")).code).toBe(0);
    await laptop.trustHooks();
    await expect.poll(() => deck.list("/threads")).toHaveLength(1);
    const url = await push(deck, work, "fix");
    const thread = (await deck.list("/threads"))[0]?.id;

    const prompts: string[] = [];
    const git = "git -c user.name=agent -c user.email=agent@example.com";
    const fix = `${git} rebase -q main && sed -i.bak 's/= total/= rounded/' ${CART} && rm ${CART}.bak && ${git} commit -qa --amend --no-edit && git push -qf ${github} fix main`;
    laptop.script = ({ fresh, toolResult }) => {
      if (!toolResult) prompts.push(fresh);
      if (!fresh.includes("A review of") && !toolResult) return { say: "Ready." };
      if (!toolResult) return { shell: fix };
      if (fresh.includes('"answered"')) return { say: "Done." };
      const comment_id = fresh.match(/"id":"(c-\w+)"/)?.[1];
      return comment_id
        ? { mcp: "comment_answer", args: { comment_id, body: "Now rounded." } }
        : { mcp: "comment_list" };
    };
    await laptop.allowTools();
    // A linked worktree keeps its commits outside the folder that the sandbox opens.
    await laptop.configureCodex("sandbox_mode", "danger-full-access");
    expect((await laptop.run(work, agent, agent === "claude" ? "-p" : "exec", "Open the PR")).code).toBe(0);

    await page.goto(deck.link);
    await openLive(page, url);
    await lineNumber(page, 45).hover();
    await page.getByRole("link", { name: "Comment on line 45" }).click();
    await page.getByRole("textbox", { name: "Comment" }).fill("Round it, as @private.txt says.");
    await page.getByRole("button", { name: "Send to dev-b’s agent" }).click();
    await expect(page.getByRole("article")).toContainText("Waits to be sent on");

    await openLive(owner, `${deck.origin}/inbox`);
    await owner.getByRole("link", { name: "dev-a has comments for your agent" }).click();
    await owner.getByRole("button", { name: "Ask for access" }).click();
    await expect(owner.getByText("You have asked")).toBeVisible();
    await deck.api("PUT", "/code-access", { repo: "acme/shop", role: "member" });
    await expect(owner.getByRole("article")).toContainText("Round it");
    commit(deck, shop, { [CART]: `// Main moved on.\n${cart}`, "other.js": "1;\n" });
    await owner.getByRole("button", { name: "Send to my agent" }).click();

    await expect(page.getByRole("article")).toContainText(/Answered.*Now rounded/s, { timeout: 90_000 });
    await expect.poll(() => deck.runs(thread)).toEqual(["done"]);
    expect(prompts.filter((prompt) => prompt.includes("| const line45 = total;\n> Round it"))).toHaveLength(
      1,
    );
    expect(laptop.lastGot("Not for the model")).toBe(false);
    await push(deck, work, "fix");
    await page.getByRole("link", { name: /^Inbox/ }).click();
    await page.getByRole("link", { name: "The agent answered review comments" }).click();
    await expect(page.locator(".diff td:is(.added, .removed)")).toHaveText([
      "const line45 = total;",
      "const line45 = rounded;",
    ]);
    await expect(page.getByRole("main")).toContainText(
      /Reviewer’s turn.*Left out: 1 file that only main changed/s,
    );
    await expect(page.getByRole("article")).toContainText("Its line is gone");
    await expectAccessible(page);
    await page.getByRole("button", { name: "Resolve" }).click();
    await expect(owner.locator("#comments-card")).toContainText("Resolved");
    await owner.context().close();
    laptop.stop();
  });
}

test("a whole review works by keyboard, and a draft is stored as it is typed", async ({
  deck,
  page,
  crew,
}) => {
  const [work, url] = await cartPr(deck);
  commit(deck, work, { "z.txt": "last\n" });
  await push(deck, work, "fix");
  const other = deck.worktree("next");
  commit(deck, other, { "next.txt": "next\n" });
  const next = await push(deck, other, "next");
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const comments = () => deck.list(`${new URL(url).pathname}/comments`);
  const editor = page.getByRole("textbox", { name: "Comment" });
  crew.script = () => ({ say: "Seen." });
  await page.goto(deck.link);
  await openLive(page, `${deck.origin}/review?q=fix`);
  await press("r");
  await expect(page).toHaveURL(url);
  await expect(page.getByText("Live updates on")).toBeVisible();

  await press("n", "ArrowDown", "c");
  // The editor has not come yet, and these letters are shortcuts too.
  await page.keyboard.type("Round");
  await expect(editor).toBeFocused();
  await expect
    .poll(comments)
    .toMatchObject([{ path: CART, line: 45, side: "new", body: "Round", state: "draft" }]);
  await deck.pr("fix", { title: "Renamed" });
  await expect(page.getByRole("heading", { name: "Renamed" })).toBeVisible();
  await page.keyboard.type(" it.");
  await page.getByRole("button", { name: "Suggest a change" }).press("Enter");
  await expect(editor).toHaveValue("Round it.\n\n```suggestion\nconst line45 = total;\n```");
  await expect(editor).toBeFocused();
  await press("Control+Enter");
  await expect(page.getByRole("article")).toContainText("Suggested change");
  await expect(lineNumber(page, 45)).toBeFocused();

  await press("j", "v");
  await expect(fileOf(page, "z.txt").getByRole("checkbox")).toBeChecked();
  await expect(fileOf(page, "z.txt")).not.toContainText("last");
  await press("a");
  await expect(editor).toBeFocused();
  await page.keyboard.type("Add a test.");
  await press("Escape");
  await expect(page.getByRole("link", { name: "2 drafts" })).toBeVisible();
  await expect(editor).toHaveCount(0);
  await press("s", "Enter");
  await expect
    .poll(comments)
    .toMatchObject([{ state: "sent" }, { state: "sent", path: null, body: "Add a test." }]);
  await expect(page.getByRole("main")).toContainText(/Agent’s turn.*Comments were sent/s);
  await expect
    .poll(async () => deck.runs((await deck.list("/review?q=fix"))[0]?.thread_id))
    .toEqual(["done"]);
  await press("x");
  await expect(page).toHaveURL(next);
});

test("text that was typed just before leaving the page is kept", async ({ deck, page }) => {
  const [, url] = await cartPr(deck);
  await page.goto(deck.link);
  await openLive(page, `${url}?at=pr&edit=new`);
  await page.getByRole("textbox", { name: "Comment" }).fill("Last words");
  await page.goto(deck.origin);
  await expect
    .poll(() => deck.list(`${new URL(url).pathname}/comments`))
    .toMatchObject([{ body: "Last words" }]);
});

test("an editor has the focus after a reload, and takes up what another tab has written", async ({
  deck,
  page,
  context,
}) => {
  const [, url] = await cartPr(deck);
  await page.goto(deck.link);
  const tabs = [page, await context.newPage()];
  for (const tab of tabs) await openLive(tab, `${url}?at=pr&edit=new#picked`);
  await page.keyboard.type("First");
  await expect(page.getByText("Saved")).toBeVisible();
  for (const tab of tabs) {
    await tab.evaluate(() => window.dispatchEvent(new Event("focus")));
    await expect(tab.getByRole("textbox", { name: "Comment" })).toHaveValue("First");
  }
});

test.describe("on a phone, without scripts", () => {
  test.use({ javaScriptEnabled: false, viewport: { width: 390, height: 844 }, hasTouch: true });

  test("a range is commented on, and the comment copied as a prompt", async ({ deck, page }) => {
    const [work, url] = await cartPr(deck);
    await page.goto(deck.link);
    await page.goto(url);
    editCart(deck, work, "const line1 ", "// Pushed meanwhile.\nconst line1 ");
    await push(deck, work, "fix");
    await lineNumber(page, 46).tap();
    await page.locator("#picked").getByRole("link", { name: "Comment on line 46" }).tap();
    await page.getByLabel("First line").fill("45");
    await page.getByRole("textbox", { name: "Comment" }).fill("Both\nof these.");
    await page.getByRole("button", { name: "Save draft" }).tap();
    await expect(page.getByRole("article")).toContainText("on lines 45 to 46");
    await page.getByRole("checkbox", { name: `Viewed ${CART}` }).tap();
    await expect(page.getByText("You are still reading")).toBeVisible();
    await page.getByRole("link", { name: "Copy as a prompt" }).tap();
    await expect(page.locator("#prompt")).toContainText(/lines 46 to 47 .*> Both\n> of these\./s);
    await page.getByRole("button", { name: "Mark as sent" }).tap();
    await expect(page.getByRole("article")).toContainText(/on lines 46 to 47.*Passed on by hand/s);
    await expect(fileOf(page, CART)).toContainText("Changed since you viewed it");
  });
});
