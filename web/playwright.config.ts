import { defineConfig } from "@playwright/test";

export default defineConfig({
  testDir: "tests",
  // They share one grid, which tests/e2e/test_portal.py has started.
  workers: 1,
  // Only a failing test waits this long, so it can be generous to a loaded machine.
  timeout: 180_000,
  expect: { timeout: 60_000 },
  reporter: "list",
  use: {
    locale: "en-GB",
    launchOptions: {
      executablePath: "/usr/bin/chromium",
      chromiumSandbox: process.getuid?.() !== 0,
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
      ],
    },
  },
});
