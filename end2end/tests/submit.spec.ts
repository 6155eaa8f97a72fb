import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import * as ui from "../support/console.ts";
import { expect, test } from "./fixtures.ts";
import { fact } from "./queue.ts";

test.use({ timezoneId: "Asia/Kolkata" });

const params = {
  customer: { description: "Whose figures" },
  day: { type: "date", default: "2027-01-31" },
  draft: { type: "boolean", default: true },
  limit: { type: "integer", default: 10 },
  region: { choices: ["north", "south"], default: "north" },
};

test("a job is found among many, and submitted with typed parameters", async ({ page, api, allowErrors }) => {
  allowErrors(/status of 422/);
  for (let job = 0; job < 9; job++) await api.addScript(`report-${job}`, "true");
  await api.addScript("sales report", 'echo "$LANG $JOBDECK_PARAM_CUSTOMER"', { params, priority: "low" });
  await ui.goTo(page, "Queue");
  await ui.button(page, "Submit").click();
  const dialog = ui.dialog(page);
  const field = (label: string) => ui.field(dialog, label);

  await expect(ui.button(dialog, "Submit")).toBeDisabled();
  await field("Job").fill("REP");
  await expect(field("Job")).toHaveAccessibleDescription(/^10 jobs match/);
  await field("Job").fill("les r");
  await dialog.getByRole("button", { name: "sales report" }).click();
  await expect(field("customer")).toHaveAccessibleDescription("Required · Whose figures");
  await expect(field("day")).toHaveValue("2027-01-31");
  await expect(field("region").getByRole("option")).toHaveText(["north", "south"]);
  await expect(field("Priority")).toHaveValue("low");

  await field("limit").fill("ten");
  await ui.button(dialog, "Submit").click();
  await expect(field("limit")).toHaveAccessibleDescription("Use a whole number.");
  await field("limit").fill("007");
  await ui.button(dialog, "Submit").click();
  await expect(field("customer")).toHaveAccessibleDescription(/^Give a value/);
  await field("customer").fill("Acme");
  await field("draft").selectOption("false");
  await field("region").selectOption("south");
  await field("Priority").selectOption("High");
  await field("Locale").fill("C.UTF-8");
  await field("Date and time").fill("20990-03-04T05:30");
  await ui.button(dialog, "Submit").click();
  await expect(field("Date and time")).toHaveAccessibleDescription(/^Use a date between/);
  await field("Date and time").fill("2099-03-04T05:30");
  await ui.button(dialog, "Submit").click();

  await expect(ui.cell(ui.row(page, 1), "status")).toHaveText("Scheduled");
  expect(await api.run(1)).toMatchObject({
    priority: "high",
    planned_at: "2099-03-04T00:00:00.000Z",
    params: { customer: "Acme", day: "2027-01-31", draft: "false", limit: "7", region: "south" },
  });
  await page.getByRole("link", { name: "Show run" }).click();
  await expect(fact(page, "Planned")).toHaveText("2099-03-04 05:30:00");
  await expect(fact(page, "Locale")).toHaveText("C.UTF-8");
  await ui.button(page, "Move to front").click();
  await expect(ui.logLines(page)).toHaveText(["C.UTF-8 Acme"]);
});

test("a group is submitted by its whole name, from the keyboard", async ({ page, api }) => {
  await api.addScript("night shift", "true");
  await api.addJob({ name: "night", group: ["night shift"], tasks: [] });
  await ui.goTo(page, "Queue");
  await ui.button(page, "Submit").click();
  await expect(ui.field(ui.dialog(page), "Job")).toBeFocused();
  await page.keyboard.type("Night");
  await expect(ui.button(ui.dialog(page), "Submit")).toBeEnabled();
  await page.keyboard.press("Enter");
  await expect(ui.cell(ui.row(page, 1), "type")).toHaveText("Group");
  await expect(ui.cell(ui.rows(page), "status")).toHaveText(["Succeeded", "Succeeded"]);
});

test("a template is saved instead of a run, and fills the dialog", async ({ page, api, server, allowErrors }) => {
  allowErrors(/status of 409/);
  await api.addScript("report", "true", { params });
  await ui.goTo(page, "Jobs");
  await ui.button(page, "Run report").click();
  const dialog = ui.dialog(page);
  const field = (label: string) => ui.field(dialog, label);
  await field("customer").fill("Acme");
  await field("region").selectOption("south");
  await field("Priority").selectOption("High");
  await field("Save as template").check();
  await ui.button(dialog, "Save template").click();
  await expect(dialog.getByRole("alert")).toContainText("Choose one in the settings first.");

  const folder = join(server.folder, "requests");
  await mkdir(folder);
  await api.call("PUT", "settings", { request_folder: folder });
  await ui.button(dialog, "Save template").click();
  await expect(page.getByText("Saved the template of report.")).toBeVisible();
  expect(await readFile(join(folder, "report.mod"), "utf8")).toContain("PARAM.customer=Acme");
  expect((await api.runs()).total).toBe(0);

  await ui.chooseOption(page, "report", "Submit");
  await expect(field("region")).toHaveValue("north");
  await ui.button(dialog, "Fill from template").click();
  await expect(field("region")).toHaveValue("south");
  await ui.button(dialog, "Run").click();
  await expect(page.getByText("Submitted run 1 of report.")).toBeVisible();
  expect(await api.run(1)).toMatchObject({ priority: "high", params: { customer: "Acme", region: "south" } });
});
