import { expect } from "@playwright/test";
import { memoryMiB, newestFirst, open, plan, report, scene } from "./scene.ts";

// Newest first, the new runs replace every row in sight many times a second.
scene("keep painting while runs are submitted and canceled", async ({ page }) => {
  const { runs, added } = plan<{ runs: number; added: number }>();
  await open(page, "/?sort=-queued_at");
  const counting = await page.evaluateHandle(
    ({ runs, added }) => {
      async function count() {
        const start = await probe.painted(({ total }) => total > runs);
        let [frames, changed, before] = [0, 0, probe.shown()];
        while (before.total < runs + added) {
          await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
          const now = probe.shown();
          frames += 1;
          changed += Number(now.ids[0] !== before.ids[0]);
          before = now;
        }
        return { frames, changed, seconds: (performance.now() - start) / 1000 };
      }
      return { result: count() };
    },
    { runs, added },
  );
  report.ready();
  const { frames, changed, seconds } = await counting.evaluate(({ result }) => result);

  expect(changed).toBeGreaterThan(0);
  const { total, ids } = await page.evaluate(() => probe.shown());
  expect({ total, ids }).toEqual({ total: runs + added, ids: newestFirst(runs + added, ids.length) });
  await expect(page.locator("[role=row] [data-status]")).toHaveText(ids.map(() => "Canceled"));
  report.figure("Frames/s while sorted, under those changes", frames / seconds);
  report.figure("Frames/s that showed new rows", changed / seconds);
  report.figure("Tab memory after the changes, MiB", await memoryMiB(page));
});
