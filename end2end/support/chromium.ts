import type { LaunchOptions } from "@playwright/test";
import { findProgram } from "./process.ts";

/** The machine's own Chromium, kept off the network. */
export function launchOptions(): LaunchOptions {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  return {
    executablePath: process.env.CHROMIUM ?? findProgram(names, "Install it, or set CHROMIUM to its path."),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  };
}
