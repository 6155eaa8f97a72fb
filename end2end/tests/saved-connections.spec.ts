import * as ui from "../support/console.ts";
import { startPostgres } from "../support/postgres.ts";
import { Sqlite } from "../support/sqlite.ts";
import { expect, test } from "./fixtures.ts";

const PASSWORD = "s3cr3t p@ss/#?%41";

test("a saved password never shows, and a changed address needs it again", async ({ page, allowErrors }) => {
  allowErrors(/status of 422/);
  const postgres = await startPostgres(PASSWORD);
  try {
    postgres.run("CREATE DATABASE other");
    postgres.run("CREATE TABLE items (id int PRIMARY KEY)");
    const answers: Promise<string>[] = [];
    page.on("response", (response) => answers.push(response.text().catch(() => "")));
    const dialog = ui.dialog(page);
    const [password, url] = [ui.field(dialog, "Password"), ui.field(dialog, "URL")];
    const result = dialog.getByRole("status");
    const shown = `postgres://postgres:***@127.0.0.1:${postgres.port}/postgres`;

    await ui.goTo(page, "Connections");
    await ui.button(page, "Add the first connection").click();
    await url.fill(`postgres://postgres:wrong@127.0.0.1:${postgres.port}/postgres`);
    await ui.field(dialog, "Name").fill("erp");
    await expect(ui.field(dialog, "Port")).toHaveValue(`${postgres.port}`);
    await expect(url).toHaveValue(shown);
    await ui.button(dialog, "Test").click();
    await expect(result).toContainText("password authentication failed");
    await password.fill(PASSWORD);
    await expect(result).toBeEmpty();
    await ui.button(dialog, "Test").click();
    await expect(result).toHaveText("Connected. It has 1 table.");
    await ui.button(dialog, "Add connection").click();
    const cells = ui.cellsOf(ui.table(page, "Connections"), "erp");
    await expect(cells).toContainText(["PostgreSQL", shown, "No job"]);

    await ui.button(page, "Edit erp").click();
    await expect(password).toHaveValue("");
    await expect(password).toHaveAttribute("placeholder", "***");
    await url.fill(`${shown}?application_name=jobs`);
    await ui.button(dialog, "Save").click();
    await expect(cells.nth(1)).toContainText("application_name");
    await ui.button(page, "Test erp").click();
    await expect(cells.nth(1)).toContainText("Connected. It has 1 table.");

    await ui.button(page, "Edit erp").click();
    await ui.field(dialog, "Database").fill("other");
    await expect(password).toHaveAccessibleDescription("The address has changed. Type it again.");
    await ui.button(dialog, "Save").click();
    await expect(url).toHaveAccessibleDescription(/type the password again/);
    await password.fill(PASSWORD);
    await ui.button(dialog, "Save").click();
    await expect(cells.nth(1)).toContainText("/other");
    await ui.button(page, "Test erp").click();
    await expect(cells.nth(1)).toContainText("Connected. It has 0 tables.");
    expect([await page.content(), ...(await Promise.all(answers))].join()).not.toContain("s3cr3t");
  } finally {
    await postgres.stop();
  }
});

test("thousands of tables are searched, browsed and picked from", async ({ page, server }) => {
  const many = Array.from(
    { length: 3000 },
    (_, number) => `CREATE TABLE t${number} (id INTEGER PRIMARY KEY, note TEXT);`,
  );
  const rest = "INSERT INTO t2999 VALUES (7, NULL); CREATE VIEW recent AS SELECT note FROM t2999;";
  await Sqlite.connected(server, "big", `BEGIN; ${many.join("\n")} ${rest} COMMIT;`);
  await ui.goTo(page, "Connections");
  await page.getByRole("link", { name: "Browse big" }).click();
  const tables = page.getByRole("list", { name: "Tables" });
  await expect(page.getByText("3,000 tables, 1 view")).toBeVisible();
  await expect(tables).toContainText("2,801 more");
  await page.getByRole("searchbox").fill("T2999");
  await tables.getByRole("button").click();
  await expect(tables.getByRole("button")).toHaveAttribute("aria-pressed", "true");
  await page.reload();
  await expect(ui.cellsOf(ui.table(page, "Columns"), "id Key").first()).toHaveText(/integer/i);
  await expect(ui.table(page, "Sample rows").getByRole("cell")).toHaveText(["7", "NULL"]);

  await ui.addJob(page, "Standard", "many");
  await ui.field(page, "Source").selectOption("big");
  await ui.button(page, "Add tables").click();
  await ui.button(page, "Select all 3,001").click();
  await expect(page.getByRole("alert")).toContainText("at most 1000 tasks");
  await expect(ui.button(page, "Add 3,001 tables")).toBeDisabled();
});

test("a connection is removed only when no job uses it", async ({ page, server, api }) => {
  for (const name of ["spare", "used"]) await Sqlite.connected(server, name);
  await api.addJob({ name: "tidy", tasks: [{ sql: "VACUUM", connection: "used" }] });
  await ui.goTo(page, "Connections");
  await ui.button(page, "Remove used").click();
  await expect(ui.dialog(page)).toContainText("It is used by tidy.");
  await expect(ui.button(page, "Remove connection")).toBeDisabled();
  await page.keyboard.press("Escape");
  await ui.button(page, "Remove spare").click();
  await ui.button(page, "Remove connection").click();
  await expect(page.getByRole("rowheader")).toHaveText(["used"]);
  await page.getByRole("link", { name: "tidy" }).click();
  await expect(ui.field(page, "Connection of task 1")).toHaveValue("used");
});
