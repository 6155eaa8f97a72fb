// The source that the tests of replication share, and the steps that they repeat.

import type { Page } from "@playwright/test";
import type { JobSpec } from "../support/api.ts";
import * as ui from "../support/console.ts";
import type { Server } from "../support/server.ts";
import { Sqlite } from "../support/sqlite.ts";
import { expect } from "./fixtures.ts";

export const SHOP = `
  CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, cost INTEGER, updated_at DATETIME NOT NULL);
  INSERT INTO items VALUES
    (1, 'Tea', 3, '2026-01-01 10:00:00'), (2, 'Größe', 4, '2026-01-02 10:00:00'), (3, NULL, 5, '2026-01-03 10:00:00');
  CREATE TABLE stores (id INTEGER PRIMARY KEY, city TEXT, password TEXT);
  INSERT INTO stores VALUES (1, 'Oslo', 'a'), (2, 'Lima', 'b');
  CREATE TABLE tmp_scratch (id INTEGER PRIMARY KEY);
  CREATE VIEW cheap AS SELECT id, name FROM items WHERE cost < 4;`;

/** The connections `shop` and `copy`. */
export async function shopAndCopy(server: Server, statements = SHOP): Promise<[Sqlite, Sqlite]> {
  return [await Sqlite.connected(server, "shop", statements), await Sqlite.connected(server, "copy")];
}

export function copyJob(name: string, tables: string[], settings: Record<string, unknown> = {}): JobSpec {
  return { name, replicate: { from: "shop", to: "copy", ...settings }, tasks: tables.map((table) => ({ table })) };
}

export async function chooseEnds(page: Page, source: string, destination: string): Promise<void> {
  await ui.field(page, "Source").selectOption(source);
  await ui.field(page, "Destination").selectOption(destination);
}

/** Follows the toast's link. */
export async function expectRunToEnd(page: Page, status: string): Promise<void> {
  await page.getByRole("link", { name: "Show run" }).click();
  await expect(ui.runStatus(page)).toHaveText(status);
}
