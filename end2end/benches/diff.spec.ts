// The benchmark `diff` of docs/performance.md. Times are only ever compared within one run.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import type { Page } from "@playwright/test";
import type { Deck } from "../tests/support/deck.ts";
import { expect, test } from "../tests/support/fixtures.ts";
import { commit, push } from "../tests/support/review.ts";

const ROUNDS = 5;
const FUNCTIONS = 40;

/** Returns TypeScript modules of 200 lines. Each version changes 34 of them, which counts as 68. */
function modules(count: number, version: number): Record<string, string> {
  const module = (file: number): string => {
    const each = (index: number): string => {
      const factor = index < 34 ? version : 0;
      return `export function price${index}(cart: Cart, market = "m${file}"): number {\n  // The rate is per market.\n  return Math.round(cart.total * rates[market] + ${factor});\n}\n\n`;
    };
    return Array.from({ length: FUNCTIONS }, (_, index) => each(index)).join("");
  };
  return Object.fromEntries(
    Array.from({ length: count }, (_, file) => [`src/m${10_000 + file}.ts`, module(file)]),
  );
}

/** Returns the milliseconds from the start of the navigation to the frame after the one that first has code. */
async function firstCode(page: Page, url: string): Promise<number> {
  await page.goto("about:blank");
  await page.goto(url, { waitUntil: "commit" });
  const drawn = await page.waitForFunction(
    () => document.querySelector("table")?.textContent?.includes("Math.round"),
    null,
    { timeout: 300_000 },
  );
  await drawn.dispose();
  return page.evaluate(
    () => new Promise<number>((done) => requestAnimationFrame(() => done(performance.now()))),
  );
}

/** difit is started and given the diff beforehand, so neither counts against it. */
async function inDifit(deck: Deck, page: Page, checkout: string): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const port = String((probe.address() as AddressInfo).port);
  probe.close();
  const options = { env: deck.env, cwd: checkout };
  const difit = spawn(
    String(process.env.DIFIT),
    ["-", "--host", "127.0.0.1", "--port", port, "--no-open"],
    options,
  );
  difit.stdin.end(execFileSync("git", ["diff", "main", "HEAD"], { ...options, maxBuffer: 1 << 30 }));
  const url = `http://127.0.0.1:${port}`;
  await expect(async () => void (await fetch(url))).toPass();
  const took = await firstCode(page, url);
  await page.goto("about:blank");
  difit.kill();
  return took;
}

function median(times: number[]): number {
  return Number(times.toSorted((a, b) => a - b)[times.length >> 1]);
}

function atMost(what: string, value: number, target: number): void {
  console.log(`  ${what.padEnd(66)} ${value.toFixed(2).padStart(8)}  target: at most ${target}`);
  expect.soft(value, what).toBeLessThanOrEqual(target);
}

test("diff", async ({ deck, page, browser }) => {
  test.setTimeout(1_800_000);
  await deck.stopServer();
  await deck.serve("--refresh-every", "1h");
  commit(deck, deck.shop, modules(3_000, 0));
  const [large, small, huge] = ["large", "small", "huge"].map((branch) => deck.worktree(branch)) as [
    string,
    string,
    string,
  ];
  const peer = await (await browser.newContext()).newPage();
  await deck.api("POST", "/refresh");
  await page.goto(deck.link);
  const before = deck.residentMegabytes();

  // Each round pushes new code, so Crewdeck has to fetch, compare and colour it while the clock runs.
  const times = { large: [] as number[], small: [] as number[], difit: [] as number[] };
  let url = "";
  for (let round = 1; round <= ROUNDS; round++) {
    commit(deck, small, modules(30, 100 + round));
    times.small.push(await firstCode(page, await push(deck, small, "small")));
    commit(deck, large, modules(300, round));
    url = await push(deck, large, "large");
    times.large.push(await firstCode(page, url));
    await expect(page.locator("#facts")).toContainText(/\+10,200 −10,200.*300 files/s);
    await page.goto("about:blank");
    times.difit.push(await inDifit(deck, peer, large));
  }
  console.log(
    `  milliseconds to the first code: ${JSON.stringify(Object.entries(times).map(([name, each]) => [name, Math.round(median(each))]))}`,
  );
  atMost("its time for 300 files, over difit's", median(times.large) / median(times.difit), 0.5);
  atMost("its time for 300 files, over that for 30", median(times.large) / median(times.small), 2);

  await page.goto(url);
  const sources = await page
    .locator("[data-source]")
    .evaluateAll((all) => all.map((body) => body.getAttribute("data-source")));
  expect(sources).toHaveLength(300);
  for (const source of sources) expect((await page.request.get(deck.origin + source)).ok()).toBe(true);
  atMost("MB more resident memory, once all 300 files were drawn", deck.residentMegabytes() - before, 50);

  commit(deck, huge, modules(3_000, 1_000));
  console.log(
    `  milliseconds to the first code of 3,000 files: ${Math.round(await firstCode(page, await push(deck, huge, "huge")))}`,
  );
});
