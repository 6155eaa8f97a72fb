import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import * as ui from "../support/console.ts";
import { expect, test } from "./fixtures.ts";

test("saving keeps the runs and the settings that were made meanwhile", async ({ page, api }) => {
  await ui.goTo(page, "Settings");
  await expect(ui.field(page, "Slots")).toHaveAccessibleDescription(/Empty means 4/);
  await expect(ui.field(page, "Next run number")).toHaveValue("1");
  await expect(ui.button(page, "Save settings")).toBeDisabled();
  await api.addScript("job", "true");
  await api.runToEnd("job");
  await api.call("PUT", "settings", { retention: { days: 365 } });

  await ui.field(page, "Slots").fill("7");
  await page.keyboard.press("Enter");
  await expect(ui.field(page, "Next run number")).toHaveValue("2");
  await expect(ui.field(page, "Days")).toHaveValue("365");
  expect(await api.call("GET", "server")).toMatchObject({ slots: 7 });

  await ui.field(page, "Slots").fill("");
  await ui.field(page, "Next run number").fill("900");
  await ui.button(page, "Save settings").click();
  await expect.poll(() => api.call("GET", "server")).toMatchObject({ slots: 4 });
  expect((await api.submit("job")).id).toBe(900);
});

test("each fault stands at its field, and what was typed stays", async ({ page, server, allowErrors }) => {
  allowErrors(/status of 422/);
  const folder = join(server.folder, "<b>requests");
  await ui.goTo(page, "Settings");
  await ui.field(page, "Days").fill("a week");
  await ui.field(page, "Archive folder").fill(join(server.folder, "data", "logs"));
  await ui.field(page, "Request folder").fill(folder);
  await ui.button(page, "Save settings").click();
  await expect(ui.field(page, "Days")).toBeFocused();
  await expect(ui.field(page, "Days")).toHaveAccessibleDescription(/whole number/);
  await expect(ui.field(page, "Archive folder")).toHaveAccessibleDescription(/own data folder/);
  await expect(ui.field(page, "Request folder")).toHaveAccessibleDescription(/Create it first/);

  await mkdir(folder);
  await ui.field(page, "Days").fill("7");
  await ui.field(page, "Archive folder").fill("");
  await ui.button(page, "Save settings").click();
  await expect(page.getByText("Saved the settings.")).toBeVisible();
  await page.reload();
  await expect(ui.field(page, "Request folder")).toHaveValue(folder);
  await ui.goTo(page, "Server");
  await expect(page.getByRole("log")).toContainText(`request_folder from none to "${folder}"`);
});
