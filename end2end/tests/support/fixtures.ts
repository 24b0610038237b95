import { readFileSync } from "node:fs";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import type Axe from "axe-core";
import { Agents } from "./agents.ts";
import { Deck, type Json } from "./deck.ts";

import type { Agent } from "./model.ts";
import { Terminal } from "./terminal.ts";

export { expect };

/** It is a global of the page, once `AXE` has run there. */
declare const axe: typeof Axe;
const AXE: string = readFileSync(new URL("../../node_modules/axe-core/axe.min.js", import.meta.url), "utf8");

export const failing: Json = { checks: [{ name: "unit", result: "FAILURE" }] };
export const passing: Json = { checks: [{ name: "unit", result: "SUCCESS" }] };

interface Fixtures {
  deck: Deck;
  agents: Agents;
  /** Agents that `crewdeck setup` has hooked up, and that the deck's server can start. */
  crew: Agents;
  /** Opens an interactive agent, until the test ends. */
  terminal: (cwd: string, agent: Agent, ...args: string[]) => Promise<Terminal>;
  /** Console errors that a test causes on purpose. Any other fails it. */
  expectedErrors: RegExp[];
}

interface WorkerFixtures {
  /** Each deck starts as a copy of this one, which spares it the migrations. */
  template: Deck;
}

export const test = base.extend<Fixtures, WorkerFixtures>({
  template: [
    async ({ browserName: _ }, use) => {
      const template = new Deck();
      template.prepare();
      await use(template);
      await template.close();
    },
    { scope: "worker" },
  ],
  deck: async ({ browser, context, template }, use) => {
    const deck = new Deck();
    await deck.open(template);
    await use(deck);
    await Promise.all(context.pages().map((page) => page.close()));
    const teammates = browser.contexts().filter((other) => other !== context);
    await Promise.all(teammates.map((other) => other.close()));
    await deck.close();
  },
  agents: async ({ deck }, use) => {
    const agents = new Agents();
    await agents.start(deck.home);
    await use(agents);
    agents.stop();
  },
  crew: async ({ deck, agents }, use) => {
    Object.assign(deck.env, agents.env);
    await deck.stopServer();
    await deck.serve();
    const setup = await agents.run(deck.home, "crewdeck", "setup", "--yes", "--allow-tools", "--wake");
    expect(setup.code, setup.stderr).toBe(0);
    await agents.trustHooks();
    await use(agents);
  },
  terminal: async ({ crew }, use) => {
    const open: Terminal[] = [];
    await use(async (cwd, agent, ...args) => {
      const terminal = await Terminal.open(crew, cwd, agent, ...args);
      open.push(terminal);
      return terminal;
    });
    await Promise.all(open.map((terminal) => terminal.close()));
  },
  expectedErrors: [
    async ({ context }, use) => {
      const errors: string[] = [];
      const expected: RegExp[] = [];
      context.on("console", (message) => {
        if (message.type() === "error") errors.push(`${message.text()} ${message.location().url}`);
      });
      context.on("weberror", (error) => errors.push(error.error().message));
      context.on("request", (request) => {
        if (new URL(request.url()).hostname !== "127.0.0.1") errors.push(`contacted ${request.url()}`);
      });
      await use(expected);
      expect(errors.filter((error) => !expected.some((pattern) => pattern.test(error)))).toEqual([]);
    },
    { auto: true },
  ],
});

/** Opens a page, and waits until its browser code runs. */
export async function openLive(page: Page, url: string): Promise<Page> {
  await page.goto(url);
  await expect(page.getByText("Live updates on")).toBeVisible();
  return page;
}

export function row(page: Page, title: string): Locator {
  return page
    .getByRole("row")
    .filter({ has: page.getByRole("rowheader").getByRole("link", { name: title, exact: true }) });
}

export function watchSwitch(page: Page, title: string): Locator {
  return page.getByRole("switch", { name: `Watch ${title}`, exact: true });
}

/** Returns a check that the page has not been loaded again since this call. */
export async function markPage(page: Page): Promise<() => Promise<void>> {
  const loadedAt = (): Promise<number> => page.evaluate(() => performance.timeOrigin);
  const first = await loadedAt();
  return async () => expect(await loadedAt(), "the page was reloaded").toBe(first);
}

/** Runs all of axe's rules, or only these. */
export async function expectAccessible(page: Page, only?: string[]): Promise<void> {
  if (await page.evaluate(() => typeof axe === "undefined")) await page.evaluate(AXE);
  const violations = await page.evaluate(
    async (runOnly) => (await axe.run({ runOnly, resultTypes: ["violations"] })).violations,
    only,
  );
  const found = violations.flatMap((violation) =>
    violation.nodes.map((node) => `${violation.id}: ${node.html}`),
  );
  expect(found, page.url()).toEqual([]);
}

/** The dark scheme changes only colours, so only the rules about them can judge it differently. */
export async function expectLegibleInTheDark(page: Page): Promise<void> {
  await page.emulateMedia({ colorScheme: "dark" });
  await expectAccessible(page, ["color-contrast", "link-in-text-block"]);
  await page.emulateMedia({ colorScheme: "light" });
}

/** Holds a reply of the model until the test opens it. */
export class Latch {
  reached = false;
  open: () => void = () => {};
  private readonly opened: Promise<void> = new Promise((resolve) => {
    this.open = resolve;
  });

  async pass(): Promise<void> {
    this.reached = true;
    await this.opened;
  }
}
