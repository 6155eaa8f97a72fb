import * as ui from "../support/console.ts";
import { expectMonitorToEqualApi } from "./checks.ts";
import { expect, test } from "./fixtures.ts";

test("scrolling while paused keeps the order, and marks rows that changed", async ({ page, api }) => {
  await api.addScript("later", "true");
  await api.schedule("later", 300);
  await expectMonitorToEqualApi(page, api);
  await ui.liveSwitch(page).click();
  const frozen = await ui.shownRuns(page);

  for (const id of [300, 2]) await api.call("POST", `runs/${id}/cancel`, {});
  await api.schedule("later", 5);
  await expect(page.getByText("7 changed")).toBeVisible();

  await ui.scrollToFraction(ui.runsGrid(page), 1);
  await expect(ui.row(page, 1)).toBeInViewport();
  await expect(ui.row(page, 1)).toHaveAttribute("aria-rowindex", "301");
  await expect(ui.cell(ui.row(page, 2), "status")).toHaveText("Canceled");
  await expect(ui.cell(page.getByTitle("Changed since the pause", { exact: true }), "id")).toHaveText(["2"]);

  await ui.scrollToFraction(ui.runsGrid(page), 0);
  await expect.poll(() => ui.shownRuns(page)).toEqual(frozen);

  await ui.button(page, "Refresh").click();
  await expectMonitorToEqualApi(page, api);
  await api.schedule("later", 1);
  await expect(page.getByText("1 changed")).toBeVisible();
  await expect(ui.rows(page).first()).toHaveAttribute("data-id", "305");
});

test("the filter, the order and the open run live in the URL", async ({ page, api, server }) => {
  await api.addScript("Month end", "exit 1", { folder: "finance" });
  await api.addScript("prices", "true");
  for (const job of ["prices", "Month end", "prices"]) await api.runToEnd(job);
  const ids = ui.cell(ui.rows(page), "id");
  const box = ui.filterBox(page);

  await test.step("suggestions teach qualifiers and complete values", async () => {
    await page.keyboard.press("/");
    await expect(page.getByRole("option", { name: /^since:/ })).toContainText("within a period");
    await page.keyboard.type("sta");
    for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
    await page.getByRole("option", { name: "failed" }).click();
    await page.keyboard.type("job:mon");
    await page.getByRole("option", { name: "Month end" }).click();
    await page.keyboard.type("folder:");
    await page.getByRole("option", { name: "finance" }).click();
    await expect(box).toHaveValue('status:failed job:="Month end" folder:=finance ');
    await expect(ids).toHaveText(["2"]);
    await expect(ui.row(page, 2)).toHaveClass(/in-error/);
  });

  await test.step("a mistake is named, and the last good view stays", async () => {
    await box.fill("stauts:succeeded");
    await expect(page.getByRole("alert")).toContainText("Did you mean “status”?");
    await page.keyboard.type(" fol");
    await expect(page.getByRole("alert")).toContainText("Did you mean “status”?");
    await expect(ids).toHaveText(["2"]);
  });

  await test.step("odd text survives a reload", async () => {
    await box.fill("100% %41 a&b+c#d");
    await expect(page.getByText("No run matches this filter")).toBeVisible();
    await page.reload();
    await expect(box).toHaveValue("100% %41 a&b+c#d");
    await ui.button(page, "Clear the filter").click();
    await expect(ids).toHaveText(["3", "2", "1"]);
  });

  await test.step("the side bar and the headers are steps that Back undoes", async () => {
    const byJob = page.getByRole("columnheader", { name: "Job" });
    await byJob.click();
    await expect(byJob).toHaveAttribute("aria-sort", "ascending");
    await expectMonitorToEqualApi(page, api, { sort: "job" });
    await ui.button(page, "Succeeded 2").click();
    await expect(ids).toHaveCount(2);
    await ui.button(page, "Failed 1").click({ modifiers: ["Shift"] });
    await expect(box).toHaveValue("status:succeeded,failed");
    await ui.button(page, "main 2").click();
    await ui.row(page, 1).click();
    await expect(ui.runPanel(page, 1)).toBeVisible();
    const query = Object.fromEntries(new URL(page.url()).searchParams);
    expect(query).toEqual({ q: "status:succeeded,failed folder:=main", sort: "job", run: "1" });

    await page.goBack();
    await expect(ui.runPanel(page, 1)).toBeHidden();
    for (let step = 0; step < 4; step++) await page.goBack();
    await expect(box).toHaveValue("");
    await expect(ids).toHaveText(["3", "2", "1"]);
  });

  await test.step("deep links", async () => {
    await page.goto(`${server.url}/runs/2`);
    await expect(ui.runStatus(page)).toHaveText("Failed");
    await page.goto(`${server.url}/no/such/page`);
    await expect(page.getByRole("heading", { name: "There is no such page" })).toBeVisible();
  });
});

test("the list works from the keyboard", async ({ page, api }) => {
  await api.addScript("later", "true");
  await api.schedule("later", 200);
  await expect(ui.cell(ui.row(page, 200), "started_at")).toHaveText(/^in (60 min|1 h)$/);

  for (const key of ["g", "End"]) await page.keyboard.press(key);
  await expect(ui.row(page, 1)).toBeInViewport({ ratio: 0.9 });
  await page.keyboard.press("ArrowUp");
  await api.schedule("later", 3);
  await expectMonitorToEqualApi(page, api);
  await page.keyboard.press("Enter");
  await expect(ui.runPanel(page, 2)).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(ui.runPanel(page, 2)).toBeHidden();

  await page.keyboard.press("l");
  await expect(ui.liveSwitch(page)).not.toBeChecked();
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog", { name: "Keyboard shortcuts" })).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(ui.runsGrid(page)).toBeFocused();
});

test("the theme follows the system until the user picks one", async ({ page }) => {
  const brightness = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
  expect(await brightness()).toBeGreaterThan(200);
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await brightness()).toBeLessThan(50);
  await ui.button(page, "Switch theme").click();
  await page.reload();
  expect(await brightness()).toBeGreaterThan(200);
});
