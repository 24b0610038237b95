// Crewdeck and ccusage count the same generated history.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Json } from "./support/deck.ts";
import { expect, openLive, test } from "./support/fixtures.ts";

const CCUSAGE = join(import.meta.dirname, "../node_modules/ccusage/src/cli.js");
const MODELS = ["claude-opus-4-5-20251101", "claude-sonnet-4-5-20250929", "claude-haiku-4-5-20251001"];

/** Writes seeded sessions of both agents, over the last days. */
class History {
  private seed = 23;
  private serial = 0;
  private clock = Date.now() - 5 * 86_400_000;
  private readonly home: string;

  constructor(home: string) {
    this.home = home;
  }

  below(limit: number): number {
    this.seed = (this.seed * 48_271) % 2_147_483_647;
    return this.seed % limit;
  }

  id(): string {
    return `00000000-0000-4000-8000-${String(++this.serial).padStart(12, "0")}`;
  }

  private time(): string {
    this.clock += 1_000 + this.below(60_000);
    return new Date(this.clock).toISOString();
  }

  save(path: string, records: Json[]): void {
    mkdirSync(dirname(join(this.home, path)), { recursive: true });
    writeFileSync(join(this.home, path), records.map((record) => `${JSON.stringify(record)}\n`).join(""));
  }

  /** Each response has a record for each of its blocks, and its output grows over them. */
  claude(shared: Json): Json[] {
    const record = (type: string, more: Json): Json => ({
      type,
      uuid: this.id(),
      timestamp: this.time(),
      version: "2.1.358",
      ...shared,
      ...more,
    });
    const records = [record("user", { message: { role: "user", content: `Task ${this.serial}` } })];
    for (let left = 1 + this.below(6); left > 0; left--) {
      const [id, model, requestId] = [`msg_${this.id()}`, MODELS[this.below(3)], `req_${this.id()}`];
      const input = {
        input_tokens: this.below(9_000),
        cache_read_input_tokens: this.below(90_000),
        cache_creation_input_tokens: this.below(9_000),
      };
      for (let blocks = 1 + this.below(3), output_tokens = 0; blocks > 0; blocks--) {
        output_tokens += 1 + this.below(900);
        const message = {
          id,
          model,
          role: "assistant",
          content: [{ type: "text", text: "Done." }],
          usage: { ...input, output_tokens },
        };
        records.push(record("assistant", { requestId, message }));
      }
    }
    return records;
  }

  /** Each resume adds a turn to the same file, and the running total goes on. */
  codex(cwd: string): void {
    const id = this.id();
    const record = (type: string, payload: Json): Json => ({ timestamp: this.time(), type, payload });
    const records = [record("session_meta", { id, cwd, cli_version: "0.140.0", source: "cli" })];
    const total = { input_tokens: 0, cached_input_tokens: 0, output_tokens: 0, total_tokens: 0 };
    for (let left = 1 + this.below(4); left > 0; left--) {
      const [input_tokens, cached_input_tokens, output_tokens] = [
        9_000 + this.below(9_000),
        this.below(9_000),
        this.below(900),
      ];
      const last = {
        input_tokens,
        cached_input_tokens,
        output_tokens,
        total_tokens: input_tokens + output_tokens,
      };
      for (const name of Object.keys(total) as (keyof typeof total)[]) total[name] += last[name];
      const count = {
        type: "token_count",
        info: { total_token_usage: { ...total }, last_token_usage: last },
      };
      records.push(record("turn_context", { cwd, model: "gpt-5.2", turn_id: this.id() }));
      records.push(record("event_msg", { type: "user_message", message: `Task ${this.serial}` }));
      records.push(record("event_msg", count), record("event_msg", count));
    }
    this.save(`.codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-${id}.jsonl`, records);
  }
}

test("the totals are those of ccusage, with forks, subagents and resumes", async ({ deck, page }) => {
  const history = new History(deck.home);
  const folders = [deck.shop, deck.worktree("one"), deck.worktree("two")];
  const sessions: Json[][] = [];
  for (let number = 0; number < 40; number++) {
    const [sessionId, cwd] = [history.id(), folders[history.below(3)] ?? ""];
    const copied = number % 3 === 2 ? (sessions[history.below(number)] ?? []) : [];
    const records = copied.map((record): Json => ({ ...record, sessionId, cwd }));
    const file = `.claude/projects/shop/${sessionId}`;
    for (let resumes = history.below(3); resumes >= 0; resumes--) {
      records.push(...history.claude({ sessionId, cwd }));
      const agentId = `a${history.id().slice(-12)}`;
      if (history.below(2))
        history.save(
          `${file}/subagents/agent-${agentId}.jsonl`,
          history.claude({ sessionId, cwd, agentId, isSidechain: true }),
        );
    }
    history.save(`${file}.jsonl`, records);
    sessions.push(records);
    if (number % 4 === 0) history.codex(cwd);
  }

  const printed = execFileSync(process.execPath, [CCUSAGE, "daily", "--offline", "--json"], {
    env: { HOME: deck.home },
    encoding: "utf8",
  });
  const { totals } = JSON.parse(printed);
  expect(totals.totalCost).toBeGreaterThan(10);
  await deck.api("POST", "/refresh");
  await expect
    .poll(async () => (await deck.api("GET", "/cost")).total, { timeout: 60_000 })
    .toEqual({
      input_tokens: totals.inputTokens,
      output_tokens: totals.outputTokens,
      cache_read_tokens: totals.cacheReadTokens,
      cache_write_tokens: totals.cacheCreationTokens,
      cost_usd: expect.closeTo(totals.totalCost, 5),
      unpriced: [],
    });
  await page.goto(deck.link);
  await openLive(page, `${deck.origin}/cost`);
  await expect(page.locator(".amount").first()).toHaveText(`$${totals.totalCost.toFixed(2)}`);
});
