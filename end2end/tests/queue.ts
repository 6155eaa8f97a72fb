// The parts of the queue and of a run's page, and the steps that their tests repeat.

import type { Locator, Page } from "@playwright/test";
import type { Api } from "../support/api.ts";
import * as ui from "../support/console.ts";
import { expect } from "./fixtures.ts";

export const column = (page: Page, key: string) => ui.cell(ui.rows(page), key);
export const tickBox = (page: Page, id: number) => page.getByRole("checkbox", { name: `Tick run ${id}`, exact: true });
export const tickedBar = (page: Page) => page.getByRole("group", { name: "Ticked runs" });
export const runActions = (page: Page) => page.getByRole("group", { name: "Actions" });
export const story = (page: Page) => page.getByRole("list", { name: "Story" });
/** The value of one of a run's figures, facts or parameters. */
export const fact = (page: Page, name: string) => page.locator(`.run-details dt:text-is("${name}") + dd`);

/** Lets the rows move again. */
export const pointAway = (page: Page) => page.mouse.move(0, 0);

/** Clicks once no row has just moved. */
export async function aimAt(target: Locator): Promise<void> {
  await expect(target).toBeVisible();
  await expect(target.page().locator(".grid-row.moved")).toHaveCount(0);
  await target.click();
  await pointAway(target.page());
}

export async function tick(page: Page, ...ids: number[]): Promise<void> {
  for (const id of ids) await aimAt(tickBox(page, id));
}

export async function chooseAction(page: Page, id: number, action: string): Promise<void> {
  await aimAt(ui.button(page, `Actions for run ${id}`));
  await page.getByRole("menuitem", { name: action, exact: true }).click();
}

/** Run 1 of the job `slow` runs, and those after it wait for it. */
export async function lineUp(page: Page, api: Api, runs: number): Promise<void> {
  await api.addScript("slow", 'echo "I am run $JOBDECK_RUN"; sleep 600');
  for (let run = 0; run < runs; run++) await api.submit("slow");
  await ui.goTo(page, "Queue");
  await expect(page.getByText(`1 running · ${runs - 1} queued`)).toBeVisible();
}

export const inMinutes = (minutes: number) => new Date(Date.now() + minutes * 60_000).toISOString();
