// The whole loop, with the real agents and a scripted model.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Json } from "./support/deck.ts";
import { expect, failing, Latch, passing, test } from "./support/fixtures.ts";

for (const [leader, worker] of [
  ["claude", "codex"],
  ["codex", "claude"],
] as const) {
  test(`a ${leader} lead sees a ${worker} worker's PR through, and nobody carries a message`, async ({
    deck,
    crew,
  }) => {
    const [fixing, wakes] = [new Latch(), [] as string[]];
    const url = await deck.pr("fix/cart", { ...passing, head: deck.git("rev-parse", "HEAD") });
    crew.script = async ({ agent, fresh, toolResult }) => {
      if (toolResult) return { say: agent === leader ? "Handed out." : "The PR is open." };
      if (agent === leader) {
        const broken = fresh.match(/\[pr\] Worker (\S+) .* checks failed: "unit"/);
        if (broken) wakes.push(broken[0]);
        if (broken)
          return { mcp: "thread_send", args: { thread_id: broken[1], message: "Mend the unit check." } };
        return {
          mcp: "thread_spawn",
          args: {
            title: "Fix cart",
            branch: "fix/cart",
            agent: worker,
            prompt: "Fix the cart.",
            brief: true,
          },
        };
      }
      if (!fresh.includes("Mend the unit check.")) return { mcp: "thread_pr", args: { url } };
      await fixing.pass();
      return { say: "Mended." };
    };

    const headless = leader === "claude" ? "-p" : "exec";
    const first = await crew.run(deck.shop, leader, headless, "Have the cart fixed.");
    expect(first.code, first.stderr).toBe(0);
    const [lead, spawned] = (await deck.list("/threads")) as [Json, Json];
    expect(spawned).toMatchObject({ title: "Fix cart", lead_id: lead.id, branch: "fix/cart" });
    const thread = (): Promise<Json> => deck.api("GET", `/threads/${spawned.id}`);
    const readme = join(String(spawned.worktree), ".git");
    await expect.poll(() => deck.runs(spawned.id)).toEqual(["done"]);
    expect(await thread()).toMatchObject({ watched: true, running: false, pr: { url } });
    const briefed = crew.requests.find(
      (body) => body.includes("Fix the cart.") && body.includes("not your memory"),
    );
    expect(briefed).toContain("Have the cart fixed.");

    await deck.pr("fix/cart", failing);
    await expect.poll(() => fixing.reached, { timeout: 60_000 }).toBe(true);
    await expect.poll(() => deck.runs(lead.id)).toEqual(["done"]);
    await deck.pr("fix/cart", { state: "MERGED" });
    await deck.api("POST", "/refresh");
    expect(await thread()).toMatchObject({ running: true, settled: false, pr: { state: "merged" } });
    expect(existsSync(readme)).toBe(true);

    fixing.open();
    await expect.poll(thread).toMatchObject({ running: false, settled: true, worktree: null });
    expect(existsSync(readme)).toBe(false);
    expect(wakes).toHaveLength(1);
    expect(await deck.list("/notices")).toMatchObject([
      { signals: ["checks_failed"], state: "delivered" },
      { signals: ["merged"], state: "pending" },
    ]);
    expect(await deck.turns(spawned.id)).toEqual([
      "user: Fix the cart.",
      "assistant: The PR is open.",
      "user: Mend the unit check.",
      "assistant: Mended.",
    ]);
    expect(await deck.turns(lead.id)).toEqual([
      "user: Have the cart fixed.",
      "assistant: Handed out.",
      "assistant: Handed out.",
    ]);

    // A message brings the worktree back, also to a worker that is archived.
    await deck.api("PATCH", `/threads/${spawned.id}`, { archived: true });
    await deck.api("POST", `/threads/${spawned.id}/runs`, { content: "Mend the unit check. Once more." });
    await expect.poll(() => deck.runs(spawned.id)).toEqual(["done", "done", "done"]);
    expect(existsSync(readme)).toBe(true);
  });
}
