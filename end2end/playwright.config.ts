import { defineConfig } from "@playwright/test";

export default defineConfig({
  testDir: process.env.CREWDECK_BENCH ? "benches" : "tests",
  forbidOnly: true,
  fullyParallel: true,
  // The tests often wait, so more of them run at once than there are cores.
  workers: 4,
  // On a busy machine, an agent's terminal can miss a key. The report names each test that needed its second try.
  retries: process.env.CREWDECK_BENCH ? 0 : 1,
  timeout: 120_000,
  expect: { timeout: 20_000 },
  reporter: "list",
  use: {
    viewport: { width: 1360, height: 900 },
    launchOptions: {
      executablePath: process.env.CHROMIUM,
      args: ["--disable-background-networking", "--disable-component-update", "--disable-quic"],
    },
  },
});
