// `crewdeck setup` wrote this file, and `crewdeck setup --undo` removes it.
// It wakes an idle session with Crewdeck's news. Copilot loads it only with --experimental.
import { execFile } from "node:child_process";
import { joinSession } from "@github/copilot-sdk/extension";

/** @type {{ program: string, dataDir: string }} */
const setup = JSON.parse("SETUP");
const HAS_NEWS = 2;

const session = await joinSession();
const stopping = new AbortController();

function listen() {
  const args = ["await-news", "--data-dir", setup.dataDir, "--session", session.sessionId];
  execFile(setup.program, args, { signal: stopping.signal }, (error, _, news) => {
    if (error?.code !== HAS_NEWS) return;
    listen();
    // Crewdeck sends news again that never reaches the transcript.
    session.send({ prompt: news.trim() }).catch(() => {});
  });
}

listen();
process.on("exit", () => stopping.abort());
process.on("SIGTERM", () => process.exit());
