import * as ui from "../support/console.ts";
import { expectMonitorToEqualApi } from "./checks.ts";
import { expect, test } from "./fixtures.ts";

test("add a job, watch it run, pause one of two tabs, filter, and clone", async ({
  page,
  context,
  server,
  api,
  gate,
}) => {
  await test.step("add a job and run it", async () => {
    await page.getByRole("link", { name: "Choose a job to run" }).click();
    await page.getByRole("link", { name: "Add Job" }).click();
    await ui.field(page, "Name").fill("nightly report");
    await ui.field(page, "Command of task 1").fill(`echo first\n${gate.wait("a")}\necho second\n${gate.wait("b")}`);
    await ui.button(page, "Save and run").click();
  });

  await test.step("its row and its log are live", async () => {
    await expect(ui.cell(ui.row(page, 1), "status")).toHaveText("Running");
    await expect(ui.logLines(page)).toHaveText(["first"]);
    await gate.open("a");
    await expect(ui.logLines(page)).toHaveText(["first", "second"]);
    await expect(ui.cell(ui.row(page, 1), "duration_ms")).toHaveText(/^0:(0[1-9]|[1-5]\d)$/);
  });

  const other = await context.newPage();
  await other.goto(server.url);
  await api.addScript("quick", "true", { concurrency: 3 });
  await api.addScript("later", "true");
  await api.schedule("later", 10);
  await expectMonitorToEqualApi(page, api);

  await test.step("a paused tab stands still while 200 runs change in the other", async () => {
    await ui.liveSwitch(page).click();
    await expect(ui.liveSwitch(page)).not.toBeChecked();
    await expect(page.getByRole("region", { name: "Log" })).toContainText("Paused");
    const parts = [ui.runsGrid(page), page.getByRole("complementary"), ui.runPanel(page, 1)];
    const watches = await Promise.all(parts.map(ui.watchChanges));

    // The other tab's stopwatch shows that the clock ticks meanwhile.
    const stopwatch = ui.cell(ui.row(other, 1), "duration_ms");
    for (let tick = 0; tick < 2; tick++) await expect(stopwatch).not.toHaveText(await stopwatch.innerText());
    await gate.open("b");
    await api.stop("later");
    for (let run = 0; run < 189; run++) await api.submit("quick");
    await api.untilNone("is:unfinished");

    await expect(ui.liveSwitch(other)).toBeChecked();
    await expectMonitorToEqualApi(other, api);
    await expect(page.getByText("200 changed")).toBeVisible();
    expect(await Promise.all(watches.map((changes) => changes()))).toEqual([[], [], []]);
    await expect(ui.runStatus(page)).toHaveText("Running");
  });

  await test.step("resuming shows the present", async () => {
    await ui.liveSwitch(page).click();
    await expectMonitorToEqualApi(page, api);
    await expect(ui.runStatus(page)).toHaveText("Succeeded");
    await expect(page.getByText("200 changed")).toBeHidden();
  });

  await test.step("filter", async () => {
    await ui.filterBox(page).fill("NIGHTLY status:succeeded");
    await expect(ui.cell(ui.rows(page), "job")).toHaveText(["nightly report"]);
  });

  await test.step("clone", async () => {
    await ui.goTo(page, "Jobs");
    await ui.chooseOption(page, "nightly report", "Clone");
    const dialog = page.getByRole("dialog", { name: "Clone job" });
    await ui.field(dialog, "New name").fill("weekly report");
    await ui.button(dialog, "Clone job").click();
    await expect(ui.cell(ui.jobRow(page, "weekly report"), "last_status")).toHaveText("None yet");
    const [original, clone] = [await api.job("nightly report"), await api.job("weekly report")];
    expect(clone.spec).toEqual({ ...original.spec, name: "weekly report" });
  });
});
