import { expect } from "@playwright/test";
import { open, plan, report, scene } from "./scene.ts";

interface Plan {
  runs: number;
  samples: number;
  job: string;
  submission: string;
}

// The clock starts when the request is sent, a little before its commit.
scene("see each new run", async ({ page }) => {
  const given = plan<Plan>();
  await open(page, "/");
  const waits = await page.evaluate(async ({ runs, samples, job, submission }) => {
    const request = { method: "POST", headers: { "content-type": "application/json" }, body: submission };
    const waits = [];
    for (let id = runs + 1; id <= runs + samples; id++) {
      // Uneven pauses put the commits at every point between two frames.
      await new Promise((resolve) => setTimeout(resolve, 30 + (id % 17)));
      const painted = probe.painted(({ total, ids }) => total === id && ids[0] === id);
      const start = performance.now();
      const answer = await fetch(`/api/v1/jobs/${job}/runs`, request);
      if (!answer.ok) throw new Error(await answer.text());
      waits.push((await painted) - start);
    }
    return waits;
  }, given);
  await expect(page.locator("[role=row] [data-status]").first()).toHaveText("Scheduled");
  report.waits("Commit to paint, 100 other feeds open", waits);
});
