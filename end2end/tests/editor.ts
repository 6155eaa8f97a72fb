// The job editor's parts, and the steps that its tests repeat.

import type { Locator, Page } from "@playwright/test";
import * as ui from "../support/console.ts";
import { expect } from "./fixtures.ts";

export const section = (page: Page, title: string) => page.getByRole("region", { name: title, exact: true });
export const summary = (page: Page, title: string) => section(page, title).locator(".summary");
export const entry = (within: Page | Locator, title: string) => within.locator(".entry-summary", { hasText: title });

export async function edit(page: Page, job: string): Promise<void> {
  await ui.goTo(page, "Jobs");
  await ui.chooseOption(page, job, "Edit");
}

export async function unfold(page: Page, title: string): Promise<void> {
  await ui.button(section(page, title), title).click();
}

/** Fills in each field, or chooses the option of that label. */
export async function enter(within: Page | Locator, values: Record<string, string>): Promise<void> {
  for (const [label, value] of Object.entries(values)) {
    const field = ui.field(within, label);
    const isSelect = await field.evaluate((element) => element.tagName === "SELECT");
    await (isSelect ? field.selectOption({ label: value }) : field.fill(value));
  }
}

export async function addName(page: Page, label: string, name: string): Promise<void> {
  await ui.field(page, label).fill(name);
  await page.keyboard.press("Enter");
}

export async function save(page: Page, job: string): Promise<void> {
  await ui.button(page, "Save").click();
  await expect(page.getByText(`Saved ${job}.`)).toBeVisible();
  await ui.button(page, "Dismiss").click();
}
