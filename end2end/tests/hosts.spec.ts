// A teammate's machine, joined with the command from settings.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { Agents } from "./support/agents.ts";
import type { Json } from "./support/deck.ts";
import { expect, expectAccessible, failing, openLive, row, test } from "./support/fixtures.ts";

test("a laptop's agents work through its host, and hear once of what broke while it slept", async ({
  page,
  deck,
}) => {
  const [home, laptop] = [join(deck.home, "laptop"), new Agents()];
  mkdirSync(home);
  await laptop.start(home);
  const shop = join(home, "shop");
  deck.git("clone", "--quiet", deck.shop, shop);
  deck.git("-C", shop, "remote", "set-url", "origin", "git@github.com:acme/shop.git");
  const told: string[] = [];
  laptop.script = ({ fresh, toolResult }) => {
    told.push(...(fresh.match(/PR #1 checks failed/g) ?? []));
    return fresh.includes("Hand it out") && !toolResult
      ? { mcp: "thread_spawn", args: { title: "Cart", branch: "cart", prompt: "Fix it" } }
      : { say: "Done." };
  };

  await page.goto(deck.link);
  await page.goto(`${deck.origin}/settings/agents`);
  await page.getByRole("button", { name: "Turn on" }).click();
  await expect(page.getByRole("button", { name: "Pause" })).toBeVisible();
  await page.getByRole("link", { name: "Hosts" }).click();
  await page.getByRole("button", { name: "Add a machine" }).click();
  const copied = (await page.locator(".secret").innerText()).split(" ").slice(2, -1);
  const args = [...copied, shop, "--name", "laptop", "--share-conversations", "--allow-runs"];
  const sleep = await deck.host(laptop.env, ...args);
  expect((await laptop.run(home, "crewdeck", "setup", "--yes", "--allow-tools")).code).toBe(0);
  await expect.poll(() => deck.list("/worktrees")).toHaveLength(2);

  expect((await laptop.run(shop, "claude", "-p", "Hand it out")).code).toBe(0);
  const [lead, worker] = (await deck.list("/threads")) as [Json, Json];
  expect(worker).toMatchObject({ host: "laptop", lead_id: lead.id });
  await expect.poll(() => deck.runs(worker.id)).toEqual(["done"]);
  expect(await deck.turns(worker.id)).toEqual(["user: Fix it", "assistant: Done."]);

  await openLive(page, deck.origin);
  await sleep();
  await expect(row(page, "Cart")).toContainText(/Offline.*laptop last seen/);
  await deck.api("PATCH", `/threads/${worker.id}`, { pr_url: await deck.pr("cart", failing) });
  await expect(row(page, "Cart")).toContainText("unit");
  await page.goto(`${deck.origin}/settings/hosts`);
  await expect(page.getByRole("listitem").filter({ hasText: "laptop" })).toContainText("Offline");
  await expectAccessible(page);

  await deck.host(laptop.env, ...args);
  await expect.poll(() => deck.runs(lead.id)).toEqual(["done"]);
  expect(await deck.list("/notices")).toMatchObject([{ state: "delivered" }]);
  expect(told).toHaveLength(1);
  laptop.stop();
});
