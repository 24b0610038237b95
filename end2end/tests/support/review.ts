// A PR with real commits, and the parts of its page.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Browser, Locator, Page } from "@playwright/test";
import type { Deck, Json } from "./deck.ts";

export const CART = "src/cart.js";
export const cart: string = Array.from(
  { length: 90 },
  (_, index) => `const line${index + 1} = ${index};\n`,
).join("");

/** Writes the files in a checkout, and commits them. */
export function commit(deck: Deck, checkout: string, files: Record<string, string | Buffer>): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(checkout, name)), { recursive: true });
    writeFileSync(join(checkout, name), content);
  }
  deck.git("-C", checkout, "add", "--all");
  deck.git("-C", checkout, "commit", "--quiet", "--message=Work");
}

export function editCart(deck: Deck, checkout: string, from: string, to: string): void {
  commit(deck, checkout, { [CART]: readFileSync(join(checkout, CART), "utf8").replace(from, to) });
}

/** Has GitHub say that the branch's PR is at the checkout's commit. Gives the address of its page. */
export async function push(deck: Deck, checkout: string, branch: string): Promise<string> {
  const [head, base_head] = deck.git("-C", checkout, "rev-parse", "HEAD", "main").split("\n");
  const url = await deck.pr(branch, { head, base_head, title: branch });
  await deck.api("POST", "/refresh");
  return `${deck.origin}/prs/${(await deck.list("/review")).find((item) => item.pr_url === url)?.id}`;
}

/** Makes a worktree whose PR changes line 45 of the cart. Gives the worktree and the PR's page. */
export async function cartPr(deck: Deck): Promise<[string, string]> {
  commit(deck, deck.shop, { [CART]: cart });
  const work = deck.worktree("fix");
  editCart(deck, work, "line45 = 44", "line45 = total");
  return [work, await push(deck, work, "fix")];
}

export async function signedIn(deck: Deck, browser: Browser, name: string, role = "member"): Promise<Page> {
  const page = await (await browser.newContext()).newPage();
  await page.request.post(`${deck.origin}/sign-in`, { form: { token: deck.token(name, "--role", role) } });
  return page;
}

export function fileOf(page: Page, path: string): Locator {
  return page.locator(".file", { has: page.getByRole("heading", { name: path, exact: true }) });
}

export function lineNumber(page: Page, line: number): Locator {
  return page.locator(`tr[id$="R${line}"] [data-line]`).last();
}

/** A thread on GitHub, as the stand-in takes it. */
export function thread(
  id: number,
  author: string,
  path: string,
  line: number,
  body: string,
  commit?: string,
): Json {
  return { path, line, comments: [{ id, author, body, commit }] };
}

/** Connects the page's browser to GitHub as this login. `dev-a` has opened every PR. */
export async function connect(deck: Deck, page: Page, login: string): Promise<void> {
  const answer = await page.request.put(`${deck.origin}/api/v1/me/github`, {
    data: { token: `dummy-token-of-${login}` },
  });
  if (!answer.ok()) throw new Error(await answer.text());
}
