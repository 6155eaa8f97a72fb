import { defineConfig } from "@playwright/test";
import { launchOptions } from "../support/chromium.ts";

// `jobdeck-bench` starts the server, and runs these scenes one at a time.
export default defineConfig({
  testMatch: "*.bench.ts",
  reporter: "list",
  timeout: 600_000,
  use: {
    baseURL: process.env.JOBDECK_URL,
    viewport: { width: 1600, height: 900 },
    launchOptions: launchOptions(),
  },
});
