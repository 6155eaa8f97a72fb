import type { Page } from "@playwright/test";
import * as ui from "../support/console.ts";
import { expect, test } from "./fixtures.ts";
import { column, lineUp, pointAway, tickBox } from "./queue.ts";

/** Once the rows have settled, the page's timers stand still, so that a moment lasts for as long as a test needs. */
async function stopTimers(page: Page): Promise<void> {
  await expect(page.locator(".moved")).toHaveCount(0);
  await page.evaluate(() => Object.assign(window, { setTimeout: () => 0 }));
}

test("rows that are pointed at keep their places, and still change", async ({ page, api }) => {
  await lineUp(page, api, 90);
  const [first, badge] = [ui.rows(page).nth(1), page.getByText("Rows kept still")];
  await stopTimers(page);
  await ui.button(page, "Skip run 2").hover();
  await expect(badge).toBeHidden();
  await api.call("POST", "runs/3/front", {});
  await expect(ui.cell(ui.row(page, 3), "queue_order")).toHaveText("1");
  await expect(badge).toBeVisible();

  // Its true place is now far out of sight.
  await page.mouse.down();
  await page.mouse.up();
  await expect(ui.cell(first, "status")).toHaveText("Skipped");
  await expect(ui.cell(first, "id")).toHaveText("2");
  await expect(page.getByText("1 running · 88 queued")).toBeVisible();

  await pointAway(page);
  await expect(ui.cell(first, "id")).toHaveText("3");
  await expect(badge).toBeHidden();
});

test("pointing stops no scroll, and a resting pointer holds nothing", async ({ page, api }) => {
  await lineUp(page, api, 90);
  await ui.row(page, 2).hover();
  await page.mouse.wheel(0, 5000);
  await ui.row(page, 90).hover();
  await api.call("POST", "runs/89/skip", {});
  await expect(column(page, "id").last()).toHaveText("89");
});

test("a click never lands on a row that has just taken another's place", async ({ page, api }) => {
  await lineUp(page, api, 3);
  const ignored = page.getByText("That row had just moved");
  await ui.cell(ui.row(page, 2), "priority").hover();
  await expect(page.locator(".moved")).toHaveCount(0);
  await page.mouse.down();
  await api.call("POST", "runs/3/front", {});
  await expect(column(page, "id")).toHaveText(["1", "3", "2"]);
  await expect(page.locator(".moved")).toHaveCount(0);
  await page.mouse.up();
  await expect(ignored).toBeVisible();
  await expect(page).toHaveURL(/\/queue$/);

  await ui.button(page, "Dismiss").click();
  await pointAway(page);
  await stopTimers(page);
  await api.call("POST", "runs/2/front", {});
  await expect(column(page, "id")).toHaveText(["1", "2", "3"]);
  await ui.button(page, "Skip run 2").click();
  await expect(ignored).toBeVisible();
  await tickBox(page, 3).click();
  await expect(tickBox(page, 3)).not.toBeChecked();
  expect((await api.runs({ q: "status:queued" })).total).toBe(2);
});
