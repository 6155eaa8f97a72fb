/** What the grid has in the page. */
export interface Shown {
  total: number;
  /** The position of the first row drawn. */
  offset: number;
  /** 0 for a row that is still on its way. */
  ids: number[];
}

interface Probe {
  shown(): Shown;
  /** The time at which the first frame was painted in which the grid passes the test. */
  painted(test: (shown: Shown) => boolean): Promise<number>;
  firstRows: Promise<number>;
}

declare global {
  var probe: Probe;
}

/** Runs in the page before its own scripts, so that no timing includes a trip to Playwright. */
export function installProbe(): void {
  const PATIENCE_MS = 60_000;

  function shown(): Shown {
    const grid = document.querySelector("[role=grid][aria-label=Runs]");
    const rows = [...(grid?.querySelectorAll<HTMLElement>("[role=rowgroup] [role=row]") ?? [])];
    return {
      total: Number(grid?.ariaRowCount) - 1,
      offset: Number(rows[0]?.ariaRowIndex) - 2,
      ids: rows.map((row) => Number(row.dataset.id ?? 0)),
    };
  }

  // A new size observer is called just before the next paint. An animation frame would come a whole frame late
  // after a change that was itself made in one.
  function nextPaint(): Promise<void> {
    return new Promise((resolve) => {
      new ResizeObserver((_, observer) => {
        observer.disconnect();
        setTimeout(resolve);
      }).observe(document.documentElement);
    });
  }

  async function painted(test: (shown: Shown) => boolean): Promise<number> {
    await new Promise<void>((resolve, reject) => {
      const giveUp = () => reject(new Error(`The grid stayed at ${JSON.stringify(shown())}`));
      const timer = setTimeout(giveUp, PATIENCE_MS);
      new MutationObserver((_, observer) => {
        const now = shown();
        if (now.ids.length > 0 && !now.ids.includes(0) && test(now)) {
          observer.disconnect();
          clearTimeout(timer);
          resolve();
        }
      }).observe(document, { subtree: true, childList: true, attributeFilter: ["data-id", "aria-rowcount"] });
    });
    await nextPaint();
    return performance.now();
  }

  globalThis.probe = { shown, painted, firstRows: painted(() => true) };
}
