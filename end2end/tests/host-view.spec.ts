import * as ui from "../support/console.ts";
import { expect, test } from "./fixtures.ts";
import { choose, column, confirm, hostRow, line, showView, toast } from "./hosts.ts";

test("Host View has each host's state, backlog and error, and steers its queue", async ({ page, api, fleet }) => {
  await fleet.join("store-a");
  await fleet.add("store-b", { route: "offline" });
  await api.addScript("count", "echo counting; exit 3", { hosts: ["*"], retry: { count: 5, wait: "1h" } });
  await api.submit("count");
  await api.submit("count");
  await showView(page, "Host View");
  const [a, b] = [hostRow(page, "store-a"), hostRow(page, "store-b")];
  await expect(column(page, "Hosts", "state")).toHaveText(["Connected", "Not joined"]);
  await expect(ui.cell(b, "backlog")).toHaveText("2");
  await expect(ui.cell(a, "error")).toHaveText(/^count #1: .*3/);

  await ui.cell(a, "name").click();
  await expect(column(page, "Deliveries", "run")).toHaveText(["2", "1"]);
  const first = line(page, "Deliveries", "run", "1");
  await choose(a, "Retry Now");
  await expect(ui.cell(first, "attempts")).toHaveText("2");
  await first.click();
  await expect(ui.logLines(page).first()).toHaveText("counting");
  await ui.button(page, "Close the panel").click();

  await choose(b, "Hold queue");
  await expect(ui.cell(b, "name")).toContainText("Held");
  await choose(b, "Release queue");
  await expect(ui.cell(b, "name")).toHaveText("store-b");
  await choose(b, "Re-check Status");
  await expect(toast(page)).toContainText("Re-checked: store-b");

  for (const host of [a, b]) await host.getByRole("checkbox").check();
  await ui.button(page, "Cancel queue 2").click();
  await confirm(page, "Cancel queue");
  await expect(toast(page)).toHaveText("Canceled: 2 hosts, 4 deliveries.");
  await expect(column(page, "Hosts", "backlog")).toHaveText(["0", "0"]);
  await fleet.stop("store-a");
  await expect(ui.cell(a, "state")).toHaveText("Unreachable");
});

test("Freshness puts the hosts that lack a job's last run on top of 500", async ({ page, api, fleet }) => {
  await showView(page, "Freshness");
  await expect(page.getByText("No job works on hosts yet")).toBeVisible();
  await fleet.join("store-a", "store-b");
  await api.call("POST", "host-import", { text: Array.from({ length: 498 }, (_, at) => `kiosk-${at}`).join("\n") });
  await api.addScript("prices", "true", { hosts: ["store-*"] });
  await api.addScript("stock", "true", { hosts: ["*"] });
  await api.runToEnd("prices");
  const table = ui.table(page, "Freshness");
  const [hosts, prices] = [table.getByRole("rowheader"), table.getByRole("button", { name: "prices" })];
  await expect(prices).toHaveText("prices 2 of 2 fresh");

  await fleet.stop("store-b");
  await api.submit("prices");
  await expect(prices).toHaveText("prices 1 of 2 behind");
  await expect(page.getByText("500 hosts, 1 behind")).toBeVisible();
  await expect(hosts.first()).toHaveText("store-b");
  await expect(ui.cellsOf(table, "store-b")).toHaveText([/^Behind · .*(ago|now)$/, "Never"]);
  expect(await hosts.count()).toBeLessThan(50);
  await ui.scrollToFraction(table, 1);
  await expect(hosts.last()).toHaveText("store-a");

  await prices.click();
  await page.reload();
  await expect(hosts).toHaveText(["store-b"]);
  await prices.click();
  await ui.field(page, "Filter hosts").fill("STORE");
  await expect(hosts).toHaveText(["store-b", "store-a"]);
  await table.getByRole("link", { name: "store-b" }).click();
  await expect(column(page, "Deliveries", "run")).toHaveText(["2", "1"]);
});
