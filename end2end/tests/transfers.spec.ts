import { copyFile, mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import * as ui from "../support/console.ts";
import { Sqlite } from "../support/sqlite.ts";
import { expect, test } from "./fixtures.ts";
import { addPrices, confirm, download, toast } from "./hosts.ts";

const badge = (page: Page) => page.getByRole("link", { name: "Transfers" }).locator(".badge");
const transfer = (page: Page, host: string) => page.getByRole("rowgroup", { name: host });

test("a pack is viewed, downloaded and carried, and its receipt uploaded", async ({ page, server, api, fleet }) => {
  await ui.goTo(page, "Transfers");
  await expect(page.getByText("Nothing waits to be carried")).toBeVisible();
  await expect(badge(page)).toBeHidden();
  await fleet.add("store-a", { route: "manual" });
  await addPrices(server);
  await api.submit("prices");
  const waiting = transfer(page, "store-a");
  await expect(waiting).toContainText("1 delivery · 1 pack");
  await expect(badge(page)).toHaveText("1");

  await ui.button(page, "Packs for store-a").click();
  await ui.button(waiting, "View").click();
  await expect(ui.table(page, "Rows")).toContainText("Größe");
  await page.keyboard.press("Escape");

  const inbox = join(fleet.folder("store-a"), "inbox");
  await mkdir(inbox, { recursive: true });
  await copyFile(await download(waiting.getByRole("link", { name: "Download" }).first()), join(inbox, "trip.zip"));
  fleet.start("store-a");
  const till = new Sqlite(server, "store-a");
  await expect.poll(() => till.tables()).toEqual(["items", "stores"]);

  const [upload, results] = [ui.field(page, "Upload receipts"), page.getByRole("status", { name: "Uploads" })];
  await upload.setInputFiles({ name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("Buy milk") });
  await expect(results.locator(".bad")).toContainText("notes.txt");
  // The agent renews its receipt as the work goes on.
  await expect(async () => {
    await upload.setInputFiles(await fleet.outbox("store-a"));
    await expect(results.locator(".good").first()).toBeVisible({ timeout: 2000 });
    expect((await api.run(1)).status).toBe("succeeded");
  }).toPass();
  await expect(page.getByText("Nothing waits to be carried")).toBeVisible();
  await expect(badge(page)).toBeHidden();
});

test("deleted packs cancel nothing, and transfers are loaded back to the queue", async ({
  page,
  server,
  api,
  fleet,
}) => {
  for (const name of ["store-a", "store-b"]) await fleet.add(name, { route: "manual" });
  await addPrices(server);
  await api.submit("prices");
  await ui.goTo(page, "Transfers");
  const [a, b] = [transfer(page, "store-a"), transfer(page, "store-b")];
  await expect(b).toContainText("1 pack");

  await ui.button(page, "Packs for store-a").click();
  await ui.button(a, "Delete Snapshot 1 of prices").click();
  await expect(ui.dialog(page)).toContainText("cancels no delivery, and forces a snapshot");
  await confirm(page, "Delete snapshot 1");
  await expect(toast(page)).toHaveText("Deleted snapshot 1 for store-a.");
  await ui.button(page, "Delete the packs for store-b").click();
  await confirm(page, "Delete 1 pack");
  await expect(toast(page)).toHaveText("Deleted 1 pack for store-b.");
  expect(await fleet.deliveries("status:canceled")).toEqual([]);

  await ui.field(page, "Filter hosts").fill("-B");
  await expect(a).toBeHidden();
  await ui.button(b, "Load as offline").click();
  await confirm(page, "Load as offline");
  await ui.field(page, "Filter hosts").clear();
  await ui.button(a, "Load as online").click();
  await confirm(page, "Load as online");
  await expect(page.getByText("Nothing waits to be carried")).toBeVisible();
  expect(await api.call("GET", "hosts?sort=name")).toMatchObject({
    items: [{ route: "online" }, { route: "offline" }],
  });
  for (const name of ["store-a", "store-b"]) {
    fleet.start(name);
    // It fails until the agent is up.
    await expect(() => fleet.pull(name)).toPass({ timeout: 20_000 });
  }
  await api.untilNone("is:unfinished");
  for (const name of ["store-a", "store-b"])
    expect(new Sqlite(server, name).run("SELECT count(*) FROM items")).toEqual(["3"]);
});
