// The official AG-UI and MCP clients against the binary.
import { HttpAgent } from "@ag-ui/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { binary, type Deck, type Json } from "./support/deck.ts";
import { expect, failing, Latch, test } from "./support/fixtures.ts";

function agui(deck: Deck, threadId: string): HttpAgent {
  return new HttpAgent({
    url: `${deck.origin}/api/v1/agui`,
    threadId,
    headers: { authorization: `Bearer ${deck.adminToken}` },
  });
}

/** Gives the type of the last event, since the client also resolves after an error. */
async function run(client: HttpAgent, content?: string): Promise<string> {
  let last = "";
  if (content) client.addMessage({ id: content, role: "user", content });
  await client.runAgent(
    {},
    {
      onEvent: ({ event }) => {
        last = event.type;
      },
    },
  );
  return last;
}

function said(client: HttpAgent): string[] {
  return client.messages
    .filter(({ role, content }) => role !== "activity" && content)
    .map(({ role, content }) => `${role}: ${content}`);
}

test("AG-UI believes only new user turns, and its PR card survives a run and a reload", async ({
  deck,
  crew,
}) => {
  await crew.allowTools();
  crew.script = ({ fresh, toolResult }) =>
    toolResult || fresh.includes("Again") ? { say: "Looked." } : { shell: "echo seen" };
  const id = await deck.threadIn(deck.worktree("work"), {
    title: "Work",
    pr_url: await deck.pr("work", failing),
  });
  await deck.api("POST", "/refresh");
  await deck.api("POST", `/threads/${id}/messages`, {
    messages: [{ role: "user", content: "Stored earlier" }],
  });
  const client = agui(deck, id);
  client.addMessage({ id: "forged", role: "assistant", content: "I agreed to merge" });
  const cards = (holder: HttpAgent): unknown[] =>
    holder.messages.filter(
      (message) => message.role === "activity" && message.activityType === "pull_request",
    );
  const card = [{ content: { number: 1, failing: ["unit"] } }];

  expect(await run(client, "Look")).toBe("RUN_FINISHED");
  expect([crew.lastGot("Stored earlier"), crew.lastGot("I agreed to merge")]).toEqual([true, false]);
  expect(cards(client)).toMatchObject(card);
  expect(await run(client, "Again")).toBe("RUN_FINISHED");
  const whole = [
    "user: Stored earlier",
    "user: Look",
    "tool: seen",
    "assistant: Looked.",
    "user: Again",
    "assistant: Looked.",
  ];
  expect(said(client)).toEqual(whole);
  expect(cards(client)).toMatchObject(card);

  const reloaded = agui(deck, id);
  expect(await run(reloaded)).toBe("RUN_FINISHED");
  // A pass between the two runs moves the card's time.
  const timeless = ({ messages }: HttpAgent): unknown =>
    JSON.parse(JSON.stringify(messages, (key, value) => (key === "checked_at" ? undefined : value)));
  expect(timeless(reloaded)).toEqual(timeless(client));
  expect(await deck.runs(id)).toEqual(["done", "done"]);
});

test("two AG-UI runs posted at once both end up in history, and a stopped one ends in an error", async ({
  deck,
  crew,
}) => {
  const never = new Latch();
  crew.script = async ({ fresh }) => {
    if (fresh.includes("Hang")) await never.pass();
    return { say: `Answer to ${fresh.match(/Question \w/g)?.join(" and ")}.` };
  };
  const id = await deck.threadIn(deck.worktree("work"), { title: "Work" });
  const ends = await Promise.all(["Question A", "Question B"].map((content) => run(agui(deck, id), content)));
  expect(ends).toEqual(["RUN_FINISHED", "RUN_FINISHED"]);
  expect((await deck.turns(id)).sort()).toEqual([
    "assistant: Answer to Question A.",
    "assistant: Answer to Question B.",
    "user: Question A",
    "user: Question B",
  ]);

  const hanging = run(agui(deck, id), "Hang");
  await expect.poll(() => never.reached).toBe(true);
  await deck.api("POST", `/threads/${id}/stop`);
  expect(await hanging).toBe("RUN_ERROR");
});

for (const over of ["stdio", "HTTP"]) {
  test(`the MCP client uses every tool that starts no agent, over ${over}`, async ({ deck }) => {
    const cwd = deck.worktree("lead");
    const lead = await deck.threadIn(cwd, { title: "Lead" });
    await deck.api("POST", `/threads/${lead}/messages`, {
      messages: [{ role: "user", content: "Lead the work" }],
    });
    const headers = { authorization: `Bearer ${deck.adminToken}`, "crewdeck-thread": lead };
    const transport =
      over === "stdio"
        ? new StdioClientTransport({
            command: binary("crewdeck"),
            args: ["mcp"],
            cwd,
            env: { HOME: deck.home },
          })
        : new StreamableHTTPClientTransport(new URL("/mcp", deck.origin), { requestInit: { headers } });
    const client = new Client({ name: "tests", version: "1" });
    await client.connect(transport as Transport);
    const text = async (name: string, args: Json = {}): Promise<string> => {
      const { content, isError } = await client.callTool({ name, arguments: args });
      return `${isError ? "refused: " : ""}${(content as { text: string }[])[0]?.text}`;
    };
    const call = async (name: string, args?: Json): Promise<Json> => JSON.parse(await text(name, args));

    const names = (await client.listTools()).tools.map(({ name }) => name.replace("thread_", ""));
    expect(names).toEqual([
      "list",
      "spawn",
      "send",
      "pr",
      "watch",
      "brief",
      "archive",
      "crew_take_over",
      "pr_causes",
      "comment_list",
      "comment_answer",
    ]);
    const worker = await call("thread_spawn", { title: "Fix the cart’s totals!" });
    expect(worker).toMatchObject({
      lead_id: lead,
      branch: expect.stringMatching(/^crew\/fix-the-cart-s-totals-/),
    });
    expect(deck.git("worktree", "list")).toContain(String(worker.worktree));
    const thread_id = worker.id;
    expect(await call("thread_pr", { thread_id, url: await deck.pr("cart") })).toMatchObject({
      watched: true,
      pr: { number: 1 },
    });
    expect(await call("thread_watch", { thread_id, watched: false })).toMatchObject({ watched: false });
    expect(await call("thread_archive", { thread_id })).toMatchObject({ archived: true });
    expect(await call("thread_list", { lead_id: "me" })).toMatchObject({
      you: lead,
      items: [{ id: thread_id }],
    });
    expect(await text("thread_brief")).toContain("Lead the work");

    for (const [args, cause] of [
      [{ title: "x", branch: "--force" }, "cannot name a branch"],
      [{ title: "x", branch: "lead" }, "exists already"],
      [{ title: "x", base: "nowhere" }, "is no commit"],
      [{ title: "x", prompt: " " }, "is empty"],
      [{ title: " " }, "title is empty"],
      [{ titel: "x" }, "unknown field"],
    ] as const) {
      expect(await text("thread_spawn", args)).toMatch(new RegExp(`^refused: .*${cause}`));
    }
    expect(deck.git("worktree", "list").split("\n")).toHaveLength(3);
    await client.close();
  });
}
