import { expect, test } from "./support/fixtures.ts";

const FRAME = "another agent's conversation";

for (const [stuck, rescuer] of [
  ["claude", "codex"],
  ["codex", "claude"],
  ["copilot", "opencode"],
  ["opencode", "copilot"],
] as const) {
  test(`the real ${rescuer} gets a brief of the real ${stuck}, and the board follows both`, async ({
    deck,
    agents,
  }) => {
    test.slow();
    const tree = deck.worktree("fix/login");
    const crewdeck = async (...args: string[]) => {
      const ran = await agents.run(tree, "crewdeck", ...args);
      expect(ran.code, ran.stderr).toBe(0);
      return ran.stdout;
    };
    agents.answer = "Clearing the cookie did not help.";
    await agents.ask(tree, stuck, "Why does the login loop?");
    const brief = await crewdeck("brief");
    expect(brief).toContain(
      "⟦user⟧\nWhy does the login loop?\n\n⟦assistant⟧\nClearing the cookie did not help.\n\n⟦End",
    );

    agents.answer = "It was the redirect.";
    const agent = rescuer === "codex" ? [] : ["--agent", rescuer];
    expect(await crewdeck("rescue", ...agent, "--session-context", "fix", "the", "login")).toContain(
      agents.answer,
    );
    expect(agents.lastGot(`${brief}\nfix the login`)).toBe(true);

    // It continues the rescue, and briefs it on the stuck session again, not on itself.
    await crewdeck("rescue", "--resume", "--session-context-mode", "recent");
    expect([agents.lastGot("It was the redirect."), agents.lastGot(`${brief}\nGo on`)]).toEqual([true, true]);

    await deck.api("POST", "/refresh");
    const [thread] = (await deck.api("GET", "/threads")).items as { id: string }[];
    const messages = (await deck.api("GET", `/threads/${thread?.id}/messages`)).items as { agent: string }[];
    expect(messages.map((message) => message.agent)).toEqual([
      stuck,
      stuck,
      rescuer,
      rescuer,
      rescuer,
      rescuer,
    ]);

    await crewdeck("rescue", ...agent, "--session-context", "once", "more");
    expect(agents.lastGot(`${brief}\nonce more`)).toBe(true);

    await crewdeck("rescue", ...agent, "say", "hello");
    expect([agents.lastGot("say hello"), agents.lastGot(FRAME)]).toEqual([true, false]);
  });
}
