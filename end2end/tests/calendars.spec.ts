import * as ui from "../support/console.ts";
import { edit, enter, unfold } from "./editor.ts";
import { expect, test } from "./fixtures.ts";

test("a calendar is added from a schedule, edited, and removed once it is unused", async ({
  page,
  api,
  allowErrors,
}) => {
  allowErrors(/status of 4(09|22)/);
  await api.addScript("job", "true", { schedule: { every: "month-end" } });
  await edit(page, "job");
  await unfold(page, "Schedule");
  await page.getByRole("link", { name: "Edit the calendars" }).click();
  const dialog = ui.dialog(page);
  await ui.button(page, "Add calendar").click();
  await enter(dialog, { Name: "Closed", Description: "Bank holidays", Days: "12-25\n02-30" });
  await ui.button(dialog, "Save calendar").click();
  await expect(ui.field(dialog, "Days")).toHaveAccessibleDescription(/02-30/);
  await enter(dialog, { Days: " 12-25\n\n05-01, sun\n" });
  await ui.button(dialog, "Save calendar").click();
  await expect(ui.cellsOf(ui.table(page, "Calendars"), "Closed").first()).toHaveText("12-25, 05-01, sun");

  await ui.button(page, "Add calendar").click();
  await enter(dialog, { Name: "CLOSED", Days: "mon" });
  await ui.button(dialog, "Save calendar").click();
  await expect(ui.field(dialog, "Name")).toHaveAccessibleDescription(/already/);
  await ui.button(dialog, "Cancel").click();
  await ui.button(page, "Edit calendar Closed").click();
  await expect(ui.field(dialog, "Days")).toHaveValue("12-25\n05-01\nsun");
  await enter(dialog, { Days: "sat" });
  await ui.button(dialog, "Save calendar").click();
  await expect(dialog).toBeHidden();
  expect(await api.call("GET", "calendars")).toEqual([{ name: "Closed", description: "Bank holidays", days: ["sat"] }]);

  await api.addScript("user", "true", { schedule: { every: "month-end", calendars: ["closed"] } });
  await ui.button(page, "Remove calendar Closed").click();
  await ui.button(dialog, "Remove calendar").click();
  await expect(dialog.getByRole("alert")).toContainText("is used by user");
  await api.call("PUT", "jobs/user", { name: "user" });
  await ui.button(dialog, "Remove calendar").click();
  await expect(ui.table(page, "Calendars")).toHaveCount(0);
});

test("a lock gets a limit, is offered in the editor, and is removed", async ({ page, api, allowErrors }) => {
  allowErrors(/status of 422/);
  await api.addScript("job", "true");
  await ui.goTo(page, "Calendars");
  const dialog = ui.dialog(page);
  await ui.button(page, "Add lock").click();
  await enter(dialog, { Name: "erp", Limit: "two" });
  await ui.button(dialog, "Save lock").click();
  await expect(ui.field(dialog, "Limit")).toHaveAccessibleDescription(/^Use a number from 1/);
  await enter(dialog, { Limit: "2" });
  await ui.button(dialog, "Save lock").click();
  await expect(ui.table(page, "Locks")).toContainText("2 at once");
  expect(await api.call("GET", "locks")).toEqual([{ name: "erp", limit: 2 }]);

  await edit(page, "job");
  await unfold(page, "Waiting");
  await expect(ui.button(page, "Use erp")).toBeVisible();
  await ui.goTo(page, "Calendars");
  await ui.button(page, "Remove lock erp").click();
  await ui.button(dialog, "Remove lock").click();
  await expect(ui.table(page, "Locks")).toHaveCount(0);
});
